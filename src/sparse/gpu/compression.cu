#include "gemm/gpu/grid_stride.cuh"
#include "gemm/gpu/launcher.hpp"
#include "gpu/check.hpp"
#include "gpu/stream.hpp"
#include "sparse/compression.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::sparse {
namespace {

using gemm::for_each_job;
using gemm::launch_in_order;

struct PruneParams {
  DenseRows from;
  DenseRows to;
};

struct SearchParams {
  DenseRows rows;
  unsigned long long* first_crowded;
};

__global__ void prune_groups(const __grid_constant__ PruneParams params) {
  for_each_job<1>(params.from.groups(),
                  [&](std::int64_t group) { params.from.prune(group, params.to); });
}

__global__ void find_crowded(const __grid_constant__ SearchParams params) {
  bool found = false;  // a thread's later groups cannot be the first
  for_each_job<1>(params.rows.groups(), [&](std::int64_t group) {
    if (found || !params.rows.is_crowded(group)) return;
    atomicMin(params.first_crowded, static_cast<unsigned long long>(group));
    found = true;
  });
}

__global__ void write_scales(const __grid_constant__ Compression job) {
  const int lane = threadIdx.x % 32;
  for_each_job<32>(job.scales(), [&](std::int64_t output) {
    const std::uint32_t largest = __reduce_max_sync(~0U, job.largest(output, lane, 32));
    if (lane == 0) job.write_scale(output, largest);
  });
}

__global__ void write_runs(const __grid_constant__ Compression job) {
  for_each_job<1>(job.runs(), [&](std::int64_t run) { job.write_run(run); });
}

__global__ void read_runs(const __grid_constant__ Compression job) {
  for_each_job<1>(job.runs(), [&](std::int64_t run) { job.read_run(run); });
}

// The answer passes through `scratch`, which is 8 bytes of device memory.
void require_sparse(const DenseRows& rows, void* scratch, Stream stream) {
  if (rows.groups() == 0) return;
  if (gpu::is_capturing(stream)) {
    throw Error(
        ErrorKind::bad_input,
        "weights cannot be checked while a CUDA graph is captured; ask for them to be pruned");
  }
  constexpr const char* kDoing = "checking that weights are 2:4";
  std::int64_t first = 0;
  gpu::check(cudaMemsetAsync(scratch, 0xff, sizeof first, stream), kDoing);
  launch_in_order(find_crowded, rows.groups(), {rows, static_cast<unsigned long long*>(scratch)},
                  stream);
  gpu::check(cudaMemcpyAsync(&first, scratch, sizeof first, cudaMemcpyDeviceToHost, stream),
             kDoing);
  gpu::check(cudaStreamSynchronize(stream), kDoing);
  if (first >= 0) rows.refuse_crowded(first);
}

}  // namespace
}  // namespace tj::sparse

void tj::prune(const UnpackedMatrix& values, void* pruned, Stream stream) {
  using namespace sparse;
  const PruneParams params{DenseRows(values), pruned_rows(values, pruned)};
  launch_in_order(prune_groups, params.from.groups(), params, stream);
  gemm::seal_weights(stream);
}

void tj::compress_weights(const WeightsFormat& format, const UnpackedMatrix& values,
                          Pruning pruning, void* compressed, Stream stream) {
  using namespace sparse;
  const Compression job(format, values, compressed);
  if (pruning == Pruning::refused) require_sparse(job.values(), compressed, stream);
  launch_in_order(write_scales, job.scales() * 32, job, stream);
  launch_in_order(write_runs, job.runs(), job, stream);
  gemm::seal_weights(stream);
}

void tj::decompress(const WeightsFormat& format, const void* compressed, float* values,
                    Stream stream) {
  const sparse::Compression job(format, compressed, values);
  gemm::launch_in_order(sparse::read_runs, job.runs(), job, stream);
}
