#pragma once

// The GEMM's kernels as the host sees them: a parameter struct and a handle for each.

#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "gemm/plan/gemm_plan.hpp"
#include "gpu/launch.hpp"

namespace tj::gemm {

/// The arithmetic between a sum and its result; see tj::Epilogue.
enum class Arithmetic : std::uint8_t { int32, fp32, fp64 };

/// Which matrices a result belongs to.
struct MatrixIndex {
  int c = 0;  ///< of a batch, or a split's partial sums, or the one that ends with a group
  int b = 0;  ///< of a batch, or the group's
};

/// A null pointer switches its step off.
struct EpilogueParams {
  std::byte* c = nullptr;
  std::int64_t c_stride = 0;  ///< in elements, like the other strides
  std::int64_t matrix_stride = 0;
  int m = 0;
  int n = 0;
  Format output = Format::fp32;
  Arithmetic arithmetic = Arithmetic::fp32;
  bool scaled = false;
  bool relu = false;
  float alpha = 1;
  float beta = 0;
  /// First of all, an integer sum becomes sum_factor · sum + row term + column term, and a float
  /// sum becomes sum · 2^(row term + column term).
  int sum_factor = 1;
  const int* row_terms = nullptr;
  const int* column_terms = nullptr;
  const float* a_scale = nullptr;
  const float* b_scale = nullptr;
  const float* column_scale = nullptr;
  const float* row_scale = nullptr;
  /// Matrix i's rows start at i · row_step − row_shift in the vectors with a value for each row.
  int row_step = 0;
  int row_shift = 0;
  const void* bias = nullptr;
  Format bias_format = Format::fp32;
  Activation activation = Activation::none;
  /// The residual or, in place of beta's own step, C.
  const void* addend = nullptr;
  std::int64_t addend_stride = 0;
  std::int64_t addend_matrix_stride = 0;
  float addend_scale = 1;

  [[nodiscard]] constexpr std::int64_t offset_of(int matrix, int row) const {
    return matrix * matrix_stride + row * c_stride;
  }
};

/// Matrices of `count` lines in device memory. Strides are in bytes.
struct Lines {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  int count = 0;
  int matrices = 1;
  std::int64_t matrix_stride = 0;

  [[nodiscard]] constexpr std::int64_t total() const { return std::int64_t{count} * matrices; }

  /// Counting through all the matrices.
  [[nodiscard]] constexpr const std::byte* line(std::int64_t index) const {
    if (matrices == 1) return data + index * stride;
    return data + index / count * matrix_stride + index % count * stride;
  }
};

/// Shuffled weights; see plan/weight_layout.hpp.
struct Slabs {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;  ///< from one run of outputs to the next
  int runs = 0;
  int bytes = 0;
  /// w4a16: where, among a slab's scales, those of each 32 of its inputs start.
  std::array<int, 4> group_offsets{};
};

/// An operand's scales for each block of K. Steps are in elements.
struct ScaleGrid {
  const float* data = nullptr;
  std::int64_t matrix_step = 0;
  int line_step = 0;
  int block_step = 0;
  int lines = 0;

  /// Of the nearest line that there is.
  [[nodiscard]] constexpr const float* at(int matrix, int line, int block) const {
    return data + matrix * matrix_step + std::int64_t{std::min(line, lines - 1)} * line_step +
           std::int64_t{block} * block_step;
  }
};

/// What every launch reads comes first, since each line of it is a miss in a cold cache.
struct WgmmaParams {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;        ///< for ResultPath::boxes
  CUtensorMap whole_a;  ///< among groups
  plan::Schedule schedule;
  plan::Cluster cluster;
  int groups = 0;
  int a_matrix_mask = 0;  ///< 0 where a batch shares one matrix
  int b_matrix_mask = 0;
  int first_item = 0;  ///< this launch's part of the schedule
  int end_item = 0;
  int a_box_rows = 0;
  int b_box_rows = 0;
  int stage_bytes = 0;  ///< what TMA delivers to a block's stage
  int result_bits = 0;
  int box_row_bytes = 0;      ///< of C, for ResultPath::boxes; otherwise more than any row
  int correction_blocks = 0;  ///< fp32-split: the first blocks of K, which hold the corrections
  bool bf16_corrections = false;
  bool a_transposed = false;
  bool b_transposed = false;
  plan::ResultPath path = plan::ResultPath::boxes;
  bool streaming = false;      ///< C would not stay in L2, and should not push the operands out
  bool plain = false;          ///< scale_and_bias and add_and_activate have nothing to do
  bool one_wave = false;       ///< no block has a second job
  bool early_b = false;        ///< no kernel that is still running writes B
  bool admits_late = false;    ///< the next kernel may start only after this one's last load
  bool warps_store = false;    ///< a 16-bit C in place of TMA, if a tile is whole pairs of chunks
  bool scales_adjoin = false;  ///< a tile's scales of A lie side by side, in whole 16-byte pieces
  EpilogueParams epilogue;
  Slabs slabs;
  ScaleGrid a_scales;
  ScaleGrid b_scales;
  const int* group_ends = nullptr;
};

/// A transposed operand is loaded in panels of this many lines, each 128 bytes wide.
inline constexpr int kPanelLines = 64;

/// Defined for each row of plan::kMaths in a file of its own, so that they compile side by side.
template <int kMathRow>
gpu::Kernel wgmma_kernel(plan::Tile tile);

/// The size of a block in all the kernels below.
inline constexpr int kHelperThreads = 256;

/// Adds split-K's partial sums, of which K = 0 has none, and applies the epilogue. A thread takes
/// four results at a time.
struct ReduceParams {
  const std::uint32_t* partials = nullptr;
  std::int64_t stride = 0;  ///< in elements
  int splits = 0;
  int matrices = 1;
  bool whole_quads = false;  ///< the sums need only rounding, and four can be stored at once
  EpilogueParams epilogue;
};

gpu::Kernel reduce_kernel(bool integer_sums);

/// Copies an operand into aligned lines that are contiguous along K, widening INT4 to INT8 and
/// clearing the spare bits after a line's last element.
struct RepackParams {
  Lines source;
  std::byte* destination = nullptr;
  std::int64_t destination_stride = 0;
  int k = 0;
  bool independent = false;  ///< of the kernel before it, which prepares the other operand
};

/// The bytes of `destination` that a thread makes at a time.
inline constexpr int kRepackThreadBytes = 16;

gpu::Kernel repack_kernel(Format format, bool along_k);

/// terms[line] = factor · popcount(line) + offset. A warp takes one line at a time.
struct PopcountParams {
  Lines source;
  int bytes = 0;
  int factor = 0;
  int offset = 0;
  int* terms = nullptr;
};

gpu::Kernel popcount_kernel();

/// tj::pack. A thread makes one byte at a time.
struct PackParams {
  Lines source;
  int columns = 0;
  int bits = 0;
  std::byte* destination = nullptr;
  std::int64_t destination_stride = 0;
};

gpu::Kernel pack_kernel(Format source);

}  // namespace tj::gemm
