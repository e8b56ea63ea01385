#pragma once

#include "gpu/ptx/convert.cuh"
#include "gpu/ptx/tma.cuh"
#include "infer/sm90/chain_block.cuh"
#include "sparse/sm90/multiplier.cuh"

namespace tj::mlp {

/// A warp that multiplies its slabs of weights by a band, and adds the bias, scales and rectifies.
/// Activations are wgmma's second operand, where their zeros save the most, and so a thread has
/// only two outputs of each slab.
///
/// Lane l has sums[slab][4g + 2h + i] for row 8g + 2(l%4) + i and the warp's output 2(l/4) + h.
template <class Block>
class ChainConsumer {
 public:
  __device__ ChainConsumer(const ChainParams& params, Block& block)
      : params_(params),
        block_(block),
        slabs_(block.stages[0].weights + gemm::warpgroup() * kSlabs * Block::kSlabBytes) {}

  __device__ __forceinline__ void run(const ChainJob& job, std::uint32_t number) {
    const Channel* own = params_.channels + job.first_channel + rank_in_pair() * kBlockOutputs +
                         gemm::warpgroup() * plan::kBlockBytes + own_byte() + gemm::lane() / 4 * 2;
    Channel channels[kSlabs][2];
#pragma unroll
    for (int i = 0; i < 2 * kSlabs; ++i) {
      channels[i / 2][i % 2] = own[i / 2 * sparse::kSlabOutputs + i % 2];
    }
    Sums sums;
    multiply(sums, __shfl_sync(~0U, job.steps, 0));

    // The tensor cores wait for this, so each way takes the fewest instructions that it can.
    block_.drained.wait(~number % 2);
    if (job.scaled) {
      stage(sums, channels,
            [](std::uint32_t low, std::uint32_t high, const auto& two, std::uint32_t above) {
              const auto result = [](std::uint32_t sum, const Channel& channel) {
                return fmaxf(
                    static_cast<float>(static_cast<int>(sum + channel.bias)) * channel.scale, 0);
              };
              return ptx::round_to_int8(result(low, two[0]), result(high, two[1]), above);
            });
    } else {
      stage(sums, channels, [](int low, int high, const auto& two, std::uint32_t above) {
        return ptx::pack_int8(__viaddmax_s32(low, two[0].bias, 0),
                              __viaddmax_s32(high, two[1].bias, 0), above);
      });
    }
    ptx::fence_shared_for_tma();
    __syncwarp();
    if (gemm::lane() == 0) block_.staged.arrive();
  }

 private:
  static constexpr int kSlabs = kBlockOutputs / sparse::kSlabOutputs / kChainConsumers;
  static_assert(kSlabs * sparse::kSlabOutputs == plan::kBlockBytes);
  static constexpr int kSums = kBandRows / 2;
  /// Of 32 bytes, in one instruction.
  static constexpr int kSteps = Block::kSparse ? 2 : 1;
  using Sums = std::uint32_t[kSlabs][kSums];

  /// The warp's first output of a slab.
  __device__ static int own_byte() { return gemm::warp() % 4 * 16; }

  __device__ std::uint32_t offset() const {
    return cursor_.stage * std::uint32_t{sizeof(typename Block::Stage)};
  }

  __device__ void give_back(std::uint32_t stage) const {
    if (gemm::lane() < kPairBlocks) block_.emptied[stage].arrive_in_block(gemm::lane());
  }

  // Starts `kCount` instructions on each slab of the current stage, as one batch.
  template <int kCount>
  __device__ __forceinline__ void start(Sums& sums, int first, bool accumulate) const {
    const auto band = ptx::MatrixDescriptor::at(block_.stages[0].activations) + offset();
    std::uint32_t places[kSlabs][kCount];
    if constexpr (Block::kSparse) {
      const std::byte* own = slabs_ + offset() + sparse::kSlabValueBytes +
                             threadIdx.x % gemm::kWarpgroupThreads * 8 + first * 4;
#pragma unroll
      for (int slab = 0; slab < kSlabs; ++slab) {
        memcpy(places[slab], __builtin_assume_aligned(own + slab * Block::kSlabBytes, 4 * kCount),
               4 * kCount);
        ptx::settle(places[slab]);
      }
    }
    ptx::wgmma_begin();
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const int along = (first + i) * kSteps * gemm::kStepBytes;
        const std::uint32_t weights = offset() + slab * Block::kSlabBytes;
        if constexpr (Block::kSparse) {
          using Values = ptx::CoreDescriptor<sparse::kCoreBytes, sparse::kCoreRowBytes>;
          ptx::sparse_wgmma<sparse::OperandType<Format::int8>, 0>(
              sums[slab], Values::at(slabs_) + weights + (first + i) * 2 * sparse::kCoreBytes,
              band + along, places[slab][i], accumulate || i > 0);
        } else {
          ptx::wgmma<gemm::OperandType<Format::int8>>(
              sums[slab], ptx::MatrixDescriptor::at(slabs_) + weights + along, band + along,
              accumulate || i > 0);
        }
      }
    }
    ptx::wgmma_commit();
  }

  // A dense batch stays in flight. A sparse one holds the registers of its places, and is awaited.
  __device__ __forceinline__ void multiply(Sums& sums, int steps) {
    constexpr int kInBlock = gemm::kStepsPerBlock / kSteps;
    const int instructions = ceil_div(steps, kSteps);
    const int blocks = instructions / kInBlock;
    std::uint32_t previous = 0;
#pragma unroll 1
    for (int block = 0; block < blocks; ++block, cursor_.advance()) {
      block_.filled[cursor_.stage].wait(cursor_.parity);
      start<kInBlock>(sums, 0, block > 0);
      if constexpr (Block::kSparse) {
        ptx::wgmma_wait<0>();
        give_back(cursor_.stage);
      } else {
        ptx::wgmma_wait<1>();
        if (block > 0) give_back(previous);
        previous = cursor_.stage;
      }
    }
    const int rest = instructions % kInBlock;
    if (rest > 0) block_.filled[cursor_.stage].wait(cursor_.parity);
#pragma unroll 1
    for (int i = 0; i < rest; ++i) start<1>(sums, i, blocks + i > 0);
    ptx::wgmma_wait<0>();
#pragma unroll
    for (auto& of_slab : sums) ptx::settle(of_slab);
    if (!Block::kSparse && blocks > 0) give_back(previous);
    if (rest > 0) {
      give_back(cursor_.stage);
      cursor_.advance();
    }
  }

  // Two outputs of a row pass for one 16-bit element, which stmatrix can transpose.
  template <class Pack>
  __device__ __forceinline__ void stage(const Sums& sums, const Channel (&channels)[kSlabs][2],
                                        Pack pack) const {
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      std::byte* row = block_.results[gemm::warpgroup()] +
                       ptx::swizzled(gemm::lane(), slab * sparse::kSlabOutputs + own_byte());
#pragma unroll
      for (int first = 0; first < kSums; first += 16, row += 32 * plan::kBlockBytes) {
        std::uint32_t words[4];
#pragma unroll
        for (int g = 0; g < 4; ++g) {
          const std::uint32_t* quad = sums[slab] + first + 4 * g;
          words[g] =
              pack(quad[0], quad[2], channels[slab], pack(quad[1], quad[3], channels[slab], 0));
        }
        ptx::store_matrices_transposed(row, words);
      }
    }
  }

  const ChainParams& params_;
  Block& block_;
  const std::byte* slabs_;  ///< the warpgroup's, in the first stage
  gemm::RingCursor<Block::kStages> cursor_;
};

}  // namespace tj::mlp
