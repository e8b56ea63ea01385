#pragma once

// What the two roles in a block of the persistent kernel share.

#include <cuda/atomic>

#include "gpu/ptx/control.cuh"
#include "infer/gpu/persistent_kernel.hpp"

namespace tj::mlp {

inline constexpr int kMultiplierThreads = kMultiplierWarps * 32;
inline constexpr int kFinisherWarps = 4;
inline constexpr int kBlockThreads = kMultiplierThreads + kFinisherWarps * 32;

// Only Hopper can move registers from one role to the other.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool kDealsRegisters = true;
#else
inline constexpr bool kDealsRegisters = false;
#endif

inline constexpr std::uint32_t kFlags = 0x80008000;

__device__ inline auto exchange_word(const PersistentParams& params, unsigned offset) {
  return cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device>(
      *reinterpret_cast<std::uint32_t*>(params.exchange + offset));
}

struct Batch {
  std::uint32_t index;
  int first_row;
  int rows;

  __device__ std::uint32_t flags() const { return index % 2 == 0 ? kFlags : 0; }
};

/// Each multiplier warp's sums, in mma.sync's quads of two outputs by two rows, padded against bank
/// conflicts. Even and odd groups have a set each.
template <int kOutputs>
struct PartialSums {
  uint4 of[2][kMultiplierWarps][plan::kGroupRows / 2][kOutputs / 2 + 2];
};

/// The block's numbered barriers. Those for sums come in pairs, one for each set.
enum BlockBarrier : int { kInputsStarted = 1, kSumsWritten = 2, kSumsRead = 4 };

}  // namespace tj::mlp
