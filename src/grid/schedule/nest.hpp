#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "grid/schedule/cuts.hpp"
#include "grid/schedule/workload.hpp"

namespace tj::grid {

/// The axes of C[i,j] += A[i,k]·B[k,j], as indices. Along i, B stays the same; along j, A does;
/// and along k, C does. So an axis also names an operand.
using Axis = std::size_t;
inline constexpr Axis kAxisI = 0;
inline constexpr Axis kAxisJ = 1;
inline constexpr Axis kAxisK = 2;
inline constexpr std::array<Axis, 3> kAxes = {kAxisI, kAxisJ, kAxisK};

using Extents = std::array<std::uint64_t, 3>;

inline Extents extents_of(const Stage& stage) { return {stage.m, stage.n, stage.k}; }

/// The axes of the rows and of the columns of the operand that stays the same along `axis`.
inline constexpr std::array<std::array<Axis, 2>, 3> kOperandAxes = {
    {{kAxisK, kAxisJ}, {kAxisI, kAxisK}, {kAxisI, kAxisJ}}};

/// A loop that extends the tile inside it along one axis, to about `extent`; see tiles_in.
struct Level {
  Axis axis = kAxisI;
  std::uint64_t extent = 1;
  bool buffered = true;  ///< whether the tile of the axis's operand waits in a buffer

  bool operator==(const Level&) const = default;
};

/// Innermost first. Along each axis the extents rise, up to the whole product's.
using Nest = std::vector<Level>;

inline constexpr std::size_t kMaxLevels = 48;

/// Of the next level inwards on the same axis, or 1.
std::uint64_t inner_extent(const Nest& nest, std::size_t level);

/// Makes a nest of any levels: clips them, drops those that extend nothing, and adds plain loops
/// for what is left.
Nest fitted(const Nest& levels, const Extents& whole);

/// As "k2 i4 j16 k16 I16", where capitals have no buffer.
std::string to_string(const Nest& nest);
Nest parse_nest(std::string_view text);

/// The closed form of one product.
struct NestReads {
  std::vector<Band> scratch;  ///< the product cell and the buffers, the most read first
  Extents home{};             ///< by axis: the reads of each entry of its operand, where that lives
};

NestReads count_reads(const Nest& nest, const Extents& whole);

}  // namespace tj::grid
