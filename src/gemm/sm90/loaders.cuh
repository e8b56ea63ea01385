#pragma once

// A loader is made for each job. Its load_a and load_b start the copies of one block of K.

#include "gemm/sm90/schedulers.cuh"
#include "gpu/ptx/tma.cuh"

namespace tj::gemm {

/// One operand's lines, by TMA. Blocks that need the same lines each multicast a part.
template <class Sizes, int kLines>
struct LineLoader {
  const CUtensorMap* map;
  int matrix;
  int line;
  bool transposed;
  int first_row;          ///< of this block's part: a line or, transposed, an element of K
  std::uint16_t sharers;  ///< a bit per block, or 0 when this block is alone

  __device__ void load(std::byte* stage, int span, ptx::Barrier& filled) const {
    constexpr int kSpanElements = plan::kBlockBytes / Sizes::kElementBytes;
    if (Sizes::kTransposes && transposed) {
#pragma unroll
      for (int panel = 0; panel < kLines; panel += kPanelLines) {
        ptx::load_box(stage + (panel + first_row) * plan::kBlockBytes, *map, line + panel,
                      span * kSpanElements + first_row, matrix, filled, sharers);
      }
    } else {
      ptx::load_box(stage + first_row * plan::kBlockBytes, *map, span * kSpanElements,
                    line + first_row, matrix, filled, sharers);
    }
  }
};

template <class Sizes>
__device__ LineLoader<Sizes, Sizes::kM> lines_of_a(const WgmmaParams& params, const LoadJob& job) {
  const plan::Cluster& cluster = params.cluster;
  const ClusterPlace place(cluster);
  const bool shares = Sizes::kMulticasts && cluster.n > 1;
  const int pair = 1 | 1 << cluster.m;
  const int row = cluster.n == 4 ? pair | pair << 2 * cluster.m : pair;
  return {.map = !Sizes::kSwapped && job.a_matrix < 0 ? &params.whole_a : &params.a,
          .matrix = job.a_matrix,
          .line = job.row,
          .transposed = !Sizes::kSwapped && params.a_transposed,
          .first_row = Sizes::kMulticasts ? place.n * params.a_box_rows : 0,
          .sharers = static_cast<std::uint16_t>(shares ? row << place.m : 0)};
}

template <class Sizes>
__device__ LineLoader<Sizes, Sizes::kN> lines_of_b(const WgmmaParams& params, const LoadJob& job) {
  const ClusterPlace place(params.cluster);
  const bool shares = !Sizes::kSwapped && params.cluster.m > 1;
  const int column = (1 << params.cluster.m) - 1;
  return {.map = &params.b,
          .matrix = job.a_matrix < 0 ? -1 : job.matrix.b & params.b_matrix_mask,
          .line = job.column,
          .transposed = params.b_transposed,
          .first_row = Sizes::kSwapped ? 0 : place.m * params.b_box_rows,
          .sharers = static_cast<std::uint16_t>(shares ? column << params.cluster.m * place.n : 0)};
}

/// Both operands are matrices.
template <class Sizes>
class MatrixLoader {
 public:
  __device__ MatrixLoader(const WgmmaParams& params, const LoadJob& job)
      : a_(lines_of_a<Sizes>(params, job)), b_(lines_of_b<Sizes>(params, job)) {}

  __device__ static void prefetch_maps(const WgmmaParams& params) {
    ptx::prefetch_tensor_map(params.a);
    ptx::prefetch_tensor_map(params.b);
  }

  __device__ void load_a(std::byte* stage, int block, ptx::Barrier& filled) const {
    a_.load(stage, block, filled);
  }

  __device__ void load_b(std::byte* stage, int block, ptx::Barrier& filled) const {
    b_.load(stage, block, filled);
  }

 private:
  LineLoader<Sizes, Sizes::kM> a_;
  LineLoader<Sizes, Sizes::kN> b_;
};

/// B is shuffled weights, whose slabs are copied as they lie.
template <class Sizes>
class SlabLoader {
 public:
  // The second block of a cluster may lie past the last run, and its sums are never stored.
  __device__ SlabLoader(const WgmmaParams& params, const LoadJob& job)
      : a_(lines_of_a<Sizes>(params, job)),
        run_(params.slabs.data +
             min(job.column / Sizes::kN, params.slabs.runs - 1) * params.slabs.stride),
        slab_bytes_(params.slabs.bytes) {}

  __device__ static void prefetch_maps(const WgmmaParams& params) {
    ptx::prefetch_tensor_map(params.a);
  }

  __device__ void load_a(std::byte* stage, int block, ptx::Barrier& filled) const {
    a_.load(stage, 2 * block, filled);
    a_.load(stage + Sizes::kM * plan::kBlockBytes, 2 * block + 1, filled);
  }

  __device__ void load_b(std::byte* stage, int block, ptx::Barrier& filled) const {
    ptx::load_bytes(stage, run_ + std::int64_t{block} * slab_bytes_, slab_bytes_, filled);
  }

 private:
  LineLoader<Sizes, Sizes::kM> a_;
  const std::byte* run_;
  int slab_bytes_;
};

}  // namespace tj::gemm
