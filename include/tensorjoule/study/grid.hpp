#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tensorjoule/record.hpp"
#include "tensorjoule/shape.hpp"
#include "tensorjoule/study/observer.hpp"

namespace tj {

struct GridGemmOptions {
  std::vector<Shape> shapes;
  std::vector<std::string> schedules = {"sa-cache"};
};

/// A modelled row for each shape and schedule. docs/grid.md lists the keys.
Record study_grid_gemm(const GridGemmOptions& options, const Observer& observer = {});

struct GridMlpOptions {
  std::vector<std::int64_t> layers = ciresan_layers();
  std::int64_t examples = 60000;
  /// Empty for the study's: all the examples at once, 64, 16, 4 and 1.
  std::vector<std::int64_t> batches;
  std::vector<std::string> schedules = {"sa-cache"};
};

/// A modelled row for each batch and schedule. docs/grid.md lists the keys.
Record study_grid_mlp(const GridMlpOptions& options, const Observer& observer = {});

}  // namespace tj
