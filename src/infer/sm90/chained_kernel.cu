// An INT8 network's hidden layers in one launch, for large batches. Pairs of blocks take jobs from
// one list, in the order of chain_plan.hpp, and counters say when a band has passed a layer.
//
// A scheduler fetches the pair's jobs and waits for their inputs, a producer fills the ring, two
// warpgroups multiply, and a storer sends their results to L2. So only the first and the last ever
// wait for another SM.

#include <cuda/atomic>

#include "gpu/ptx/control.cuh"
#include "infer/sm90/chain_consumer.cuh"

namespace tj::mlp {
namespace {

using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

__device__ void await(const ChainParams& params, Milestone milestone) {
  if (milestone.count == 0) return;
  const Counter counter(params.counters[milestone.counter]);
  while (counter.load(cuda::memory_order_acquire) < milestone.count) {
  }
}

template <class Byte>
__device__ Byte* line_at(Byte* first, int line) {
  return first + std::int64_t{line} * plan::kBlockBytes;
}

template <class Block>
__device__ void schedule(const ChainParams& params, Block& block) {
  constexpr int kQuads = sizeof(ChainJob) / sizeof(uint4);
#pragma unroll 1
  for (std::uint32_t number = 0;; ++number) {
    block.wanted.wait(~number % 2);
    const ChainJob* listed = params.jobs + atomicAdd(params.counters, 1);
    uint4 quads[kQuads];
#pragma unroll
    for (int i = 0; i < kQuads; ++i) quads[i] = __ldg(reinterpret_cast<const uint4*>(listed) + i);
    const auto& job = reinterpret_cast<const ChainJob&>(quads);
    if (job.steps > 0) ptx::prefetch_to_l2(listed + gridDim.x / kPairBlocks);
    await(params, job.source_written);
    auto* place = reinterpret_cast<uint4*>(block.jobs + number % Block::kJobs);
#pragma unroll
    for (int i = 0; i < kPairBlocks * kQuads; ++i) {
      block.posted[number % Block::kJobs].deliver_in_block(i / kQuads, place + i % kQuads,
                                                           &quads[i % kQuads].x);
    }
    if (job.steps == 0) return;
  }
}

// Each block of the pair multicasts half of the band.
template <class Block>
__device__ void produce(const ChainParams& params, Block& block) {
  constexpr int kWeightBytes = sizeof(Block::Stage::weights);
  constexpr int kHalfRows = kBandRows / kPairBlocks;
  constexpr std::uint16_t kBoth = 0b11;
  // A job that is taken early keeps those behind it waiting, and one taken late empties the ring.
  constexpr int kBlocksOfNotice = Block::kSparse ? 4 : 3;
  const int rank = rank_in_pair();
  gemm::RingCursor<Block::kStages> cursor;
  block.posted[0].arrive_expecting(sizeof(ChainJob));
  block.for_each_job([&](const ChainJob& job, std::uint32_t number) {
    block.posted[(number + 1) % Block::kJobs].arrive_expecting(sizeof(ChainJob));
    ptx::fence_global_for_tma();
    const int blocks = ceil_div(job.steps, gemm::kStepsPerBlock);
#pragma unroll 1
    for (int k = 0; k < blocks; ++k, cursor.advance()) {
      auto& [activations, weights] = block.stages[cursor.stage];
      std::byte* half = line_at(activations, rank * kHalfRows);
      ptx::Barrier& filled = block.filled[cursor.stage];
      block.emptied[cursor.stage].wait(cursor.parity ^ 1);
      filled.arrive_expecting(sizeof(typename Block::Stage));
      if (job.source < 0) {
        ptx::load_box(half, params.inputs, k * plan::kBlockBytes, job.first_row + rank * kHalfRows,
                      0, filled, kBoth);
      } else {
        ptx::load_bytes(half,
                        line_at(params.activations, job.source + k * kBandRows + rank * kHalfRows),
                        kBandBytes / kPairBlocks, filled, kBoth);
      }
      ptx::load_bytes(
          weights,
          line_at(params.weights, job.weights + k * job.weights_stride) + rank * kWeightBytes,
          kWeightBytes, filled);
      if (rank == 0 && k == max(blocks - kBlocksOfNotice, 0)) block.wanted.arrive();
    }
  });
}

template <class Block>
__device__ void store(const ChainParams& params, Block& block) {
  constexpr int kBytes = sizeof(block.results);
  block.for_each_job([&](const ChainJob& job, std::uint32_t number) {
    const Counter counter(params.counters[job.counter]);
    await(params, job.destination_read);
    block.staged.wait(number % 2);
    if (job.destination >= 0) {
      ptx::fence_global_for_tma();
      ptx::store_bytes(line_at(params.activations, job.destination) + rank_in_pair() * kBytes,
                       block.results, kBytes);
    } else {
      const int first = job.first_output + rank_in_pair() * kBlockOutputs;
      for (int i = 0; i < kChainConsumers; ++i) {
        ptx::store_box(params.outputs, first + i * plan::kBlockBytes, job.first_row, 0,
                       block.results[i], true);
      }
    }
    ptx::await_box_reads<0>();
    block.drained.arrive();
    ptx::await_stores();
    ptx::fence_global_for_tma();
    counter.fetch_add(1, cuda::memory_order_release);
  });
}

template <class Block>
__global__ void __launch_bounds__(kChainThreads, 1)
    chained_forward(const __grid_constant__ ChainParams params) {
  extern __shared__ __align__(1024) std::byte shared_bytes[];  // swizzling repeats every 1 KB
  auto& block = *reinterpret_cast<Block*>(shared_bytes);
  if (threadIdx.x < Block::kJobs) block.posted[threadIdx.x].init(1);
  if (threadIdx.x < Block::kStages) {
    block.filled[threadIdx.x].init(1);
    block.emptied[threadIdx.x].init(kPairBlocks * kChainConsumerWarps);
  }
  if (threadIdx.x == 0) {
    block.wanted.init(1);
    block.staged.init(kChainConsumerWarps);
    block.drained.init(1);
  }
  ptx::publish_barriers(true);

  if (const int helper = gemm::warp() - kChainConsumerWarps; helper >= 0) {
    ptx::shrink_warpgroup_registers<40>();
    if (helper == 0 && ptx::elect_one()) produce(params, block);
    if (helper == 1 && ptx::elect_one()) store(params, block);
    if (helper == 2 && rank_in_pair() == 0 && ptx::elect_one()) schedule(params, block);
  } else {
    ptx::grow_warpgroup_registers<232>();
    ChainConsumer consumer(params, block);
    block.for_each_job(
        [&](const ChainJob& job, std::uint32_t number) { consumer.run(job, number); });
  }
  // The other block may still arrive at this one's barriers.
  __syncwarp();
  ptx::meet_cluster();
}

template <class Block>
gpu::Kernel kernel_of() {
  static_assert(sizeof(Block) <= 227 * 1024);
  return gpu::Kernel::of(chained_forward<Block>, kChainThreads, sizeof(Block));
}

}  // namespace

gpu::Kernel chained_kernel(bool sparse) {
  return sparse ? kernel_of<ChainBlock<true>>() : kernel_of<ChainBlock<false>>();
}

}  // namespace tj::mlp
