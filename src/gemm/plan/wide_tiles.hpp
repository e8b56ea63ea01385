#pragma once

// The largest tiles. They are swapped, and each of two warpgroups holds two slabs of 64 columns in
// nearly all of its registers. So they move a quarter fewer bytes than 128×256 does, but cannot
// hold their results back while the next tile starts.

#include <algorithm>
#include <numeric>
#include <optional>

#include "gemm/plan/maths.hpp"

namespace tj::plan {

inline constexpr int kWideColumns = 256;
inline constexpr int kWideStages = 3;

/// B's lines are interleaved in runs of this many as they are loaded.
inline constexpr int kInterleavedLines = 16;

constexpr bool is_wide(Tile tile) { return tile.swapped && tile.n == kWideColumns; }

/// It has as many rows as the registers allow, in wgmma's steps of 8, or 16 for integers.
constexpr std::optional<Tile> wide_tile(const Math& math) {
  if (math.promotes() || math.a != math.b || math.a == Format::b1 || math.a == Format::e5m2) {
    return std::nullopt;
  }
  return Tile{math.sums_integers() ? 208 : 200, kWideColumns, true};
}

/// A transposing writer takes a slab's results in pieces of this many rows.
constexpr int piece_rows(int tile_rows) {
  return tile_rows % 32 == 0 ? 32 : tile_rows % 40 == 0 ? 40 : 16;
}

/// A slot of shared memory holds a piece as one box or, of 32-bit results, some rows of it as two.
constexpr int result_box_rows(int tile_rows, int result_bits) {
  return result_bits == 32 ? std::gcd(tile_rows, 16) : piece_rows(tile_rows);
}
constexpr int result_box_bytes(int result_bits) { return result_bits == 8 ? 64 : kBlockBytes; }
constexpr int slot_bytes(int tile_rows) {
  return std::max(piece_rows(tile_rows), 32) * kBlockBytes;
}

}  // namespace tj::plan
