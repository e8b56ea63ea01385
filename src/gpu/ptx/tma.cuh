#pragma once

// Box copies through the maps of gpu/tensor_map.hpp.

#include <cuda.h>

#include <cstdint>

#include "gpu/ptx/barrier.cuh"

namespace tj::ptx {

__device__ inline void prefetch_tensor_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

/// Loads a box to the same shared address, counted on the same barrier, in each block of the
/// cluster that `blocks` has a bit for; 0 means this block alone. It takes no cache hint on
/// purpose: an explicit evict_normal is far slower when many SMs want the same lines.
__device__ inline void load_box(void* shared, const CUtensorMap& map, int column, int row,
                                int matrix, Barrier& barrier, std::uint16_t blocks) {
  using cuda::ptx::space_cluster;
  using cuda::ptx::space_global;
  if (blocks == 0) {
    cuda::ptx::cp_async_bulk_tensor(space_cluster, space_global, shared, &map,
                                    {column, row, matrix}, &barrier.state);
  } else {
    cuda::ptx::cp_async_bulk_tensor(space_cluster, space_global, shared, &map,
                                    {column, row, matrix}, &barrier.state, blocks);
  }
}

/// Loads a box of a map that interleaves rows, from the `run`th 16 of them.
__device__ inline void load_interleaved_box(void* shared, const CUtensorMap& map, int column,
                                            int run, Barrier& barrier) {
  cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_cluster, cuda::ptx::space_global, shared, &map,
                                  {column, 0, 0, run}, &barrier.state);
}

/// Loads a run of whole 16-byte pieces.
__device__ inline void load_bytes(void* shared, const void* global, std::uint32_t bytes,
                                  Barrier& barrier) {
  cuda::ptx::cp_async_bulk(cuda::ptx::space_cluster, cuda::ptx::space_global, shared, global, bytes,
                           &barrier.state);
}

/// The same, into each block of the cluster that `blocks` has a bit for.
__device__ inline void load_bytes(void* shared, const void* global, std::uint32_t bytes,
                                  Barrier& barrier, std::uint16_t blocks) {
  cuda::ptx::cp_async_bulk(cuda::ptx::space_cluster, cuda::ptx::space_global, shared, global, bytes,
                           &barrier.state, blocks);
}

/// Stores a run of whole 16-byte pieces, as a bulk group of its own.
__device__ inline void store_bytes(void* global, const void* shared, std::uint32_t bytes) {
  cuda::ptx::cp_async_bulk(cuda::ptx::space_global, cuda::ptx::space_shared, global, shared, bytes);
  cuda::ptx::cp_async_bulk_commit_group();
}

/// Stores a box, as a bulk group of its own. L2 evicts a `streaming` one first.
__device__ inline void store_box(const CUtensorMap& map, int column, int row, int matrix,
                                 const void* shared, bool streaming) {
  if (streaming) {
    asm volatile(
        "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;"
        "  cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint"
        "  [%0, {%1, %2, %3}], [%4], policy; }" ::"l"(&map),
        "r"(column), "r"(row), "r"(matrix), "r"(shared_address(shared))
        : "memory");
  } else {
    cuda::ptx::cp_async_bulk_tensor(cuda::ptx::space_global, cuda::ptx::space_shared, &map,
                                    {column, row, matrix}, shared);
  }
  cuda::ptx::cp_async_bulk_commit_group();
}

/// Waits until all but this thread's last `kPending` stores have read their shared memory.
template <int kPending>
__device__ inline void await_box_reads() {
  cuda::ptx::cp_async_bulk_wait_group_read(cuda::ptx::n32_t<kPending>{});
}

/// Waits until this thread's stores have reached global memory.
__device__ inline void await_stores() {
  cuda::ptx::cp_async_bulk_wait_group(cuda::ptx::n32_t<0>{});
}

/// Orders TMA's accesses to global memory with the ordinary ones that this thread has seen.
__device__ inline void fence_global_for_tma() {
  cuda::ptx::fence_proxy_async(cuda::ptx::space_global);
}

/// Shows this thread's earlier writes to shared memory to TMA.
__device__ inline void fence_shared_for_tma() {
  cuda::ptx::fence_proxy_async(cuda::ptx::space_shared);
}

}  // namespace tj::ptx
