#pragma once

#include <boost/preprocessor/arithmetic/add.hpp>
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <boost/preprocessor/stringize.hpp>

#include <cstdint>

#include "gpu/ptx/memory.cuh"

namespace tj::ptx {

/// Tells wgmma where an operand lies in 128-byte-swizzled shared memory. Groups of eight rows are
/// 1 KB apart; a transposed operand also comes in 8 KB panels of 64 lines.
struct MatrixDescriptor {
  std::uint32_t low;

  __device__ static MatrixDescriptor at(const void* shared) {
    constexpr std::uint32_t kPanelStride = 8192 / 16;
    return {(shared_address(shared) & 0x3FFFF) / 16 | kPanelStride << 16};
  }

  __device__ MatrixDescriptor operator+(std::uint32_t bytes) const { return {low + bytes / 16}; }

  __device__ std::uint64_t bits() const {
    constexpr std::uint64_t kRowGroupStride = 1024 / 16;
    constexpr std::uint64_t kSwizzle128 = 1;
    return low | kRowGroupStride << 32 | kSwizzle128 << 62;
  }
};

// wgmma<Type>(sums, a, b, accumulate): sums[64×N] (+)= a[64×32 bytes] · b[N×32 bytes]ᵀ, across a
// warpgroup, where each thread holds N/2 sums as FP32 or INT32 bits. Inline assembly must list
// every register, so each width is an overload. For the 16-bit types, `a` may be four registers.
#define TJ_SUM_NAME(z, i, unused) ", %" #i
#define TJ_SUM_OPERAND(z, i, sums) "+r"(sums[i])
#define TJ_INPUT(count, i) "%" BOOST_PP_STRINGIZE(BOOST_PP_ADD(count, i))
// clang-format off
#define TJ_DEFINE_WGMMA(n, count)                                                             \
  template <class Type>                                                                       \
  __device__ inline void wgmma(std::uint32_t (&sums)[count], MatrixDescriptor a,              \
                               MatrixDescriptor b, bool accumulate) {                         \
    asm volatile(                                                                             \
        "{ .reg .pred accumulate; setp.ne.b32 accumulate, " TJ_INPUT(count, 2) ", 0;"         \
        "wgmma.mma_async.sync.aligned.m64n" #n TJ_INPUT(count, 3)                             \
        " {%0" BOOST_PP_REPEAT_FROM_TO(1, count, TJ_SUM_NAME, ~) "}, "                        \
        TJ_INPUT(count, 0) ", " TJ_INPUT(count, 1) ", accumulate" TJ_INPUT(count, 4) "; }"    \
        : BOOST_PP_ENUM(count, TJ_SUM_OPERAND, sums)                                          \
        : "l"(a.bits()), "l"(b.bits()), "r"(static_cast<int>(accumulate)), "C"(Type::kWgmma), \
          "C"(Type::kWgmmaImmediates));                                                       \
  }                                                                                           \
  template <class Type>                                                                       \
  __device__ inline void wgmma(std::uint32_t (&sums)[count], const std::uint32_t* a,          \
                               MatrixDescriptor b, bool accumulate) {                         \
    asm volatile(                                                                             \
        "{ .reg .pred accumulate; setp.ne.b32 accumulate, " TJ_INPUT(count, 5) ", 0;"         \
        "wgmma.mma_async.sync.aligned.m64n" #n TJ_INPUT(count, 6)                             \
        " {%0" BOOST_PP_REPEAT_FROM_TO(1, count, TJ_SUM_NAME, ~) "}, {" TJ_INPUT(count, 0)    \
        ", " TJ_INPUT(count, 1) ", " TJ_INPUT(count, 2) ", " TJ_INPUT(count, 3) "}, "         \
        TJ_INPUT(count, 4) ", accumulate, 1, 1, 0; }"                                         \
        : BOOST_PP_ENUM(count, TJ_SUM_OPERAND, sums)                                          \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b.bits()),                          \
          "r"(static_cast<int>(accumulate)), "C"(Type::kWgmma));                              \
  }
// clang-format on

TJ_DEFINE_WGMMA(8, 4)
TJ_DEFINE_WGMMA(16, 8)
TJ_DEFINE_WGMMA(32, 16)
TJ_DEFINE_WGMMA(64, 32)
TJ_DEFINE_WGMMA(128, 64)
TJ_DEFINE_WGMMA(192, 96)
TJ_DEFINE_WGMMA(200, 100)
TJ_DEFINE_WGMMA(208, 104)
TJ_DEFINE_WGMMA(256, 128)

#undef TJ_DEFINE_WGMMA

/// Comes before a batch of wgmma, to order it after earlier uses of its registers.
__device__ inline void wgmma_begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for all but the last `kPending` batches.
template <int kPending>
__device__ inline void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

/// Keeps the compiler from moving any work on these registers across this point.
template <int kCount>
__device__ inline void settle(std::uint32_t (&words)[kCount]) {
#pragma unroll
  for (std::uint32_t& word : words) asm volatile("" : "+r"(word)::"memory");
}

/// Waits for every batch, and keeps the compiler from reading `sums` any earlier.
template <int kCount>
__device__ inline void wgmma_finish(std::uint32_t (&sums)[kCount]) {
  wgmma_wait<0>();
  settle(sums);
}

}  // namespace tj::ptx
