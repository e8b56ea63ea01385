#pragma once

// A multiplier turns a job's stages into a warpgroup's sums. It starts on a stage that has arrived,
// lets the writer trickle out the previous tile, and calls writer.prepare under its last wgmma.

#include "gemm/gpu/epilogue.cuh"
#include "gemm/gpu/operand_type.cuh"
#include "gemm/sm90/ring.cuh"
#include "gpu/ptx/wgmma.cuh"

namespace tj::gemm {

/// Starts multiplying one stage, as one batch of wgmma.
template <class Type, bool kTransposedA = false, bool kTransposedB = false, int kCount>
__device__ __forceinline__ void start_block(std::uint32_t (&sums)[kCount], ptx::MatrixDescriptor a,
                                            ptx::MatrixDescriptor b, bool accumulate) {
  using Instruction = std::conditional_t<kTransposedA || kTransposedB,
                                         Transposed<Type, kTransposedA, kTransposedB>, Type>;
  // A step moves along each line or, transposed, down 16 rows of K.
  constexpr int kTransposedStep = 16 * plan::kBlockBytes;
  ptx::wgmma_begin();
#pragma unroll
  for (int step = 0; step < kStepsPerBlock; ++step) {
    ptx::wgmma<Instruction>(sums, a + step * (kTransposedA ? kTransposedStep : kStepBytes),
                            b + step * (kTransposedB ? kTransposedStep : kStepBytes),
                            accumulate || step > 0);
  }
  ptx::wgmma_commit();
}

/// Both of wgmma's operands come from shared memory.
template <class Sizes, class Writer>
class MatrixMultiplier {
 public:
  using Sums = std::uint32_t[Sizes::kSums];

  __device__ MatrixMultiplier(const WgmmaParams& params, RingReader<Sizes>& reader, Writer& writer)
      : params_(params),
        reader_(reader),
        writer_(writer),
        upper_row_(warp() * 16 + lane() / 4),
        rows_(descriptor_of(!Sizes::kSwapped) + warpgroup() * kWarpgroupRows * plan::kBlockBytes),
        columns_(descriptor_of(Sizes::kSwapped)) {}

  __device__ __forceinline__ void multiply(Sums& sums, const TileJob& job) {
    const auto prepare = [&] { writer_.prepare(job); };
    if constexpr (Sizes::kPromotes) {
      start_promoted_sums(sums, job.correction_blocks);
      sum_in_fp32(sums, job.blocks - job.correction_blocks);
      prepare();
    } else if constexpr (!Sizes::kTransposes) {
      sum_in_tensor_core<Type>(sums, job.blocks, prepare);
    } else if constexpr (Sizes::kSwapped) {
      params_.b_transposed ? sum_in_tensor_core<Type, true>(sums, job.blocks, prepare)
                           : sum_in_tensor_core<Type, false>(sums, job.blocks, prepare);
    } else if (params_.a_transposed) {
      params_.b_transposed ? sum_in_tensor_core<Type, true, true>(sums, job.blocks, prepare)
                           : sum_in_tensor_core<Type, true, false>(sums, job.blocks, prepare);
    } else {
      params_.b_transposed ? sum_in_tensor_core<Type, false, true>(sums, job.blocks, prepare)
                           : sum_in_tensor_core<Type, false, false>(sums, job.blocks, prepare);
    }
  }

 private:
  using Type = std::conditional_t<Sizes::kSwapped, OperandType<Sizes::kB, Sizes::kA>,
                                  OperandType<Sizes::kA, Sizes::kB>>;

  __device__ ptx::MatrixDescriptor descriptor_of(bool a) const {
    return ptx::MatrixDescriptor::at(a ? reader_.ring.stages[0].a : reader_.ring.stages[0].b);
  }

  // fp32-split's corrections are so small that the tensor core's truncation does them no harm.
  __device__ __forceinline__ void start_promoted_sums(Sums& sums, int correction_blocks) {
    if constexpr (Sizes::kCorrects) {
      if (correction_blocks > 0) {
        return params_.bf16_corrections
                   ? sum_in_tensor_core<OperandType<Format::bf16>>(sums, correction_blocks, [] {})
                   : sum_in_tensor_core<Type>(sums, correction_blocks, [] {});
      }
    }
#pragma unroll
    for (std::uint32_t& sum : sums) sum = 0;
  }

