#pragma once

// The table of compiled kernels. The planner chooses from it and the kernels are instantiated from
// it, so the two cannot disagree.

#include <array>
#include <initializer_list>

#include "gemm/plan/maths.hpp"
#include "tensorjoule/conv/problem.hpp"

namespace tj::conv {

inline constexpr std::array kFormats{Format::fp16, Format::bf16, Format::tf32, Format::int8,
                                     Format::e4m3};

/// The row of plan::kMaths whose arithmetic a format uses.
constexpr int math_row(Format format) {
  return plan::math_row(format,
                        is_fp8(format) ? plan::Summing::promoted : plan::Summing::tensor_core);
}

/// A lane keeps a bit for each tap, to say whether it falls inside the image.
inline constexpr int kMostPatchTaps = 32;

/// The most rows that TMA moves as one box.
inline constexpr int kMostBoxRows = 256;

/// A strip starts on a whole turn of its swizzle.
inline constexpr int kStripAlignment = 256;

struct Variant {
  ConvKernel kernel = ConvKernel::im2col;
  plan::Tile tile;  ///< pixels by filters
  int stages = 0;
  unsigned formats = 0;  ///< a bit for each

  bool operator==(const Variant&) const = default;

  [[nodiscard]] constexpr bool has(Format format) const {
    return (formats >> static_cast<int>(format) & 1) != 0;
  }

  /// Sharing 64 filters saves less than keeping two blocks in step costs.
  [[nodiscard]] constexpr bool pairs() const { return tile.n > 64; }

  /// The shared memory that the stages of filters and the results leave for patches.
  [[nodiscard]] constexpr int patch_bytes() const {
    return 226 * 1024 - stages * tile.n * plan::kBlockBytes -
           tile.m / plan::kChunkRows * plan::kChunkSlotsPerWarp * plan::kChunkBytes;
  }

  /// A residual passes through im2col's stages in boxes of a tile's pixels by 128 bytes.
  [[nodiscard]] constexpr int residual_boxes() const { return tile.n * 2 / plan::kBlockBytes; }
  [[nodiscard]] constexpr int boxes_per_stage() const { return (tile.m + tile.n) / tile.m; }
};

// Where the stages are a multiple of a tile's blocks of K, the filters never leave them. So 64
// filters get four stages for 1×1 windows, nine for 3×3 and eight for stems.
// clang-format off
inline constexpr auto kVariants = [] {
  using enum ConvKernel;
  constexpr auto kOf = [](Format format) { return 1U << static_cast<int>(format); };
  constexpr unsigned kHalves = kOf(Format::fp16) | kOf(Format::bf16), kTf32 = kOf(Format::tf32),
                     kInt8 = kOf(Format::int8), kE4m3 = kOf(Format::e4m3);
  return std::to_array<Variant>({
      {im2col,  {128, 256}, 4,  kHalves | kInt8 | kE4m3},
      {im2col,  {192, 128}, 4,  kHalves | kInt8 | kE4m3 | kTf32},
      {im2col,  {192, 64},  4,  kHalves},
      {im2col,  {64, 64},   12, kHalves},
      {patches, {128, 320}, 3,  kHalves | kE4m3},
      {patches, {128, 256}, 4,  kHalves},
      {patches, {192, 128}, 6,  kHalves | kInt8 | kE4m3 | kTf32},
      {patches, {192, 64},  9,  kHalves},
      {strips,  {256, 64},  8,  kHalves},
      {strips,  {192, 64},  8,  kOf(Format::fp16)},
  });
}();
// clang-format on

}  // namespace tj::conv
