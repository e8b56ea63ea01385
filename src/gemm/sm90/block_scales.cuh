#pragma once

// The two ways in which block scales reach a stage. The producer copies them itself where it can,
// since a second warp that gathers them costs a large product 5% more energy.

#include "gemm/sm90/schedulers.cuh"
#include "gpu/ptx/async_copy.cuh"
#include "gpu/ptx/tma.cuh"

namespace tj::gemm {

template <class Sizes>
__device__ bool gathers_scales(const WgmmaParams& params) {
  return Sizes::kBlockScales && (Sizes::kSwapped || !params.scales_adjoin);
}

/// The producer's copies for one job: A's scales in bulk, and B's through registers.
template <class Sizes>
class ScaleCopier {
 public:
  __device__ ScaleCopier(const WgmmaParams& params, const LoadJob& job)
      : rows_(params.a_scales.at(job.matrix.c, job.row, job.first_block)),
        row_step_(job.direction * params.a_scales.block_step),
        row_bytes_(4 * max(0, min(Sizes::kM, params.a_scales.lines - job.row))),
        column_(params.b_scales.at(job.matrix.b, job.column / 128, job.first_block)),
        column_step_(job.direction * params.b_scales.block_step),
        next_column_(job.column / 128 + 1 < params.b_scales.lines ? params.b_scales.line_step : 0),
        starts_midway_(job.column % 128 != 0) {}

  /// Waits for the stage, and returns the bytes that the scales still owe it.
  __device__ int fill(Ring<Sizes>& ring, RingCursor<Sizes::kStages> cursor) {
    auto& scales = ring.scales[cursor.stage];
    const float first = column_[0];  // under the wait
    const float second = column_[next_column_];
    ring.emptied[cursor.stage].wait(cursor.parity ^ 1);
    // Whether the second of `columns` already belongs to B's next block.
    const bool crosses = scales.kColumnsPerScale == 128 || starts_midway_;
    *reinterpret_cast<float4*>(scales.columns) = {first, crosses ? second : first, second, second};
    // A cluster's last block may lie past A.
    if (row_bytes_ > 0) ptx::load_bytes(scales.rows, rows_, row_bytes_, ring.filled[cursor.stage]);
    rows_ += row_step_;
    column_ += column_step_;
    return row_bytes_;
  }

 private:
  const float* rows_;
  int row_step_;
  int row_bytes_;
  const float* column_;
  int column_step_;
  int next_column_;     ///< the step to the next block of B, or 0 at the last
  bool starts_midway_;  ///< through a block of B
};

/// A spare warp follows the producer and gathers scales that may have any strides. Its
/// copies arrive at the stage's barrier by themselves, so it never waits for memory.
template <class Sizes>
__device__ __forceinline__ void gather_block_scales(const WgmmaParams& params, Ring<Sizes>& ring) {
  using Scales = typename Ring<Sizes>::Scales;
  constexpr int kRows = ceil_div(Sizes::kM, 32);
  const ScaleGrid& of_a = params.a_scales;
  const ScaleGrid& of_b = params.b_scales;
  ptx::await_previous_kernel<false>();
  RingCursor<Sizes::kStages> cursor;
  while (true) {
    const Scales& first = ring.scales[cursor.stage];
    ring.scales[cursor.stage].opened.wait(cursor.parity);
    const TileJob job = ring.jobs[cursor.stage].agreed();
    if (job.blocks == 0) return ring.filled[cursor.stage].arrive_after_copies();
    const int direction = first.direction;
    const float* rows[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      rows[r] = of_a.at(job.matrix.c, job.row + 32 * r + lane(), first.first_block);
    }
    const float* column =
        of_b.at(job.matrix.b, (job.column + lane() % 4 * Scales::kColumnsPerScale) / 128,
                first.first_block);
#pragma unroll 1
    for (int left = job.blocks; left > 0; --left, cursor.advance()) {
      Scales& scales = ring.scales[cursor.stage];
      scales.opened.wait(cursor.parity);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (Sizes::kM >= 32 || lane() < Sizes::kM) {
          ptx::copy_word_async(scales.rows + 32 * r + lane(), rows[r]);
        }
        rows[r] += direction * of_a.block_step;
      }
      if (lane() < 4) ptx::copy_word_async(scales.columns + lane(), column);
      column += direction * of_b.block_step;
      ring.filled[cursor.stage].arrive_after_copies();
    }
  }
}

}  // namespace tj::gemm
