#pragma once

// The two ways in which block scales reach a stage. The producer copies them itself where it can,
// since a second warp's arrivals at each stage's barrier cost the product 5% of its energy.

#include "gemm/sm90/schedulers.cuh"
#include "gpu/ptx/async_copy.cuh"
#include "gpu/ptx/tma.cuh"

namespace tj::gemm {

template <class Sizes>
__device__ bool gathers_scales(const WgmmaParams& params) {
  return Sizes::kBlockScales && (Sizes::kSwapped || !params.scales_in_runs);
}

/// The scales of the two blocks of B that a tile can touch.
__device__ inline float2 load_column_scales(const ScaleGrid& of_b, const TileJob& job, int block) {
  const float* first = of_b.at(job.matrix.b, job.column / 128, block);
  return {first[0], first[job.column / 128 + 1 < of_b.lines ? of_b.line_step : 0]};
}

/// Fills in a stage's scales, and returns the bytes that its barrier must expect of them.
template <class Sizes>
__device__ int copy_block_scales(const ScaleGrid& of_a, float2 of_b, const TileJob& job, int block,
                                 Ring<Sizes>& ring, int stage) {
  auto& scales = ring.scales[stage];
  const bool crosses = job.column % 128 + scales.kRunColumns >= 128;
  *reinterpret_cast<float4*>(scales.columns) = {of_b.x, crosses ? of_b.y : of_b.x, of_b.y, of_b.y};
  // A cluster's last block may lie past A.
  const int bytes = 4 * max(0, min(Sizes::kM, of_a.lines - job.row));
  if (bytes > 0) {
    ptx::load_bytes(scales.rows, of_a.at(job.matrix.c, job.row, block), bytes, ring.filled[stage]);
  }
  return bytes;
}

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
    const float* column = of_b.at(
        job.matrix.b, (job.column + lane() % 4 * Scales::kRunColumns) / 128, first.first_block);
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
