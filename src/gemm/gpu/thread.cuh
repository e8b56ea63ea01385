#pragma once

#include <cstdint>

namespace tj::gemm {

__device__ inline int lane() { return static_cast<int>(threadIdx.x % 32); }

/// Registers cannot be indexed at run time, so a rolled loop moves its next `kCount` to the front.
template <int kCount, int kWords>
__device__ __forceinline__ void drop_front(std::uint32_t (&words)[kWords]) {
#pragma unroll
  for (int i = kCount; i < kWords; ++i) words[i - kCount] = words[i];
}

}  // namespace tj::gemm
