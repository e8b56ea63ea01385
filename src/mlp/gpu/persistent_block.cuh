#pragma once

// What the two roles in a block of the persistent kernel share.

#include <cuda/atomic>

#include "gpu/ptx/control.cuh"
#include "mlp/gpu/persistent_kernel.hpp"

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

using DeviceWord = cuda::atomic_ref<std::uint32_t, cuda::thread_scope_device>;

struct Batch {
  std::uint32_t index;
  int first_row;
  int rows;

  __device__ std::uint32_t flags() const { return index % 2 == 0 ? kFlags : 0; }
};

/// A block's shared memory, ahead of its slices.
template <int kOutputs>
struct Workspace {
  /// The most spans that one warp takes.
  static constexpr int kSpans = plan::max_slice_input_bytes(kOutputs) / kWarpStride;
  /// Whether there is room for two groups of inputs to arrive while a third is multiplied.
  static constexpr bool kPrefetches = kOutputs == plan::kWideSlice;

  /// Each multiplier warp's sums, in mma.sync's quads of two outputs by two rows, padded against
  /// bank conflicts.
  uint4 sums[kMultiplierWarps][plan::kGroupRows / 2][kOutputs / 2 + 2];
  /// A thread reads back only what it fetched itself.
  uint4 inputs[kPrefetches ? 2 * kSpans : 1][kPrefetches ? kMultiplierThreads : 1];
};

/// The block's numbered barriers.
enum BlockBarrier : int { kInputsStarted = 1, kSumsWritten, kSumsRead };

}  // namespace tj::mlp
