#pragma once

// Box copies through the maps of gpu/tensor_map.hpp. cuda::ptx's forms take no cache policy.

#include <cuda.h>

#include <cstdint>

#include "gpu/ptx/barrier.cuh"

namespace tj::ptx {

__device__ inline std::uint64_t l2_policy(int hint) {
  std::uint64_t policy;
  if (hint == 1) asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  else if (hint == 2) asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  else if (hint == 3) asm("createpolicy.fractional.L2::evict_last.L2::evict_first.b64 %0, 0.5;" : "=l"(policy));
  else asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy));
  return policy;
}

__device__ inline void prefetch_tensor_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

/// Loads a box to the same shared address, counted on the same barrier, in each block of the
/// cluster that `blocks` has a bit for; 0 means this block alone.
__device__ inline void load_box(void* shared, const CUtensorMap& map, int column, int row,
                                Barrier& barrier, std::uint16_t blocks, std::uint64_t policy) {
  if (blocks == 0) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1, {%2, %3, 0}], [%4], %5;" ::"r"(shared_address(shared)),
        "l"(&map), "r"(column), "r"(row), "r"(shared_address(&barrier)), "l"(policy)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
        ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, 0}], [%4], %5, %6;" ::"r"(
            shared_address(shared)),
        "l"(&map), "r"(column), "r"(row), "r"(shared_address(&barrier)), "h"(blocks), "l"(policy)
        : "memory");
  }
}

/// Stores a box, as a bulk group of its own.
__device__ inline void store_box(const CUtensorMap& map, int column, int row, int matrix,
                                 const void* shared, std::uint64_t policy) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint"
      " [%0, {%1, %2, %3}], [%4], %5;" ::"l"(&map),
      "r"(column), "r"(row), "r"(matrix), "r"(shared_address(shared)), "l"(policy)
      : "memory");
  cuda::ptx::cp_async_bulk_commit_group();
}

/// Waits until all but this thread's last `kPending` stores have read their shared memory.
template <int kPending>
__device__ inline void await_box_reads() {
  cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<kPending>{});
}

/// Shows this thread's earlier writes to shared memory to TMA.
__device__ inline void fence_shared_for_tma() {
  cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
}

}  // namespace tj::ptx
