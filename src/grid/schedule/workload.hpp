#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tensorjoule/grid.hpp"

namespace tj::grid {

/// One layer's product, C[m,n] = A[m,k]·B[k,n], made for `calls` batches of m rows.
struct Stage {
  std::size_t layer = 0;
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  std::uint64_t calls = 0;
};

/// Refuses a workload that is malformed, or so large that its counts could overflow.
void validate(const Workload& workload);

/// The stages of whole batches, layer by layer, then those of a short last batch.
std::vector<Stage> stages_of(const Workload& workload);

/// Joins a text for each stage, as "a, b; last 32 rows: c, d".
std::string describe_stages(std::span<const Stage> stages, std::span<const std::string> texts);

}  // namespace tj::grid
