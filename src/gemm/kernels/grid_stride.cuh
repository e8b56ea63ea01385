#pragma once

#include <cstdint>

#include "gemm/kernels/kernels.hpp"
#include "gpu/ptx/control.cuh"

namespace tj::gemm {

/// Shares `jobs` among the grid's teams of `kTeam` threads, once the previous kernel has finished.
template <int kTeam, class Job>
__device__ __forceinline__ void for_each_job(std::int64_t jobs, Job job) {
  constexpr int kTeams = kHelperThreads / kTeam;
  ptx::await_previous_kernel();
  for (std::int64_t i = std::int64_t{blockIdx.x} * kTeams + threadIdx.x / kTeam; i < jobs;
       i += std::int64_t{gridDim.x} * kTeams) {
    job(i);
  }
}

}  // namespace tj::gemm
