#pragma once

// What the kernels share: their sizes, the order of tiles, the loading of filters and the writer.

#include "conv/gpu/kernels.hpp"
#include "gemm/sm90/schedulers.cuh"
#include "gemm/sm90/tile_writer.cuh"
#include "gpu/ptx/im2col.cuh"

namespace tj::conv {

/// A tile of the GEMM's with as many rows, and so as many consumers, or else with its most.
constexpr int tile_row_with(int rows) {
  int row = 0;
  while (plan::kWgmmaTiles.at(row).tile.m != std::min(rows, 192)) ++row;
  return row;
}

/// The sizes of one kernel: a format on a row of kVariants.
template <Format kFormat, int kRow,
          class Base = gemm::Geometry<math_row(kFormat), tile_row_with(kVariants[kRow].tile.m)>>
struct ConvGeometry : Base {
  static constexpr Variant kVariant = kVariants[kRow];
  static constexpr bool kPatches = kVariant.kernel != ConvKernel::im2col;
  static constexpr plan::Tile kTile = kVariant.tile;
  static constexpr int kM = kTile.m;
  static constexpr int kN = kTile.n;
  static constexpr int kStages = kVariant.stages;
  static constexpr int kStageBytesOfA = kPatches ? 0 : kM * plan::kBlockBytes;
  static constexpr int kStageBytesOfB = kN * plan::kBlockBytes;
  static constexpr bool kTransposes = false;
  static constexpr int kBlockElements = plan::kBlockBytes / Base::kElementBytes;

  // A narrow tile's warps spend their time on their own instructions, so it has room for a fourth
  // consumer, and a use for it.
  static constexpr int kConsumers = kM / gemm::kWarpgroupRows;
  static constexpr int kConsumerWarps = kConsumers * 4;
  static constexpr int kThreads = (kConsumers + 1) * gemm::kWarpgroupThreads;
  static constexpr int kConsumerRegisters = kConsumers == 4 ? 112 : Base::kConsumerRegisters;

  static constexpr int kWidth = kN;
  static constexpr int kSums = kN / 2;
  /// Several instructions span a tile that is too wide for one, or for a second set of sums.
  static constexpr int kPassWidth = kN / (kN > 256 ? 2 : 1) / (Base::kPromotes && kN > 128 ? 2 : 1);

  static constexpr int kSpareRegisters = kConsumerRegisters - Base::kWorkingRegisters - kSums -
                                         (Base::kPromotes ? kPassWidth / 2 : 0) -
                                         (kPatches ? 24 : 0);
  static constexpr int kHeldChunks = std::clamp(kSpareRegisters, 0, kSums / 2) / gemm::kChunkWords;
};

/// What a job's stages bring, besides any pixels.
enum class Cargo : std::uint8_t {
  filters,
  paired_filters,  ///< each block of a pair multicasts half
  nothing,         ///< the filters are still in the stages
  residual         ///< and no pixels
};

struct ConvJob : gemm::LoadJob {
  Cargo cargo;
  int earlier_tiles;  ///< of this block

  /// RowScheduler makes no other kind.
  __device__ static const ConvJob& of(const gemm::LoadJob& job) {
    return static_cast<const ConvJob&>(job);
  }
};

/// Takes tiles row by row. The filters stay in L2, so each pixel comes from HBM once.
template <class Sizes>
struct RowScheduler {
  template <class Visit>
  __device__ __forceinline__ static void for_each_job(const ConvParams& params, Visit visit) {
    const plan::Schedule& schedule = params.schedule;
    int earlier = 0;
    for (int item = gemm::ClusterPlace(params.cluster).index; item < params.end_item;
         item += schedule.clusters, ++earlier) {
      const int row = item / schedule.patches_n;
      gemm::LoadJob job = gemm::job_for<Sizes>(params, {.patch_m = row,
                                                        .patch_n = item - row * schedule.patches_n,
                                                        .blocks = schedule.k_blocks});
      // Narrow tiles wait for the producer. A loop for each cargo halves its instructions.
      if (earlier >= params.filter_loads) {
        visit(ConvJob{job, Cargo::nothing, earlier});
      } else if (Sizes::kVariant.pairs() && params.cluster.m > 1) {
        visit(ConvJob{job, Cargo::paired_filters, earlier});
      } else {
        visit(ConvJob{job, Cargo::filters, earlier});
      }
      if (!Sizes::kPatches && Sizes::kElementBytes == 2 && params.residual_stages > 0) {
        job.blocks = params.residual_stages;
        visit(ConvJob{job, Cargo::residual, earlier});
      }
    }
  }
};

template <class Sizes>
class FilterLoader {
 public:
  __device__ FilterLoader(const ConvParams& params, const ConvJob& job)
      : map_(params.b),
        cargo_(job.cargo),
        first_(cargo_ == Cargo::paired_filters ? blockIdx.x % 2 * (Sizes::kN / 2) : 0),
        line_(job.column + first_) {}

  __device__ static void prefetch_map(const ConvParams& params) {
    ptx::prefetch_tensor_map(params.b);
  }

  __device__ void load(std::byte* stage, int channel, int tap, ptx::Barrier& filled) const {
    if (cargo_ == Cargo::nothing) return ptx::forgo(filled, Sizes::kStageBytesOfB);
    ptx::load_box(stage + first_ * plan::kBlockBytes, map_, channel, line_, tap, filled,
                  cargo_ == Cargo::paired_filters ? 0b11 : 0);
  }

 private:
  const CUtensorMap& map_;
  Cargo cargo_;
  int first_;
  int line_;
};

/// No warpgroup sits a tile out, since it would lose count of the slots or the residual's stages.
template <class Sizes>
struct ConvWriter : gemm::TileWriter<Sizes> {
  using gemm::TileWriter<Sizes>::TileWriter;

  __device__ bool begin(const gemm::TileJob& /*job*/) const { return true; }
};

/// Adds two 16-bit elements of a residual to their sums.
template <Format kFormat>
__device__ __forceinline__ void add_pair(std::uint32_t* sums, std::uint32_t pair) {
  const float2 terms = kFormat == Format::fp16
                           ? __half22float2(reinterpret_cast<const __half2&>(pair))
                           : float2{gemm::as_float(pair << 16), gemm::as_float(pair & 0xffff0000)};
  sums[0] = gemm::as_bits(gemm::as_float(sums[0]) + terms.x);
  sums[1] = gemm::as_bits(gemm::as_float(sums[1]) + terms.y);
}

}  // namespace tj::conv