  // Runs `step` once per block, and lets the previous tile out a chunk at a time between steps. Two
  // loops keep that out of the steady state.
  template <class Step>
  __device__ __forceinline__ void for_each_block(int blocks, Step step) {
    if constexpr (Writer::kHolds) {
#pragma unroll 1
      for (; blocks > 0 && writer_.holding(); --blocks) {
        step();
        writer_.trickle();
      }
    }
#pragma unroll 1
    for (; blocks > 0; --blocks) step();
  }

  // One batch is always in flight: a stage is given back once the batch after it has been issued.
  template <class BlockType, bool kTransposedA = false, bool kTransposedB = false, class Work>
  __device__ __forceinline__ void sum_in_tensor_core(Sums& sums, int blocks,
                                                     Work under_last_batch) {
    const auto start = [&](bool accumulate) {
      start_block<BlockType, kTransposedA, kTransposedB>(sums, rows_ + reader_.offset(),
                                                         columns_ + reader_.offset(), accumulate);
    };
    start(false);
    for_each_block(blocks - 1, [&] {
      const std::uint32_t previous = reader_.stage;
      reader_.advance();
      reader_.await();
      start(true);
      ptx::wgmma_wait<1>();
      reader_.give_back(previous);
    });
    under_last_batch();
    ptx::wgmma_finish(sums);
    reader_.give_back(reader_.stage);
    reader_.advance();
  }

  // While one warpgroup adds up a pass, the others keep the tensor cores busy.
  __device__ __forceinline__ void sum_in_fp32(Sums& sums, int blocks) {
    constexpr int kPassSums = Sizes::kPassWidth / 2;
    // A swapped tile has too many scales to hold, and reads them from the stage as it adds.
    constexpr bool kReadsLate = Sizes::kBlockScales && Sizes::kSwapped;
    for_each_block(blocks, [&] {
      reader_.await();
      const auto add = adder();
#pragma unroll
      for (int column = 0; column < Sizes::kWidth; column += Sizes::kPassWidth) {
        std::uint32_t partial[kPassSums];
        start_block<Type>(partial, rows_ + reader_.offset(),
                          columns_ + (reader_.offset() + column * plan::kBlockBytes), false);
        ptx::wgmma_finish(partial);
        const bool last = column + Sizes::kPassWidth == Sizes::kWidth;
        if (last && !kReadsLate) reader_.give_back(reader_.stage);
#pragma unroll
        for (int i = 0; i < kPassSums; ++i) add(sums, column / 2 + i, partial[i]);
      }
      if constexpr (kReadsLate) {
        __syncwarp();
        reader_.give_back(reader_.stage);
      }
      reader_.advance();
    });
  }

  // What adds a part of the i-th sum, from the current stage.
  __device__ __forceinline__ auto adder() const {
    const auto add_scaled = [](std::uint32_t& sum, std::uint32_t part, float scale) {
      sum = as_bits(__fmaf_rn(as_float(part), scale, as_float(sum)));
    };
    const auto& scales = reader_.ring.scales[reader_.stage];
    if constexpr (!Sizes::kBlockScales) {
      return
          [](Sums& sums, int i, std::uint32_t part) { sums[i] = add_sums<false>(sums[i], part); };
    } else if constexpr (Sizes::kSwapped) {
      return [=, rows = scales.rows + lane() % 4 * 2, of_b = scales.columns[0]](
                 Sums& sums, int i, std::uint32_t part) {
        add_scaled(sums[i], part, rows[i / 4 * 8 + i % 2] * of_b);
      };
    } else {
      constexpr int kSumsPerScale = Ring<Sizes>::Scales::kColumnsPerScale / 2;
      return [=, of_a = float2{scales.rows[upper_row_], scales.rows[upper_row_ + 8]},
              of_b = *reinterpret_cast<const float4*>(scales.columns)](Sums& sums, int i,
                                                                       std::uint32_t part) {
        const float columns[] = {of_b.x, of_b.y, of_b.z, of_b.w};
        add_scaled(sums[i], part, (i / 2 % 2 == 0 ? of_a.x : of_a.y) * columns[i / kSumsPerScale]);
      };
    }
  }

  const WgmmaParams& params_;
  RingReader<Sizes>& reader_;
  Writer& writer_;
  int upper_row_;  ///< of the thread's two, in a tile that is not swapped
  ptx::MatrixDescriptor rows_;
  ptx::MatrixDescriptor columns_;
};

}  // namespace tj::gemm
