#pragma once

#include "gpu/ptx/wgmma.cuh"

namespace tj::ptx {

// wgmma_from_registers<Type>(sums, a, b, accumulate) is wgmma with four registers as `a`, for
// operands of any width: Type::kWgmmaImmediates ends the instruction.
// clang-format off
#define TJ_DEFINE_WGMMA(n, count)                                                             \
  template <class Type>                                                                       \
  __device__ inline void wgmma_from_registers(std::uint32_t (&sums)[count],                   \
                                              const std::uint32_t (&a)[4], MatrixDescriptor b, \
                                              bool accumulate) {                              \
    asm volatile(                                                                             \
        "{ .reg .pred accumulate; setp.ne.b32 accumulate, " TJ_INPUT(count, 5) ", 0;"         \
        "wgmma.mma_async.sync.aligned.m64n" #n TJ_INPUT(count, 6)                             \
        " {%0" BOOST_PP_REPEAT_FROM_TO(1, count, TJ_SUM_NAME, ~) "}, {" TJ_INPUT(count, 0)    \
        ", " TJ_INPUT(count, 1) ", " TJ_INPUT(count, 2) ", " TJ_INPUT(count, 3) "}, "         \
        TJ_INPUT(count, 4) ", accumulate" TJ_INPUT(count, 7) "; }"                            \
        : BOOST_PP_ENUM(count, TJ_SUM_OPERAND, sums)                                          \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b.bits()),                          \
          "r"(static_cast<int>(accumulate)), "C"(Type::kWgmma), "C"(Type::kWgmmaImmediates)); \
  }
// clang-format on

TJ_DEFINE_WGMMA(64, 32)
TJ_DEFINE_WGMMA(80, 40)
TJ_DEFINE_WGMMA(128, 64)
TJ_DEFINE_WGMMA(160, 80)
TJ_DEFINE_WGMMA(256, 128)

#undef TJ_DEFINE_WGMMA

}  // namespace tj::ptx
