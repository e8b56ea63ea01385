#pragma once

// A multiplier turns a tile's stages into each warp's sums, and says where in the tile they lie:
// sum s is row_of(s) and column_of(s) from the thread's first, and index_of(run, i) is the i-th of
// a run of kRun neighbours in a row.

#include "gemm/gpu/epilogue.cuh"
#include "gemm/gpu/operand_type.cuh"
#include "gemm/gpu/thread.cuh"
#include "gemm/gpu/widener.cuh"
#include "gemm/sm80/pipeline.cuh"
#include "gpu/ptx/mma_sync.cuh"

namespace tj::gemm::sm80 {

template <int kCount>
__device__ __forceinline__ auto& quad_at(std::uint32_t (&words)[kCount], int quad) {
  return reinterpret_cast<std::uint32_t(&)[4]>(words[4 * quad]);
}

/// A lane's row for ldmatrix, where 16 lines by 32 bytes are mma.sync's first operand.
__device__ inline int first_operand_offset(int line) {
  return ptx::swizzled(line + lane() % 16, lane() / 16 * 16);
}

/// The same, where they are two of its second operands.
__device__ inline int second_operand_offset(int line) {
  return ptx::swizzled(line + lane() / 16 * 8 + lane() % 8, lane() / 8 % 2 * 16);
}

inline constexpr int kSixteenLines = 16 * plan::kBlockBytes;

/// Both operands come through ldmatrix, one step ahead of the instructions that use them.
template <class Sizes>
class MatrixMultiplier {
  static constexpr int kDown = Sizes::kWarpM / 16;
  static constexpr int kAcross = Sizes::kWarpN / 8;

 public:
  using Sums = std::uint32_t[Sizes::kSums];

  static constexpr int kRun = 4;
  static constexpr int row_of(int s) { return s / 4 / kAcross * 16 + s / 2 % 2 * 8; }
  static constexpr int column_of(int s) { return s / 4 % kAcross / 2 * 16 + s / 4 % 2 * 2 + s % 2; }
  static constexpr int index_of(int run, int i) {
    return run / 2 * 8 + i / 2 * 4 + run % 2 * 2 + i % 2;
  }
  __device__ static int warp_row() { return threadIdx.x / 32 % kWarpsDown * Sizes::kWarpM; }
  __device__ static int warp_column() { return threadIdx.x / 32 / kWarpsDown * Sizes::kWarpN; }
  __device__ static int first_row() { return warp_row() + lane() / 4; }
  __device__ static int first_column() { return warp_column() + lane() % 4 * kRun; }

  template <class Stages>
  __device__ __forceinline__ static void multiply(Sums& sums, Stages& stages, int blocks,
                                                  const MmaSyncParams& params) {
    using enum Format;
    const Format a = params.math.a;
    if constexpr (Sizes::kFamily == plan::Family::integers) {
      a == int8 ? sum<int8>(sums, stages, blocks) : sum<b1>(sums, stages, blocks);
    } else if constexpr (Sizes::kFamily == plan::Family::floats) {
      a == fp16   ? sum<fp16>(sums, stages, blocks)
      : a == bf16 ? sum<bf16>(sums, stages, blocks)
                  : sum<tf32>(sums, stages, blocks);
    } else {
      // Fast accumulation leaves the tensor core once, and accurate after each block.
      const int at_once = params.math.promotes() ? 1 : blocks;
      if (params.math.b == e4m3) {
        a == e4m3 ? sum_in_fp32<e4m3, e4m3>(sums, stages, blocks, at_once)
                  : sum_in_fp32<e5m2, e4m3>(sums, stages, blocks, at_once);
      } else {
        a == e4m3 ? sum_in_fp32<e4m3, e5m2>(sums, stages, blocks, at_once)
                  : sum_in_fp32<e5m2, e5m2>(sums, stages, blocks, at_once);
      }
    }
  }

  template <Format kFormat, class Stages>
  __device__ __forceinline__ static void sum(Sums& sums, Stages& stages, int blocks) {
    Fragments fragments[2];
    fragments[0].load(stages.stage(), 0);
#pragma unroll 1
    for (; blocks > 0; --blocks) add_block<kFormat, kFormat>(sums, fragments, stages);
  }

 private:
  static constexpr int kWarpsDown = Sizes::kM / Sizes::kWarpM;

  struct Fragments {
    std::uint32_t a[kDown * 4];
    std::uint32_t b[kAcross * 2];

    __device__ __forceinline__ void load(const std::byte* stage, int step) {
      const std::byte* of_a = stage + (first_operand_offset(warp_row()) ^ step * kStepBytes);
      const std::byte* of_b = stage + Sizes::kStageBytesOfA +
                              (second_operand_offset(warp_column()) ^ step * kStepBytes);
#pragma unroll
      for (int i = 0; i < kDown; ++i) ptx::load_matrices(quad_at(a, i), of_a + i * kSixteenLines);
#pragma unroll
      for (int j = 0; j < kAcross / 2; ++j) {
        ptx::load_matrices(quad_at(b, j), of_b + j * kSixteenLines);
      }
    }

