#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tensorjoule/core/shape.hpp"
#include "tensorjoule/grid/program.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

// Every row here is modelled; docs/reference/keys.md lists the keys. A path of "-" is standard
// input or output.
namespace tj {

struct GridGemmOptions {
  std::vector<Shape> shapes;
  std::vector<std::string> schedules = {"sa-cache"};
  std::string tiles;           ///< if not empty, in place of a search
  std::filesystem::path emit;  ///< if not empty, gets the program of the only row
};

/// A row for each shape and schedule.
Record study_grid_gemm(const GridGemmOptions& options, const Observer& observer = {});

struct GridMlpOptions {
  std::vector<std::int64_t> layers = ciresan_layers();
  std::int64_t examples = 60000;
  /// Empty for the study's: all the examples at once, 64, 16, 4 and 1. With `emit`, only the first.
  std::vector<std::int64_t> batches;
  std::vector<std::string> schedules = {"sa-cache"};
  std::filesystem::path emit;  ///< if not empty, gets the program of the only row
};

/// A row for each schedule and batch.
Record study_grid_mlp(const GridMlpOptions& options, const Observer& observer = {});

struct GridScoreOptions {
  std::filesystem::path file;
  grid::ScoreOptions score;           ///< its name becomes the file's
  std::filesystem::path inputs_file;  ///< if not empty, has the values to run the program on
};

/// One row. Its `verified` is false if the program does not compute the product.
Record study_grid_score(const GridScoreOptions& options, const Observer& observer = {});

struct GridOptimizeOptions {
  std::filesystem::path file;
  std::filesystem::path emit;
  grid::OptimizeOptions search;  ///< its name becomes the file's, and the observer gets its rounds
  std::optional<Shape> verify;   ///< also check that the result computes this product
};

/// One row, for the program that it writes.
Record study_grid_optimize(const GridOptimizeOptions& options, const Observer& observer = {});

}  // namespace tj
