// fp32-split with both its routes. The producer reads the census, and a job without blocks of
// corrections tells the consumers that its stages hold halves.

#include "gemm/plan/halves_route.hpp"
#include "gemm/sm90/kernel.cuh"
#include "gemm/sm90/variants.hpp"

namespace tj::gemm {
namespace {

template <class Sizes>
struct CensusScheduler {
  template <class Visit>
  __device__ __forceinline__ static void for_each_job(const HalvesParams& params, Visit visit) {
    ptx::await_previous_kernel<false>();
    const bool halved = params.census->allows_halves(params.k);
    const plan::Schedule schedule =
        halved ? halves::schedule_of(params.schedule, params.k) : params.schedule;
    for (int item = params.first_item + ClusterPlace(params.cluster).index; item < params.end_item;
         item += schedule.clusters) {
      LoadJob job = job_for<Sizes>(params, schedule.work(item));
      if (halved) job.correction_blocks = 0;
      visit(job);
    }
  }
};

template <class Sizes, class Writer>
class HalvesMultiplier {
 public:
  using Sums = std::uint32_t[Sizes::kSums];

  __device__ HalvesMultiplier(const WgmmaParams& params, RingReader<Sizes>& reader, Writer& writer)
      : parts_(params, reader, writer), params_(params), reader_(reader), writer_(writer) {}

  __device__ __forceinline__ void multiply(Sums& sums, const TileJob& job) {
    if (job.correction_blocks > 0) return parts_.multiply(sums, job);
    // Where the other route has BF16 corrections, it errs more than a second block's truncation.
    params_.bf16_corrections ? sum_in_fp32<2>(sums, job.blocks) : sum_in_fp32<1>(sums, job.blocks);
    writer_.prepare(job);
  }

 private:
  static_assert(!Writer::kHolds && Sizes::kPassWidth == Sizes::kWidth);

  template <int kBlocksAtOnce>
  __device__ __forceinline__ void sum_in_fp32(Sums& sums, int blocks) {
    const auto rows = ptx::MatrixDescriptor::at(reader_.ring.stages[0].a) +
                      warpgroup() * kWarpgroupRows * plan::kBlockBytes;
    const auto columns = ptx::MatrixDescriptor::at(reader_.ring.stages[0].b);
#pragma unroll
    for (std::uint32_t& sum : sums) sum = 0;
#pragma unroll 1
    for (; blocks > 0; blocks -= kBlocksAtOnce) {
      Sums partial;
      std::uint32_t previous = 0;
#pragma unroll
      for (int block = 0; block < kBlocksAtOnce; ++block, reader_.advance()) {
        reader_.await();
        start_products(partial, rows + reader_.offset(), columns + reader_.offset(), block > 0);
        if (block > 0) {
          ptx::wgmma_wait<1>();
          reader_.give_back(previous);
        }
        previous = reader_.stage;
      }
      ptx::wgmma_finish(partial);
      reader_.give_back(previous);
#pragma unroll
      for (int i = 0; i < Sizes::kSums; ++i) sums[i] = add_sums<false>(sums[i], partial[i]);
    }
  }

  // low·high, high·low and high·high: the smallest first, since the tensor core truncates.
  __device__ __forceinline__ static void start_products(Sums& sums, ptx::MatrixDescriptor a,
                                                        ptx::MatrixDescriptor b, bool accumulate) {
    constexpr int kLow = plan::kBlockBytes / 2;
    ptx::wgmma_begin();
#pragma unroll
    for (int product = 0; product < 3; ++product) {
#pragma unroll
      for (int byte = 0; byte < kLow; byte += kStepBytes) {
        ptx::wgmma<OperandType<Format::fp16>>(sums, a + (byte + (product == 0 ? kLow : 0)),
                                              b + (byte + (product == 1 ? kLow : 0)),
                                              accumulate || product + byte > 0);
      }
    }
    ptx::wgmma_commit();
  }

  MatrixMultiplier<Sizes, Writer> parts_;
  const WgmmaParams& params_;
  RingReader<Sizes>& reader_;
  Writer& writer_;
};

struct HalvesConfig {
  using Params = HalvesParams;
  using Sizes = Geometry<plan::math_row(Format::tf32, plan::Summing::corrected),
                         plan::tile_row(plan::kHalvesTile)>;
  using Scheduler = CensusScheduler<Sizes>;
  using Loader = MatrixLoader<Sizes>;
  using Writer = TileWriter<Sizes>;
  using Multiplier = HalvesMultiplier<Sizes, Writer>;
};

}  // namespace

gpu::Kernel halves_kernel() {
  using Sizes = HalvesConfig::Sizes;
  return gpu::Kernel::of(wgmma_gemm<HalvesConfig>, Sizes::kThreads, sizeof(Ring<Sizes>));
}

}  // namespace tj::gemm
