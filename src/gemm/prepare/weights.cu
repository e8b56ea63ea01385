// These kernels never let the next one start early, since that one may fetch weights at once.

#include "gemm/gpu/launcher.hpp"
#include "gemm/reference/weight_job.hpp"
#include "gpu/launch.hpp"

namespace tj::gemm {
namespace {

template <int kTeam, class Step>
__device__ void share_among_teams(std::int64_t steps, Step step) {
  const std::int64_t teams = std::int64_t{gridDim.x} * kHelperThreads / kTeam;
  for (std::int64_t i = (std::int64_t{blockIdx.x} * kHelperThreads + threadIdx.x) / kTeam;
       i < steps; i += teams) {
    step(i);
  }
}

__global__ void write_weight_scales(const __grid_constant__ WeightJob job) {
  const int lane = threadIdx.x % 32;
  share_among_teams<32>(job.units(), [&](std::int64_t unit) {
    const WeightJob::Extent part = job.extent(unit, lane, 32);
    const WeightJob::Extent whole{__reduce_max_sync(~0U, part.above),
                                  __reduce_max_sync(~0U, part.below)};
    if (lane == 0) static_cast<void>(job.write_scale(unit, whole));
  });
}

__global__ void write_weight_codes(const __grid_constant__ WeightJob job) {
  share_among_teams<1>(job.shares(), [&](std::int64_t share) { job.write_codes(share); });
}

__global__ void read_weight_values(const __grid_constant__ WeightJob job) {
  share_among_teams<1>(job.shares(), [&](std::int64_t share) { job.read_values(share); });
}

__global__ void do_nothing(int /*nothing*/) {}

void prepare_on_gpu(const WeightJob& job, Stream stream) {
  launch_in_order(write_weight_scales, job.units() * 32, job, stream);
  launch_in_order(write_weight_codes, job.shares(), job, stream);
  seal_weights(stream);
}

}  // namespace

void seal_weights(Stream stream) { launch_in_order(do_nothing, 1, 0, stream); }

}  // namespace tj::gemm

void tj::prepare_weights(const WeightsFormat& format, const UnpackedMatrix& values, void* prepared,
                         Stream stream) {
  gemm::prepare_on_gpu({format, values, prepared}, stream);
}

void tj::prepare_weights(const WeightsFormat& format, const QuantisedWeights& weights,
                         void* prepared, Stream stream) {
  gemm::prepare_on_gpu({format, weights, prepared}, stream);
}

void tj::dequantize(const WeightsFormat& format, const void* prepared, float* values,
                    Stream stream) {
  const gemm::WeightJob job(format, prepared, values);
  gemm::launch_in_order(gemm::read_weight_values, job.shares(), job, stream);
}
