#pragma once

// Loads and stores that CUDA C++ has no words for.

#include <cstdint>

namespace tj::ptx {

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Where byte `column` of a 128-byte row lies under TMA's 128-byte swizzle, which spreads any
/// 16-byte column of eight rows over all the banks.
__device__ constexpr int swizzled(int row, int column) {
  return row * 128 + (column ^ (row % 8 * 16));
}

/// Four 8×16-byte matrices; lane l gives the address of row l % 8 of matrix l / 8.
__device__ inline void load_matrices(std::uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

__device__ inline void store_matrices(void* row, const std::uint32_t* words) {
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
      "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
      : "memory");
}

/// Lane l gives the address of column l % 8 of matrix l / 8, whose elements have 16 bits.
__device__ inline void store_matrices_transposed(void* column, const std::uint32_t* words) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                   shared_address(column)),
               "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

/// Starts copying `bytes` (0 to 16) to shared memory, and zeros in place of the rest of the 16.
__device__ inline void copy_async(void* shared, const void* global, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
               "l"(global), "r"(bytes)
               : "memory");
}

/// Reads past L1, where another block's write would never show. Each word is read atomically.
__device__ inline uint4 load_relaxed(const void* global) {
  uint4 words;
  asm volatile("ld.relaxed.gpu.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(global));
  return words;
}

/// cuda::atomic_ref would make a compare-and-swap loop of the 16-bit form.
__device__ inline void store_relaxed(void* global, std::uint16_t value) {
  asm volatile("st.relaxed.gpu.global.b16 [%0], %1;" ::"l"(global), "h"(value));
}

__device__ inline void store_relaxed(void* global, std::uint32_t value) {
  asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" ::"l"(global), "r"(value));
}

__device__ inline void prefetch_to_l2(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}

}  // namespace tj::ptx
