#pragma once

#include <functional>

#include "tensorjoule/meter.hpp"
#include "tensorjoule/stream.hpp"

namespace tj {

/// The meter of the calling thread's CUDA device, whose context it opens.
Meter open_meter();

/// A workload whose `call` enqueues on `stream`. Events follow its progress, so the stream never
/// runs dry inside a window.
Workload stream_workload(Stream stream, std::function<void()> call);

}  // namespace tj
