#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tensorjoule/grid.hpp"

namespace tj::grid {

inline std::uint64_t floor_sqrt(std::uint64_t n) {
  // A double's root is within one of the answer, and only ever above it.
  const auto root = std::min<std::uint64_t>(
      static_cast<std::uint64_t>(std::sqrt(static_cast<double>(n))), UINT32_MAX);
  return root * root > n ? root - 1 : root;
}

/// The steps of one read, ⌈√address⌉.
inline std::uint64_t distance(std::uint64_t address) { return floor_sqrt(address - 1) + 1; }

/// The steps of reading each of the addresses 1 to `cells` once. Ring d holds 2d − 1 cells.
inline Count total_distance(std::uint64_t cells) {
  const std::uint64_t rings = floor_sqrt(cells);
  // Below this the cube fits 64 bits, which divide faster.
  constexpr std::uint64_t kNarrow = 1U << 20;
  const Count whole = rings < kNarrow ? Count{rings * (rings + 1) * (4 * rings - 1) / 6}
                                      : Count{rings} * (rings + 1) * (4 * rings - 1) / 6;
  return whole + Count{cells - rings * rings} * (rings + 1);
}

}  // namespace tj::grid
