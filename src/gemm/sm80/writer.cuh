#pragma once

#include "gemm/gpu/epilogue.cuh"
#include "gemm/gpu/thread.cuh"
#include "gemm/sm80/mma_sync.hpp"

namespace tj::gemm::sm80 {

/// Copies the `turn`-th `kCount` of `words`. Registers cannot be indexed at run time, so this
/// branches; the empty statement stops the compiler from selecting among them all instead.
template <int kCount, int kWords>
__device__ __forceinline__ void pick(std::uint32_t (&picked)[kCount],
                                     const std::uint32_t (&words)[kWords], int turn) {
#pragma unroll
  for (int first = 0; first < kWords; first += kCount) {
    if (first != turn * kCount) continue;
    asm volatile("");
#pragma unroll
    for (int i = 0; i < kCount; ++i) picked[i] = words[first + i];
  }
}

/// Takes a thread's sums to C straight from its registers, which leaves all of shared memory to the
/// next tile's operands. They go 16 at a time, since the epilogue is too long to unroll.
template <class Sizes, class Layout>
class RunWriter {
 public:
  __device__ __forceinline__ static void write(const std::uint32_t (&sums)[Sizes::kSums],
                                               const plan::Work& work,
                                               const MmaSyncParams& params) {
    const EpilogueParams& e = params.epilogue;
    std::uint32_t picked[kCount] = {};
#pragma unroll 1
    for (int turn = 0; turn < Sizes::kSums / kCount; ++turn) {
      const Values values{
          e,
          picked,
          work.patch_m * Sizes::kM + Layout::first_row() + Layout::row_of(turn * kCount),
          work.patch_n * Sizes::kN + Layout::first_column() + Layout::column_of(turn * kCount),
          {.c = work.matrix + work.split, .b = work.matrix}};
      if (values.first_row >= e.m || values.first_column >= e.n) continue;
      pick(picked, sums, turn);
      scale_and_bias<Sizes::kIntegerSums, Sizes::kIntegerSums>(e, values);
      add_and_activate(e, values);
      if (!params.whole_runs) {
        store_elements(values);
        continue;
      }
      round_results<Sizes::kIntegerSums>(e, values);
      if (params.result_bits == 32) {
        store_runs<std::uint32_t>(values);
      } else if (!Sizes::kIntegerSums || params.result_bits == 16) {
        store_runs<std::uint16_t>(values);
      } else {
        store_runs<std::uint8_t>(values);
      }
    }
  }

 private:
  static constexpr int kCount = std::min(Sizes::kSums, 16);

  // One turn's sums, as the epilogue wants them.
  struct Values {
    const EpilogueParams& e;
    std::uint32_t (&sums)[kCount];
    int first_row;
    int first_column;
    MatrixIndex matrix;

    __device__ int row(int i) const { return first_row + Layout::row_of(i); }
    __device__ int column(int i) const { return first_column + Layout::column_of(i); }

    template <class Step>
    __device__ __forceinline__ void each(Step step) const {
#pragma unroll
      for (int i = 0; i < kCount; ++i) step(sums[i], row(i), column(i));
    }

    template <class Step>
    __device__ __forceinline__ void each(ColumnVector which, Step step) const {
      std::uint32_t entries[kCount] = {};
      load_entries(e, which, matrix.b, entries, [&](int i) { return column(i); });
#pragma unroll
      for (int i = 0; i < kCount; ++i) step(sums[i], widened_entry(e, which, entries[i]), row(i));
    }

    __device__ float row_scale(int of_row) const { return load_row_scale(e, matrix, of_row); }
  };

  template <class Result>
  __device__ __forceinline__ static void store_runs(const Values& values) {
    struct alignas(sizeof(Result) * Layout::kRun) Run {
      Result results[Layout::kRun];
    };
    const EpilogueParams& e = values.e;
    Result* const c = reinterpret_cast<Result*>(e.c) +
                      e.offset_of(values.matrix.c, values.first_row) + values.first_column;
#pragma unroll
    for (int run = 0; run < kCount / Layout::kRun; ++run) {
      const int first = Layout::index_of(run, 0);
      Run packed;
#pragma unroll
      for (int i = 0; i < Layout::kRun; ++i) {
        packed.results[i] = static_cast<Result>(values.sums[Layout::index_of(run, i)]);
      }
      if (values.row(first) < e.m && values.column(first) < e.n) {
        *reinterpret_cast<Run*>(c + Layout::row_of(first) * e.c_stride + Layout::column_of(first)) =
            packed;
      }
    }
  }

  __device__ __forceinline__ static void store_elements(const Values& values) {
    const EpilogueParams& e = values.e;
#pragma unroll 1
    for (int i = 0; i < kCount; ++i) {
      if (values.row(i) < e.m && values.column(i) < e.n) {
        store_column<Sizes::kIntegerSums, 1>(e, values.matrix, values.row(i), values.column(i), 1,
                                             [&](int) { return values.sums[0]; });
      }
      drop_front<1>(values.sums);
    }
  }
};

}  // namespace tj::gemm::sm80
