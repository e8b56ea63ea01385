#pragma once

#include <algorithm>

#include "gemm/gpu/kernels.hpp"
#include "gemm/gpu/thread.cuh"

namespace tj::gemm {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kWarpgroupRows = 64;

/// A thread's share of one chunk of results, in 32-bit words.
inline constexpr int kChunkWords = plan::kChunkBytes / 4 / 32;

/// The sizes of one wgmma kernel: a row of plan::kMaths on a row of plan::kWgmmaTiles.
template <int kMathRow, int kTileRow>
struct Geometry {
  static constexpr plan::Math kMath = plan::kMaths[kMathRow];
  static constexpr plan::Tile kTile = plan::kWgmmaTiles[kTileRow].tile;
  static constexpr int kM = kTile.m;
  static constexpr int kN = kTile.n;
  static constexpr bool kSwapped = kTile.swapped;
  static constexpr bool kMulticasts = kTile.multicasts();
  static constexpr int kStages = plan::pipeline_stages(kMath, kTile);
  static constexpr int kStageBytesOfA = kM * kMath.block_bytes();
  static constexpr int kStageBytesOfB = plan::stage_bytes_of_b(kMath, kTile);

  static constexpr Format kA = kMath.a;
  static constexpr Format kB = kMath.b;
  static constexpr bool kIntegerSums = kMath.sums_integers();
  static constexpr bool kPromotes = kMath.promotes();
  static constexpr bool kCorrects = kMath.summing == plan::Summing::corrected;
  static constexpr bool kBlockScales = kMath.summing == plan::Summing::block_scaled;
  static constexpr bool kWidens = kMath.widens();
  /// In a swapped tile, a thread's two columns are neighbours, and not 8 apart.
  static constexpr bool kPairsColumns = kWidens;
  static constexpr bool kTransposes = kMath.transposes();
  static constexpr bool kTerms = kA == Format::b1 || kCorrects;  ///< see EpilogueParams::row_terms
  static constexpr int kElementBytes = kMath.tma_element_bytes();

  /// wgmma's N.
  static constexpr int kWidth = kSwapped ? kM : kN;
  static constexpr int kSums = kWidth / 2;
  /// Promotion needs a second set of sums, so the widest tile takes its columns in two passes.
  static constexpr int kPassWidth = kPromotes && kWidth == 256 ? 128 : kWidth;

  static constexpr int kConsumers = (kSwapped ? kN : kM) / kWarpgroupRows;
  static constexpr int kConsumerWarps = kConsumers * 4;
  static constexpr int kBlocksPerSm = kMath.shares_sm(kTile) ? 2 : 1;
  static constexpr int kThreads =
      kConsumers * kWarpgroupThreads + (kBlocksPerSm == 1 ? kWarpgroupThreads : 64);

  // The SM's 512 registers per lane of a warpgroup, dealt out between the roles.
  static constexpr int kProducerRegisters = kConsumers == 3 ? 32 : 40;
  static constexpr int kConsumerRegisters = kConsumers == 3 ? 160 : 232;
  static constexpr bool kDealsRegisters = kConsumers > 1 && kBlocksPerSm == 1;

  static constexpr int kWorkingRegisters = kBlockScales ? 48 : 40;
  static constexpr int kSpareRegisters =
      kConsumerRegisters - kWorkingRegisters - kSums - (kPromotes ? kPassWidth / 2 : 0);
  /// Chunks of a finished tile that can wait in spare registers while the next tile starts.
  static constexpr int kHeldChunks = std::clamp(kSpareRegisters, 0, kSums) / kChunkWords;
};

/// The shuffle tells the compiler that the whole warp agrees. Asking again spares a register.
__device__ inline int warp() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0); }
__device__ inline int warpgroup() { return warp() >> 2; }

/// A block's place among those that share operands. Ranks run down M first.
struct ClusterPlace {
  int m;
  int n;
  int index;

  __device__ explicit ClusterPlace(const plan::Cluster& cluster, unsigned block = blockIdx.x) {
    // Sides are 1, 2 or 4, so half of one is its logarithm.
    m = static_cast<int>(block) & (cluster.m - 1);
    n = static_cast<int>(block) >> (cluster.m >> 1) & (cluster.n - 1);
    index = static_cast<int>(block) >> (cluster.m >> 1) >> (cluster.n >> 1);
  }
};

}  // namespace tj::gemm
