#pragma once

// The experiment of docs/internals/toggles.md: one wgmma loop, on operands that hold the same
// information in different bits, or on different sides of the instruction.

#include <array>
#include <cstdint>
#include <string_view>

#include "tensorjoule/formats/format.hpp"

namespace tj::probe {

enum class Draw : std::uint8_t {
  int4,  ///< uniform from −8 to 7
  int4_plus_8,
  int4_times_16,
  bell,  ///< N(0,1), or 24 times that for integers
  bell_plus_64,
  rectified,  ///< a bell whose negative half is zero
  half_zeros  ///< a bell with every second value zero, at random
};

inline constexpr auto kDrawNames = std::to_array<std::string_view>(
    {"int4", "int4+8", "int4x16", "bell", "bell+64", "rectified", "half-zeros"});

struct Toggles {
  Format format;
  Draw a;
  Draw b;
};

inline constexpr auto kToggles = [] {
  using enum Draw;
  constexpr Format kInt8 = Format::int8;
  constexpr Format kBf16 = Format::bf16;
  return std::to_array<Toggles>({
      {kInt8, int4, int4},
      {kInt8, int4_plus_8, int4_plus_8},
      {kInt8, int4_times_16, int4_times_16},
      {kInt8, bell, bell},
      {kInt8, bell_plus_64, bell_plus_64},
      {kInt8, rectified, bell},
      {kInt8, bell, rectified},
      {kInt8, half_zeros, bell},
      {kInt8, bell, half_zeros},
      {kBf16, bell, bell},
      {kBf16, rectified, bell},
      {kBf16, bell, rectified},
  });
}();

}  // namespace tj::probe
