#include "tensorjoule/meter_cuda.hpp"

#include "core/fail.hpp"
#include "study/visible_boards.hpp"

namespace tj {
namespace {

[[noreturn]] void meter_needs_cuda() {
  fail(ErrorKind::cannot_measure, "this build has no CUDA; install the CUDA toolkit and rebuild");
}

}  // namespace

Meter open_meter() { meter_needs_cuda(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the CUDA build keeps the function
Workload stream_workload(Stream /*stream*/, std::function<void()> /*call*/) { meter_needs_cuda(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): as above
Workload device_workload(std::function<void()> /*call*/) { meter_needs_cuda(); }

std::vector<std::string> study::open_cuda_contexts() { return {}; }

}  // namespace tj