    __device__ __forceinline__ void round_to_tf32() {
#pragma unroll
      for (std::uint32_t& word : a) word = ptx::round_to_tf32(as_float(word));
#pragma unroll
      for (std::uint32_t& word : b) word = ptx::round_to_tf32(as_float(word));
    }
  };

  template <Format kA, Format kB, class Stages>
  __device__ __forceinline__ static void sum_in_fp32(Sums& sums, Stages& stages, int blocks,
                                                     int at_once) {
    Fragments fragments[2];
    fragments[0].load(stages.stage(), 0);
#pragma unroll 1
    for (; blocks > 0; blocks -= at_once) {
      Sums partial = {};
#pragma unroll 1
      for (int block = 0; block < at_once; ++block) add_block<kA, kB>(partial, fragments, stages);
#pragma unroll
      for (int i = 0; i < Sizes::kSums; ++i) sums[i] = add_sums<false>(sums[i], partial[i]);
    }
  }

  // The last step's fragments are already in registers, so it runs after the barrier and hides the
  // next stage's first loads.
  template <Format kA, Format kB, class Stages>
  __device__ __forceinline__ static void add_block(Sums& sums, Fragments (&fragments)[2],
                                                   Stages& stages) {
#pragma unroll
    for (int step = 0; step < kStepsPerBlock; ++step) {
      const int next = (step + 1) % kStepsPerBlock;
      if (next == 0) stages.advance();
      fragments[next % 2].load(stages.stage(), next);
      Fragments& now = fragments[step % 2];
      if constexpr (kA == Format::tf32) now.round_to_tf32();
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
#pragma unroll
        for (int turn = 0; turn < kAcross; ++turn) {
          const int j = i % 2 == 0 ? turn : kAcross - 1 - turn;  // neighbours share an operand
          ptx::mma_sync<OperandType<kA, kB>>(quad_at(sums, i * kAcross + j), quad_at(now.a, i),
                                             now.b[2 * j], now.b[2 * j + 1]);
        }
      }
      if (next < Stages::kParts) stages.refill(next);
    }
  }
};

/// Narrow weights are widened in registers into mma.sync's first operand, which is laid out as a
/// warp's part of wgmma's is. A warp has 16 outputs, and all the tile's rows.
template <class Sizes>
class WideningMultiplier {
  static_assert(Sizes::kN == plan::kSlabSide && Sizes::kThreads == plan::kSlabThreads);

 public:
  using Sums = std::uint32_t[Sizes::kSums];

  static constexpr int kRun = 2;
  static constexpr int row_of(int s) { return s / 4 * 8 + s % 2; }
  static constexpr int column_of(int s) { return s / 2 % 2; }
  static constexpr int index_of(int run, int i) { return run / 2 * 4 + i * 2 + run % 2; }
  __device__ static int first_row() { return lane() % 4 * 2; }
  __device__ static int first_column() { return plan::slab_output(threadIdx.x, 0); }

  template <class Stages>
  __device__ __forceinline__ static void multiply(Sums& sums, Stages& stages, int blocks,
                                                  const MmaSyncParams& params) {
    using enum Format;
    const Format b = params.math.b;
    if (params.math.a == fp16) {
      b == int4 ? sum<int4, fp16>(sums, stages, blocks, params.slabs)
                : sum<int8, fp16>(sums, stages, blocks, params.slabs);
    } else {
      b == int4   ? sum<int4, bf16>(sums, stages, blocks, params.slabs)
      : b == int8 ? sum<int8, bf16>(sums, stages, blocks, params.slabs)
      : b == e2m1 ? sum<e2m1, bf16>(sums, stages, blocks, params.slabs)
                  : sum<e3m2, bf16>(sums, stages, blocks, params.slabs);
    }
  }

 private:
  template <Format kElement, Format kWide, class Stages>
  __device__ __forceinline__ static void sum(Sums& sums, Stages& stages, int blocks,
                                             const Slabs& slabs) {
    ScaleOffsets scales;
    find_scales<kElement>(scales, slabs);
#pragma unroll 1
    for (; blocks > 0; --blocks) {
#pragma unroll
      for (int part = 1; part < Stages::kParts; ++part) stages.refill(part);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        WeightRegisters weights;
        Widener<kElement, kWide>(stages.stage() + Sizes::kStageBytesOfA, half)
            .widen(weights, scales);
        add_half<kWide>(sums, weights, stages.stage() + half * Sizes::kM * plan::kBlockBytes);
      }
      stages.advance();
      stages.refill(0);
    }
  }

  template <Format kWide>
  __device__ __forceinline__ static void add_half(Sums& sums, WeightRegisters& weights,
                                                  const std::byte* rows) {
#pragma unroll
    for (int step = 0; step < kStepsPerBlock; ++step) {
#pragma unroll
      for (int i = 0; i < Sizes::kM / 16; ++i) {
        std::uint32_t words[4];
        ptx::load_matrices(
            words, rows + (second_operand_offset(0) ^ step * kStepBytes) + i * kSixteenLines);
#pragma unroll
        for (int j = 0; j < 2; ++j) {
          ptx::mma_sync<OperandType<kWide>>(quad_at(sums, 2 * i + j), quad_at(weights, step),
                                            words[2 * j], words[2 * j + 1]);
        }
      }
    }
  }
};

}  // namespace tj::gemm::sm80
