#pragma once

#include "gemm/plan/wide_tiles.hpp"
#include "gemm/sm90/geometry.cuh"
#include "gpu/ptx/barrier.cuh"

namespace tj::gemm {

/// What the producer tells the consumers about a tile, which spares them the schedule.
struct alignas(8) TileJob {
  int blocks;  ///< 0 says that there are no more tiles
  int row;
  int column;
  int correction_blocks;  ///< how many of the blocks, the first ones, hold fp32-split's corrections
  MatrixIndex matrix;

  /// The shuffles tell the compiler that the whole warp agrees, so that the main loop's counters
  /// and descriptors can live in uniform registers.
  __device__ TileJob agreed() const {
    const auto same = [](int value) { return __shfl_sync(~0U, value, 0); };
    return {same(blocks),
            same(row),
            same(column),
            same(correction_blocks),
            {same(matrix.c), same(matrix.b)}};
  }
};

/// The stages through which operands pass from the loaders to the multiplier.
template <class Sizes>
struct Ring {
  struct Stage {
    std::byte a[Sizes::kStageBytesOfA];
    std::byte b[Sizes::kStageBytesOfB];
  };
  struct alignas(16) Scales {
    /// Tiles start on a multiple of 64 columns, and those of 128 or 256 on a block of B.
    static constexpr int kColumnsPerScale = Sizes::kN % 128 == 0 ? 128 : 64;

    float rows[Sizes::kM];
    float columns[4];

    // For the warp that gathers them.
    ptx::Barrier opened;  ///< the producer has taken the stage
    int first_block;      ///< of the job
    int direction;
  };
  struct Nothing {};
  using Chunks = std::byte[Sizes::kConsumerWarps][plan::kChunkSlotsPerWarp * plan::kChunkBytes];

  Stage stages[Sizes::kStages];
  std::conditional_t<Sizes::kSwapped, Nothing, Chunks> chunks;  ///< the tile writer's
  ptx::Barrier filled[Sizes::kStages];   ///< the loaders have delivered the stage
  ptx::Barrier emptied[Sizes::kStages];  ///< every consumer warp that shares it has read it
  ptx::Barrier begun;  ///< the first job can be read, while its operands are still on their way
  /// The other splits of K have sent their sums.
  [[no_unique_address]] std::conditional_t<Sizes::kSwapped, ptx::Barrier, Nothing> summed;
  TileJob jobs[Sizes::kStages];  ///< travels with a tile's first stage
  std::conditional_t<Sizes::kBlockScales, Scales, Nothing> scales[Sizes::kStages];
};

/// A place in the ring, and the parity of the lap.
template <int kStages>
struct RingCursor {
  std::uint32_t stage = 0;
  std::uint32_t parity = 0;

  __device__ void advance() {
    if (++stage == kStages) {
      stage = 0;
      parity ^= 1;
    }
  }
};

/// A consumer warp's way round the ring.
template <class Sizes>
struct RingReader : RingCursor<Sizes::kStages> {
  static constexpr bool kSplitsK = Sizes::kSwapped && Sizes::kN < plan::kWideColumns;

  Ring<Sizes>& ring;
  bool tells_a_block;
  std::uint32_t first_sharer;  ///< the rank of the first block whose producer writes to this one

  __device__ RingReader(Ring<Sizes>& shared, const plan::Cluster& cluster)
      : ring(shared),
        tells_a_block(lane() < cluster.sharers() && writes_here(cluster, lane())),
        first_sharer(kSplitsK ? blockIdx.x % cluster.k : 0) {}

  __device__ static bool writes_here(const plan::Cluster& cluster, int rank) {
    const ClusterPlace own(cluster);
    const ClusterPlace other(cluster, rank);
    return own.m == other.m || own.n == other.n;
  }

  __device__ void await() const { ring.filled[this->stage].wait(this->parity); }

  /// In bytes from the first stage.
  __device__ std::uint32_t offset() const {
    return this->stage * std::uint32_t{sizeof(typename Ring<Sizes>::Stage)};
  }

  /// The producers of this block's row and column all write to the stage. Lane r tells the r-th.
  __device__ void give_back(std::uint32_t read) const {
    if constexpr (Sizes::kMulticasts) {
      if (tells_a_block) ring.emptied[read].arrive_in_block(first_sharer + lane());
    } else if (lane() == 0) {
      ring.emptied[read].arrive();
    }
  }

  /// Lets stages go by unread.
  __device__ void skip(int blocks) {
#pragma unroll 1
    for (; blocks > 0; --blocks, this->advance()) {
      await();
      __syncwarp();  // every lane has seen the stage
      give_back(this->stage);
    }
  }
};

}  // namespace tj::gemm
