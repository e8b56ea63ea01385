#pragma once

#include <cstdint>

namespace tj::ptx {

/// Saturates two integers to INT8 in the low half of the result, and moves `above` up to make room.
__device__ inline std::uint32_t pack_int8(int low, int high, std::uint32_t above) {
  std::uint32_t packed;
  asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;" : "=r"(packed) : "r"(high), "r"(low), "r"(above));
  return packed;
}

/// The same for floats, which round to nearest even. Hopper does that in one instruction, and an
/// fmaxf(x, 0) before it too; a conversion by itself is eight times as slow.
__device__ inline std::uint32_t round_to_int8(float low, float high, std::uint32_t above) {
  return pack_int8(__float2int_rn(low), __float2int_rn(high), above);
}

#if __CUDA_ARCH__ >= 890
/// Two floats as two FP8 codes, rounded to nearest even and saturated.
__device__ inline std::uint16_t pack_e4m3(float low, float high) {
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline std::uint16_t pack_e5m2(float low, float high) {
  std::uint16_t pair;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
}
#endif

/// 0xFF in each byte that is negative, and 0 in the others.
__device__ inline std::uint32_t negative_bytes(std::uint32_t word) {
  std::uint32_t mask;
  asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(mask) : "r"(word));
  return mask;
}

/// (word & mask) ^ pattern in one instruction, where the compiler would take one for each constant.
__device__ inline std::uint32_t and_xor(std::uint32_t word, std::uint32_t mask,
                                        std::uint32_t pattern) {
  std::uint32_t result;
  asm("lop3.b32 %0, %1, %2, %3, 0x6a;" : "=r"(result) : "r"(word), "r"(mask), "r"(pattern));
  return result;
}

/// Rounds to the nearest TF32 value, ties away from zero.
__device__ inline std::uint32_t round_to_tf32(float value) {
  std::uint32_t rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(value));
  return rounded;
}

}  // namespace tj::ptx
