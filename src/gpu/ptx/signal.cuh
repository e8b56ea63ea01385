#pragma once

// Accesses by which threads, in one block or in many, talk while a kernel runs.

#include <cstdint>

namespace tj::ptx {

/// Reads past L1, where another block's write would never show. Each word is read atomically.
__device__ inline uint4 load_relaxed(const uint4* global) {
  uint4 words;
  asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(global));
  return words;
}

/// A barrier for `kThreads` threads of a block, in whole warps. __syncthreads uses number 0.
template <int kThreads>
__device__ inline void sync_team(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kThreads) : "memory");
}

}  // namespace tj::ptx
