#pragma once

#include <filesystem>

#include "tensorjoule/inspect.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

namespace tj {

/// A row for each kernel and architecture in `binary`; docs/reference/keys.md lists the keys.
Record study_inspect(const std::filesystem::path& binary, const InspectOptions& options = {},
                     const Observer& observer = {});

}  // namespace tj
