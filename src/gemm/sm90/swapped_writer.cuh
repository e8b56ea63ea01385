#pragma once

#include "core/integers.hpp"
#include "gemm/gpu/epilogue.cuh"
#include "gemm/sm90/ring.cuh"

namespace tj::gemm {

/// Takes one warp's 16 columns of each swapped tile to C, straight from registers. Where a cluster
/// has split K, its blocks first add their sums through shared memory, which spares a second
/// kernel.
///
/// wgmma leaves lane l with sums[4g + 2h + i] for row 8g + 2(l%4) + i of C, and the h-th of its two
/// columns. Those are 8 apart, unless the weights were shuffled to make them neighbours.
template <class Sizes>
class SwappedWriter {
 public:
  using Sums = std::uint32_t[Sizes::kSums];
  static constexpr bool kHolds = false;

  __device__ SwappedWriter(const WgmmaParams& params, Ring<Sizes>& ring)
      : params_(params), ring_(ring) {}

  __device__ static void prefetch_maps(const WgmmaParams& /*params*/) {}

  /// The columns' vectors are as cold as the weights, so they are asked for before the first block.
  /// Returns whether the warpgroup has any results in the tile.
  __device__ __forceinline__ bool begin(const TileJob& job) {
    const EpilogueParams& e = params_.epilogue;
    column_ = job.column + warp() * 16 + lane() / 4 * (Sizes::kPairsColumns ? 2 : 1);
#pragma unroll
    for (int v = 0; v < (Sizes::kTerms ? kColumnVectors : kColumnVectors - 1); ++v) {
      load_entries(e, static_cast<ColumnVector>(v), 0, entries_[v],
                   [&](int h) { return column_ + h * kColumnStep; });
    }
    return true;
  }

  __device__ void prepare(const TileJob& /*job*/) {}

  __device__ __forceinline__ void write(Sums& sums, const TileJob& job) {
    const EpilogueParams& e = params_.epilogue;
    if (params_.cluster.k > 1 && !add_splits(sums, job.matrix.c)) return;
    const int end = min(job.row + Sizes::kM, e.m);
#pragma unroll 1
    for (int row = job.row; row < end; row += 2 * Values::kCount) {
      const Values values{*this, sums, row + lane() % 4 * 2};
      scale_and_bias<Sizes::kIntegerSums, Sizes::kTerms>(e, values);
      add_and_activate(e, values);
      round_results<Sizes::kIntegerSums>(e, values);
      if (column_ < e.n) store(values);
      __syncwarp();
      drop_front<Values::kCount>(sums);
    }
  }

  __device__ void finish() {}

 private:
  static constexpr int kColumnStep = Sizes::kPairsColumns ? 1 : 8;

  // One warp's sums.
  using Slot = uint4[Sizes::kSums / 4][32];
  static_assert(12 * sizeof(Slot) <= sizeof(Ring<Sizes>::stages), "six splits take twelve slots");

  // The first of the thread's sums, as the epilogue wants them.
  struct Values {
    static constexpr int kCount = std::min(Sizes::kSums, 16);
    const SwappedWriter& writer;
    Sums& sums;
    int first_row;
    MatrixIndex matrix{};

    template <class Step>
    __device__ __forceinline__ void each(Step step) const {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        step(sums[i], first_row + i / 4 * 8 + i % 2, writer.column_ + i / 2 % 2 * kColumnStep);
      }
    }

    template <class Step>
    __device__ __forceinline__ void each(ColumnVector which, Step step) const {
      each([&](std::uint32_t& value, int row, int column) {
        const std::uint32_t* entries = writer.entries_[static_cast<int>(which)];
        const std::uint32_t entry = column == writer.column_ ? entries[0] : entries[1];
        step(value, widened_entry(writer.params_.epilogue, which, entry), row);
      });
    }

    __device__ float row_scale(int row) const {
      return load_row_scale(writer.params_.epilogue, matrix, row);
    }
  };

  // Warp w's sums go to block w % splits, where the same warp adds them in a fixed order. They land
  // in the ring, which a block that has only this one tile no longer needs. True in those warps.
  __device__ __forceinline__ bool add_splits(Sums& sums, int split) {
    const int splits = params_.cluster.k;
    const int owner = warp() % splits;
    Slot* slots = reinterpret_cast<Slot*>(ring_.stages) + (warp() - owner);
    if (threadIdx.x == 0) {
      ring_.summed.arrive_expecting(ceil_div(Sizes::kConsumerWarps - split, splits) * splits *
                                    sizeof(Slot));
    }
    __syncwarp();
    ptx::meet_cluster();
#pragma unroll
    for (int i = 0; i < Sizes::kSums; i += 4) {
      ring_.summed.deliver_in_block(owner, &slots[split][i / 4][lane()], sums + i);
    }
    if (split != owner) return false;

    ring_.summed.wait(0);
#pragma unroll
    for (std::uint32_t& sum : sums) sum = 0;
#pragma unroll 1
    for (int from = 0; from < splits; ++from) {
#pragma unroll
      for (int i = 0; i < Sizes::kSums; i += 4) {
        const uint4 quad = slots[from][i / 4][lane()];
        const std::uint32_t terms[4] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          sums[i + j] = add_sums<Sizes::kIntegerSums>(sums[i + j], terms[j]);
        }
      }
    }
    return true;
  }

  __device__ __forceinline__ void store(const Values& values) const {
    const EpilogueParams& e = params_.epilogue;
    if (Sizes::kPairsColumns && params_.path == plan::ResultPath::pairs) {
      auto* c = reinterpret_cast<std::uint32_t*>(e.c) + column_ / 2;
#pragma unroll
      for (int i = 0; i < Values::kCount / 2; ++i) {
        const int row = values.first_row + i / 2 * 8 + i % 2;
        const std::uint32_t* pair = values.sums + i / 2 * 4 + i % 2;
        if (row < e.m) c[row * (e.c_stride / 2)] = __byte_perm(pair[0], pair[2], 0x5410);
      }
    } else {
      store_results<Sizes::kIntegerSums>(params_, values);
    }
  }

  const WgmmaParams& params_;
  Ring<Sizes>& ring_;
  int column_ = 0;
  std::uint32_t entries_[kColumnVectors][2] = {};
};

}  // namespace tj::gemm
