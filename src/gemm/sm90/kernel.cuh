#pragma once

// The Hopper GEMM. Blocks are persistent and warpgroups have roles: a producer keeps a ring of
// shared-memory stages full, and each consumer multiplies its 64 lines of the tile out of them with
// wgmma. Measured in bytes of K, this loop is the same for every format. What varies is named by
// the configuration.

#include "gemm/sm90/block_scales.cuh"
#include "gemm/sm90/loaders.cuh"
#include "gemm/sm90/matrix_multiplier.cuh"
#include "gemm/sm90/swapped_writer.cuh"
#include "gemm/sm90/tile_writer.cuh"
#include "gemm/sm90/widening_multiplier.cuh"

namespace tj::gemm {

/// Everything about one kernel that is fixed when it is compiled.
template <int kMathRow, int kTileRow>
struct WgmmaConfig {
  using Params = WgmmaParams;  ///< or a type derived from it
  using Sizes = Geometry<kMathRow, kTileRow>;
  using Scheduler =
      std::conditional_t<Sizes::kSwapped, PatchScheduler<Sizes>, PatchOrGroupScheduler<Sizes>>;
  using Loader = std::conditional_t<Sizes::kWidens, SlabLoader<Sizes>, MatrixLoader<Sizes>>;
  using Writer = std::conditional_t<Sizes::kSwapped, SwappedWriter<Sizes>, TileWriter<Sizes>>;
  using Multiplier = std::conditional_t<Sizes::kWidens, WideningMultiplier<Sizes, Writer>,
                                        MatrixMultiplier<Sizes, Writer>>;
};

/// One thread runs the scheduler and the loader.
template <class Config, class Sizes = typename Config::Sizes>
__device__ __forceinline__ void produce(const typename Config::Params& params, Ring<Sizes>& ring) {
  RingCursor<Sizes::kStages> cursor;
  const auto announce = [&](const LoadJob& job) {
    ring.emptied[cursor.stage].wait(cursor.parity ^ 1);
    ring.jobs[cursor.stage] = job;
    if constexpr (Sizes::kBlockScales) {
      ring.scales[cursor.stage].first_block = job.first_block;
      ring.scales[cursor.stage].direction = job.direction;
    }
  };
  const auto open_stage = [&](int stage, int bytes) {
    if constexpr (Sizes::kBlockScales) {
      if (gathers_scales<Sizes>(params)) ring.scales[stage].opened.arrive();
    }
    ring.filled[stage].arrive_expecting(bytes);
  };

  bool first = true;
  Config::Scheduler::for_each_job(params, [&](const LoadJob& job) {
    const typename Config::Loader loader(params, job);
    const auto load = [&](int block) {
      loader.load_a(ring.stages[cursor.stage].a, block, ring.filled[cursor.stage]);
      loader.load_b(ring.stages[cursor.stage].b, block, ring.filled[cursor.stage]);
    };
    announce(job);
    int block = job.first_block;
    const int end = block + job.blocks * job.direction;
    if (first) {
      ring.begun.arrive();
      // A B that the previous kernel does not write fills the ring while that one still runs.
      const int early = Sizes::kSwapped && params.early_b ? min(job.blocks, Sizes::kStages) : 0;
#pragma unroll 1
      for (int stage = 0; stage < early; ++stage) {
        open_stage(stage, params.stage_bytes);
        loader.load_b(ring.stages[stage].b, block + stage * job.direction, ring.filled[stage]);
      }
      ptx::await_previous_kernel<false>();
      if (!params.admits_late) ptx::admit_next_kernel();
#pragma unroll 1
      for (int stage = 0; stage < early; ++stage, block += job.direction, cursor.advance()) {
        loader.load_a(ring.stages[stage].a, block, ring.filled[stage]);
      }
      first = false;
    }
    if constexpr (Sizes::kBlockScales) {
      if (!gathers_scales<Sizes>(params)) {
        ScaleCopier<Sizes> scales(params, job);
#pragma unroll 1
        for (; block != end; block += job.direction, cursor.advance()) {
          const int bytes = params.stage_bytes + scales.fill(ring, cursor);
          ring.filled[cursor.stage].arrive_expecting(bytes);
          load(block);
        }
      }
    }
    // Small tiles wait for this loop, so all that can be is worked out before it.
#pragma unroll 1
    for (; block != end; block += job.direction, cursor.advance()) {
      ring.emptied[cursor.stage].wait(cursor.parity ^ 1);
      open_stage(cursor.stage, params.stage_bytes);
      load(block);
    }
  });
  ptx::admit_next_kernel();
  announce({});
  if (first) ring.begun.arrive();
  open_stage(cursor.stage, 0);

  // Other blocks' consumers still arrive at this block's barriers, so it has to outlive them.
  if (params.cluster.sharers() == 1) return;
#pragma unroll 1
  for (int i = 1; i < Sizes::kStages; ++i) {
    cursor.advance();
    ring.emptied[cursor.stage].wait(cursor.parity ^ 1);
  }
}

/// Each consumer warp runs the multiplier and the writer.
template <class Config, class Sizes = typename Config::Sizes>
__device__ __forceinline__ void consume(const typename Config::Params& params, Ring<Sizes>& ring) {
  RingReader<Sizes> reader(ring, params.cluster);
  typename Config::Writer writer(params, ring);
  typename Config::Multiplier multiplier(params, reader, writer);
  ptx::await_previous_kernel<false>();
  ring.begun.wait(0);
  while (true) {
    const TileJob job = ring.jobs[reader.stage].agreed();
    const bool takes_part = writer.begin(job);
    if (job.blocks == 0) break;
    if (takes_part) {
      std::uint32_t sums[Sizes::kSums];
      reader.await();
      multiplier.multiply(sums, job);
      writer.write(sums, job);
      __syncwarp();
    } else {
      reader.skip(job.blocks);
    }
    if (params.one_wave) break;
    reader.await();
  }
  writer.finish();
}

template <class Config, class Sizes = typename Config::Sizes>
__global__ void __launch_bounds__(Sizes::kThreads, Sizes::kBlocksPerSm)
    wgmma_gemm(const __grid_constant__ typename Config::Params params) {
  extern __shared__ __align__(1024) std::byte shared_bytes[];  // swizzling repeats every 1 KB
  auto& ring = *reinterpret_cast<Ring<Sizes>*>(shared_bytes);
  const int helper = warp() - Sizes::kConsumerWarps;  // negative in the consumers

  if (threadIdx.x < Sizes::kStages) {
    ring.filled[threadIdx.x].init(gathers_scales<Sizes>(params) ? 1 + 32 : 1);
    ring.emptied[threadIdx.x].init(Sizes::kConsumerWarps * params.cluster.loaders());
    if constexpr (Sizes::kBlockScales) ring.scales[threadIdx.x].opened.init(1);
  }
  if (warp() == 1 && ptx::elect_one()) {
    ring.begun.init(1);
    if constexpr (Sizes::kSwapped) ring.summed.init(1);
  }
  if (helper == 0 && ptx::elect_one()) {
    Config::Loader::prefetch_maps(params);
    Config::Writer::prefetch_maps(params);
  }
  ptx::publish_barriers(params.cluster.sharers() > 1);

  if (helper >= 0) {
    if constexpr (Sizes::kDealsRegisters) {
      ptx::shrink_warpgroup_registers<Sizes::kProducerRegisters>();
    }
    // Nothing may follow the producer, or its loop leaves the uniform registers and takes turns
    // from the consumers.
    if (helper == 0) {
      if (ptx::elect_one()) produce<Config>(params, ring);
    } else if constexpr (Sizes::kBlockScales) {
      if (helper == 1 && gathers_scales<Sizes>(params)) gather_block_scales(params, ring);
    }
  } else {
    if constexpr (Sizes::kDealsRegisters) {
      ptx::grow_warpgroup_registers<Sizes::kConsumerRegisters>();
    }
    consume<Config>(params, ring);
  }
}

/// Instantiates every tile that a row of plan::kMaths has, from `kTileRow` on.
template <int kMathRow, int kTileRow = 0>
gpu::Kernel find_wgmma_kernel(plan::Tile tile) {
  if constexpr (kTileRow == plan::kWgmmaTiles.size()) {
    return {};
  } else {
    constexpr plan::Tile kTile = plan::kWgmmaTiles[kTileRow].tile;
    if constexpr (plan::kMaths[kMathRow].has(kTile)) {
      using Config = WgmmaConfig<kMathRow, kTileRow>;
      using Sizes = typename Config::Sizes;
      static_assert((sizeof(Ring<Sizes>) + 1024) * Sizes::kBlocksPerSm <= 228 * 1024);
      if (tile == kTile) {
        return gpu::Kernel::of(wgmma_gemm<Config>, Sizes::kThreads, sizeof(Ring<Sizes>));
      }
    }
    return find_wgmma_kernel<kMathRow, kTileRow + 1>(tile);
  }
}

template <int kMathRow>
gpu::Kernel wgmma_kernel(plan::Tile tile) {
  return find_wgmma_kernel<kMathRow>(tile);
}

}  // namespace tj::gemm
