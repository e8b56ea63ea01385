#pragma once

// The sparse product, as a configuration of the one wgmma kernel.

#include "gemm/sm90/kernel.cuh"
#include "gemm/sm90/transposing_writer.cuh"
#include "sparse/sm90/loader.cuh"
#include "sparse/sm90/multiplier.cuh"

namespace tj::sparse {

template <int kMathRow, int kTileRow>
struct Config {
  using Params = SparseParams;
  using Sizes = Geometry<kMathRow, kTileRow>;
  using Scheduler = gemm::PatchScheduler<Sizes>;
  using Loader = sparse::Loader<Sizes>;
  using Multiplier = sparse::Multiplier<Sizes>;
  using Writer = std::conditional_t<Sizes::kFewRows, gemm::SwappedWriter<Sizes>,
                                    gemm::TransposingWriter<Sizes>>;
};

/// Instantiates every tile that a row of kMaths has, from `kTileRow` on.
template <int kMathRow, int kTileRow = 0>
gpu::Kernel find_kernel(plan::Tile tile) {
  if constexpr (kTileRow == kTiles.size()) {
    return {};
  } else {
    if constexpr ((kMaths[kMathRow].tile_sets & kTiles[kTileRow].set) != 0) {
      using Sizes = Geometry<kMathRow, kTileRow>;
      static_assert(sizeof(gemm::Ring<Sizes>) <= Sizes::kRingBytes);
      if (tile == Sizes::kTile) {
        return gpu::Kernel::of(gemm::wgmma_gemm<Config<kMathRow, kTileRow>>, Sizes::kThreads,
                               Sizes::kSharedBytes);
      }
    }
    return find_kernel<kMathRow, kTileRow + 1>(tile);
  }
}

template <int kMathRow>
gpu::Kernel sparse_kernel(plan::Tile tile) {
  return find_kernel<kMathRow>(tile);
}

}  // namespace tj::sparse
