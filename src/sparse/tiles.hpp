#pragma once

// The table of compiled sparse kernels. The planner chooses from it and the kernels are
// instantiated from it. Only wgmma's rows can be sparse, so every tile is swapped.

#include <array>

#include "gemm/plan/wide_tiles.hpp"

namespace tj::sparse {

// Sets of tiles that are compiled together.
inline constexpr unsigned kFewRows = 1;
inline constexpr unsigned kSquare = 2;
inline constexpr unsigned kLarge = 4;      ///< with no room for a second set of sums
inline constexpr unsigned kPromoting = 8;  ///< the largest that has it
inline constexpr unsigned kTallFloats = 16;
inline constexpr unsigned kTallIntegers = 32;

inline constexpr auto kTiles = std::to_array<plan::WgmmaTile>({{{16, 128, true}, kFewRows},
                                                               {{64, 128, true}, kFewRows},
                                                               {{128, 128, true}, kSquare},
                                                               {{128, 192, true}, kPromoting},
                                                               {{256, 128, true}, kLarge},
                                                               {{192, 256, true}, kLarge},
                                                               {{200, 256, true}, kTallFloats},
                                                               {{208, 256, true}, kTallIntegers},
                                                               {{192, 192, true}, kLarge}});

// FP16's kernels also hold a main loop for BF16, since the rest is most of their code.
// CMakeLists.txt counts these lines.
// clang-format off
inline constexpr auto kMaths = [] {
  using enum Format;
  using enum plan::Summing;
  using plan::Math;
  return std::to_array<Math>({
      Math{fp16, fp16, tensor_core, kFewRows | kSquare | kLarge | kTallFloats},
      Math{int8, int8, tensor_core, kFewRows | kSquare | kLarge | kTallIntegers},
      Math{e4m3, e4m3, promoted,    kFewRows | kSquare | kPromoting},
      Math{e4m3, e4m3, tensor_core, kLarge | kTallFloats},
  });
}();
// clang-format on

constexpr Format kernel_format(Format element) {
  return element == Format::bf16 ? Format::fp16 : element;
}

}  // namespace tj::sparse
