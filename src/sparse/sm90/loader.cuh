#pragma once

#include "gemm/sm90/loaders.cuh"
#include "sparse/sm90/geometry.cuh"

namespace tj::sparse {

/// A's lines come by TMA, and the tile's slabs are copied as they lie. Blocks that need the same of
/// either each multicast a part.
template <class Sizes>
class Loader {
 public:
  // A cluster's last blocks may lie past the last slab, and their sums are never stored.
  __device__ Loader(const SparseParams& params, const gemm::LoadJob& job)
      : a_(gemm::lines_of_a<Sizes>(params, job)), block_stride_(params.block_stride) {
    const gemm::ClusterPlace place(params.cluster);
    const bool shares = !Sizes::kFewRows && params.cluster.m > 1;
    bytes_ = Sizes::kSlabs * Sizes::kSlabBytes / (shares ? 2 : 1);
    part_ = shares ? place.m * bytes_ : 0;
    sharers_ = shares ? 0b11 << 2 * place.n : 0;
    const int slab = min(job.column / kSlabOutputs, params.last_slab);
    slabs_ = params.weights + std::int64_t{slab} * Sizes::kSlabBytes + part_;
  }

  __device__ static void prefetch_maps(const SparseParams& params) {
    ptx::prefetch_tensor_map(params.a);
  }

  __device__ void load_a(std::byte* stage, int block, ptx::Barrier& filled) const {
    a_.load(stage, block, filled);
  }

  __device__ void load_b(std::byte* stage, int block, ptx::Barrier& filled) const {
    const std::byte* slabs = slabs_ + block * block_stride_;
    if (sharers_ == 0) return ptx::load_bytes(stage, slabs, bytes_, filled);
    ptx::load_bytes(stage + part_, slabs, bytes_, filled, sharers_);
  }

 private:
  gemm::LineLoader<Sizes, Sizes::kM> a_;
  std::int64_t block_stride_;
  const std::byte* slabs_;
  std::uint32_t bytes_;
  std::uint32_t part_;
  std::uint16_t sharers_;
};

}  // namespace tj::sparse
