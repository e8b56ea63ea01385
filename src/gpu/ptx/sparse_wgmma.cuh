#pragma once

#include <cstdint>

#include "gpu/ptx/wgmma.cuh"

namespace tj::ptx {

/// Tells wgmma where an operand lies in shared memory that is not swizzled. It comes in cores of
/// eight rows by 16 bytes, `kAlongK` bytes apart along K and `kDown` across it.
template <int kAlongK, int kDown>
struct CoreDescriptor {
  std::uint32_t low;

  __device__ static CoreDescriptor at(const void* shared) {
    return {(shared_address(shared) & 0x3FFFF) / 16 | kAlongK / 16 << 16};
  }

  __device__ CoreDescriptor operator+(std::uint32_t bytes) const { return {low + bytes / 16}; }
  __device__ std::uint64_t bits() const { return low | std::uint64_t{kDown / 16} << 32; }
};

// sparse_wgmma<Type, selector>(sums, a, b, places, accumulate) is wgmma over 64 bytes of K, of
// which `a` holds the half that `places` names. For 16-bit types only two threads of each four give
// their places, and `selector` says which two.
// clang-format off
#define TJ_DEFINE_SPARSE_WGMMA(n, count)                                                        \
  template <class Type, int kSelector, class Descriptor>                                        \
  __device__ inline void sparse_wgmma(std::uint32_t (&sums)[count], Descriptor a,               \
                                      MatrixDescriptor b, std::uint32_t places,                 \
                                      bool accumulate) {                                        \
    asm volatile(                                                                               \
        "{ .reg .pred accumulate; setp.ne.b32 accumulate, " TJ_INPUT(count, 4) ", 0;"           \
        "wgmma.mma_async.sp.sync.aligned.m64n" #n TJ_INPUT(count, 5)                            \
        " {%0" BOOST_PP_REPEAT_FROM_TO(1, count, TJ_SUM_NAME, ~) "}, "                          \
        TJ_INPUT(count, 0) ", " TJ_INPUT(count, 1) ", " TJ_INPUT(count, 2) ", "                 \
        TJ_INPUT(count, 3) ", accumulate" TJ_INPUT(count, 6) "; }"                              \
        : BOOST_PP_ENUM(count, TJ_SUM_OPERAND, sums)                                            \
        : "l"(a.bits()), "l"(b.bits()), "r"(places), "n"(kSelector),                            \
          "r"(static_cast<int>(accumulate)), "C"(Type::kWgmma), "C"(Type::kWgmmaImmediates));   \
  }
// clang-format on

TJ_DEFINE_SPARSE_WGMMA(16, 8)
TJ_DEFINE_SPARSE_WGMMA(64, 32)
TJ_DEFINE_SPARSE_WGMMA(128, 64)
TJ_DEFINE_SPARSE_WGMMA(192, 96)
TJ_DEFINE_SPARSE_WGMMA(200, 100)
TJ_DEFINE_SPARSE_WGMMA(208, 104)
TJ_DEFINE_SPARSE_WGMMA(256, 128)

#undef TJ_DEFINE_SPARSE_WGMMA

}  // namespace tj::ptx
