#pragma once

// What the roles in a block of the chained kernel share.

#include "gemm/sm90/ring.cuh"
#include "infer/gpu/chained_kernel.hpp"

namespace tj::mlp {

inline constexpr int kChainConsumers = 2;
inline constexpr int kChainConsumerWarps = 4 * kChainConsumers;
inline constexpr int kChainThreads = (kChainConsumers + 1) * gemm::kWarpgroupThreads;

/// Of a band's activations, in one block of K.
inline constexpr int kBandBytes = kBandRows * plan::kBlockBytes;

template <bool kSparseWeights>
struct ChainBlock {
  static constexpr bool kSparse = kSparseWeights;
  static constexpr int kSlabBytes = chain_slab_bytes(kSparse);
  static constexpr int kStages = kSparse ? 4 : 3;
  /// More than can lie between the scheduler and the storer, even if each has one block of K.
  static constexpr int kJobs = 16;
  static_assert(kJobs > kStages + 4);

  struct Stage {
    std::byte activations[kBandBytes];
    std::byte weights[kBlockOutputs / sparse::kSlabOutputs * kSlabBytes];
  };

  Stage stages[kStages];
  std::byte results[kChainConsumers][kBandBytes];
  ChainJob jobs[kJobs];
  ptx::Barrier posted[kJobs];
  ptx::Barrier filled[kStages];
  ptx::Barrier emptied[kStages];
  ptx::Barrier wanted;   ///< the producer will soon need another job
  ptx::Barrier staged;   ///< the consumers have left their results
  ptx::Barrier drained;  ///< the storer has taken them

  /// Calls visit(job, its number) for each.
  template <class Visit>
  __device__ __forceinline__ void for_each_job(Visit visit) {
#pragma unroll 1
    for (std::uint32_t number = 0;; ++number) {
      posted[number % kJobs].wait(number / kJobs % 2);
      if (jobs[number % kJobs].steps == 0) return;
      visit(jobs[number % kJobs], number);
    }
  }
};

__device__ inline int rank_in_pair() { return static_cast<int>(blockIdx.x % kPairBlocks); }

}  // namespace tj::mlp
