#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tj::grid {

/// A value's claim to a cell, from `begin` up to `end`.
struct Claim {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::int64_t gain = 0;  ///< if the cell is a near one
};

/// Shares claims between near and far cells for the greatest gain. True means near. There must
/// never be more claims at once than cells of both kinds.
std::vector<bool> choose_near(std::span<const Claim> claims, std::int32_t near_cells,
                              std::int32_t far_cells);

}  // namespace tj::grid
