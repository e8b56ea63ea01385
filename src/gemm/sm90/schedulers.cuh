#pragma once

// A scheduler gives a block its jobs: for_each_job(params, visit) calls visit(job) for each.

#include "core/integers.hpp"
#include "gemm/sm90/ring.cuh"
#include "gpu/ptx/control.cuh"

namespace tj::gemm {

/// A tile's job, and what only the loaders need to know of it.
struct LoadJob : TileJob {
  int a_matrix;  ///< negative where both operands are zeros
  int first_block;
  int direction;  ///< 1, or −1 to run K backwards
};

template <class Sizes>
__device__ __forceinline__ LoadJob job_for(const WgmmaParams& params, const plan::Work& work) {
  const ClusterPlace place(params.cluster);
  const int corrections = max(0, min(params.correction_blocks - work.first_block, work.blocks));
  return {{.blocks = work.blocks,
           .row = (work.patch_m * params.cluster.m + place.m) * Sizes::kM,
           .column = (work.patch_n * params.cluster.n + place.n) * Sizes::kN,
           .correction_blocks = Sizes::kCorrects ? corrections : 0,
           .matrix = {.c = work.matrix + work.split, .b = work.matrix}},
          work.matrix & params.a_matrix_mask,
          work.first_block + (work.backwards ? work.blocks - 1 : 0),
          work.backwards ? -1 : 1};
}

/// Follows plan::Schedule, over one product or a batch.
template <class Sizes>
struct PatchScheduler {
  template <class Visit>
  __device__ __forceinline__ static void for_each_job(const WgmmaParams& params, Visit visit) {
    const plan::Schedule& schedule = params.schedule;
    int item = params.first_item + ClusterPlace(params.cluster).index;
    int step = schedule.clusters;
    if (Sizes::kSwapped && params.cluster.k > 1) {  // a cluster is one patch's splits
      item = item % params.cluster.k * schedule.clusters + item / params.cluster.k;
      step = params.end_item;
    }
    for (; item < params.end_item; item += step) visit(job_for<Sizes>(params, schedule.work(item)));
  }
};

/// Deals out the tiles of groups whose ends are in device memory. The launcher shows A and C as a
/// stack of overlapping matrices, of which number e has the m rows that end at row e. In the one
/// that ends with a group, TMA itself keeps the next group's rows out of the last tile. The
/// stack starts in memory that is not ours, and a box wholly outside a map touches that start, so
/// no such box may be used.
template <class Sizes>
struct GroupScheduler {
  template <class Visit>
  __device__ __forceinline__ static void for_each_job(const WgmmaParams& params, Visit visit) {
    ptx::await_previous_kernel();
    const int m = params.epilogue.m;
    plan::Schedule schedule = params.schedule;
    int item = ClusterPlace(params.cluster).index;
    for (int group = 0, start = 0; group <= params.groups; ++group) {
      const bool leftover = group == params.groups;
      const int end = leftover ? m : max(start, min(params.group_ends[group], m));
      schedule.patches_m = ceil_div(end - start, Sizes::kM);
      if (leftover) schedule.k_blocks = 1;
      for (; item < schedule.items(); item += schedule.clusters) {
        LoadJob job = job_for<Sizes>(params, schedule.work(item));
        job.row += m - (end - start);
        job.matrix = {.c = end, .b = leftover ? 0 : group};
        job.a_matrix = leftover ? -1 : end;
        visit(job);
      }
      item -= schedule.items();
      start = end;
    }
  }
};

/// Only the producer runs a scheduler, so one kernel can hold both at no cost to the consumers.
template <class Sizes>
struct PatchOrGroupScheduler {
  template <class Visit>
  __device__ __forceinline__ static void for_each_job(const WgmmaParams& params, Visit visit) {
    if (params.groups == 0) [[likely]] {
      PatchScheduler<Sizes>::for_each_job(params, visit);
    } else {
      GroupScheduler<Sizes>::for_each_job(params, visit);
    }
  }
};

}  // namespace tj::gemm
