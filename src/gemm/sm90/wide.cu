// Large products on the tiles of plan/wide_tiles.hpp.

#include "gemm/sm90/kernel.cuh"
#include "gemm/sm90/transposing_writer.cuh"
#include "gemm/sm90/variants.hpp"

namespace tj::gemm {
namespace {

template <int kMathRow>
struct WideGeometry : Geometry<kMathRow, plan::tile_row({256, 128, true})> {
  static constexpr int kM = plan::wide_tile(plan::kMaths[kMathRow])->m;
  static constexpr int kN = plan::kWideColumns;
  static constexpr int kOwnSlabs = 2;
  static constexpr int kSums = kM / 2 * kOwnSlabs;
  static constexpr bool kTransposes = false;
  static constexpr int kProducerRegisters = 24;
  static constexpr int kConsumerRegisters = 240;

  static constexpr int kStages = plan::kWideStages;
  static constexpr int kStageBytesOfA = kM * plan::kBlockBytes;
  static constexpr int kStageBytesOfB = kN * plan::kBlockBytes;
  /// The writer's slots follow the ring, and have all that is left.
  static constexpr int kRingBytes = kStages * (kStageBytesOfA + kStageBytesOfB) + 1024;
  static constexpr int kSlots = (227 * 1024 - kRingBytes) / 2 / plan::slot_bytes(kM);
  static constexpr int kSharedBytes = kRingBytes + 2 * kSlots * plan::slot_bytes(kM);
};

/// A thread's sums are for lines of B that lie 8 apart in the stage. B's map puts neighbours there,
/// so that the writer can store them in pairs.
template <class Sizes>
class InterleavingLoader {
 public:
  __device__ InterleavingLoader(const WgmmaParams& params, const LoadJob& job)
      : a_(lines_of_a<Sizes>(params, job)),
        b_(params.b),
        first_run_(job.column / plan::kInterleavedLines) {}

  __device__ static void prefetch_maps(const WgmmaParams& params) {
    MatrixLoader<Sizes>::prefetch_maps(params);
  }

  __device__ void load_a(std::byte* stage, int block, ptx::Barrier& filled) const {
    a_.load(stage, block, filled);
  }

  __device__ void load_b(std::byte* stage, int block, ptx::Barrier& filled) const {
    ptx::load_interleaved_box(stage, b_, block * (plan::kBlockBytes / Sizes::kElementBytes),
                              first_run_, filled);
  }

 private:
  LineLoader<Sizes, Sizes::kM> a_;
  const CUtensorMap& b_;
  int first_run_;
};

template <class Sizes>
class WideMultiplier {
 public:
  __device__ WideMultiplier(const WgmmaParams& /*params*/, RingReader<Sizes>& reader,
                            TransposingWriter<Sizes>& /*writer*/)
      : reader_(reader),
        slabs_(ptx::MatrixDescriptor::at(reader.ring.stages[0].b) +
               warpgroup() * Sizes::kOwnSlabs * kSlabBytes),
        rows_(ptx::MatrixDescriptor::at(reader.ring.stages[0].a)) {}

  // One block is always in flight: a stage is given back once the one after it has been issued.
  __device__ __forceinline__ void multiply(std::uint32_t (&sums)[Sizes::kSums],
                                           const TileJob& job) {
    std::uint32_t previous = 0;
#pragma unroll 1
    for (int block = 0; block < job.blocks; ++block, reader_.advance()) {
      reader_.await();
      start(reinterpret_cast<SlabSums*>(sums), block > 0);
      ptx::wgmma_wait<1>();
      if (block > 0) reader_.give_back(previous);
      previous = reader_.stage;
    }
    ptx::wgmma_finish(sums);
    reader_.give_back(previous);
  }

 private:
  static constexpr int kSlabBytes = kWarpgroupRows * plan::kBlockBytes;
  using SlabSums = std::uint32_t[Sizes::kM / 2];

  __device__ __forceinline__ void start(SlabSums* sums, bool accumulate) const {
    ptx::wgmma_begin();
#pragma unroll
    for (int slab = 0; slab < Sizes::kOwnSlabs; ++slab) {
#pragma unroll
      for (int step = 0; step < kStepsPerBlock; ++step) {
        ptx::wgmma<OperandType<Sizes::kA>>(
            sums[slab], slabs_ + reader_.offset() + (slab * kSlabBytes + step * kStepBytes),
            rows_ + reader_.offset() + step * kStepBytes, accumulate || step > 0);
      }
    }
    ptx::wgmma_commit();
  }

  RingReader<Sizes>& reader_;
  ptx::MatrixDescriptor slabs_;
  ptx::MatrixDescriptor rows_;
};

template <int kMathRow>
struct WideConfig {
  using Params = WgmmaParams;
  using Sizes = WideGeometry<kMathRow>;
  using Scheduler = PatchScheduler<Sizes>;
  using Loader = InterleavingLoader<Sizes>;
  using Writer = TransposingWriter<Sizes>;
  using Multiplier = WideMultiplier<Sizes>;
};

// Instantiates every row of plan::kMaths that has a wide tile, from `kMathRow` on.
template <int kMathRow = 0>
gpu::Kernel find_wide_kernel(const plan::Math& math) {
  if constexpr (kMathRow == plan::kMaths.size()) {
    return {};
  } else {
    if constexpr (plan::wide_tile(plan::kMaths[kMathRow]).has_value()) {
      using Sizes = WideGeometry<kMathRow>;
      static_assert(sizeof(Ring<Sizes>) <= Sizes::kRingBytes);
      if (math == plan::kMaths[kMathRow]) {
        return gpu::Kernel::of(wgmma_gemm<WideConfig<kMathRow>>, Sizes::kThreads,
                               Sizes::kSharedBytes);
      }
    }
    return find_wide_kernel<kMathRow + 1>(math);
  }
}

}  // namespace

gpu::Kernel wide_kernel(const plan::Math& math) { return find_wide_kernel(math); }

}  // namespace tj::gemm
