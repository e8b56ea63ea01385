#pragma once

#include "gemm/gpu/epilogue.cuh"
#include "gpu/ptx/memory.cuh"
#include "infer/gpu/persistent_block.cuh"

namespace tj::mlp {

/// A thread that adds up the multipliers' sums for two outputs of two rows in each group, applies
/// the epilogue, and sends the results to the next layer or writes them out.
template <class Element, int kOutputs>
class Finisher {
 public:
  __device__ Finisher(const PersistentParams& params, const PartialSums<kOutputs>& partials)
      : params_(params), partials_(partials) {
    ptx::arrive_at<kBlockThreads>(kSumsRead);
    ptx::arrive_at<kBlockThreads>(kSumsRead + 1);
  }

  __device__ __forceinline__ void run(const SliceHeader& slice, const Batch& batch) const {
    const int thread = threadIdx.x - kMultiplierThreads;
    const int output = thread % (kOutputs / 2) * 2;
    const int row = thread / (kOutputs / 2) * 2;
    const bool has_rows = kOutputs == plan::kWideSlice || row < plan::kGroupRows;
    unsigned destination =
        slice.destination.offset_of(row, (slice.first_output + output) * sizeof(Element));
    // Read before the wait, since everything after it delays the batch.
    const unsigned group_bytes = slice.destination.group_bytes();
    const bool last_layer = slice.last_layer;
    const int column = slice.first_output + output;
    const uint2 bias = reinterpret_cast<const uint2&>(slice.bias[output]);
    const float2 scales = reinterpret_cast<const float2&>(slice.scales[output]);

#pragma unroll 1
    for (int group = 0; group * plan::kGroupRows < batch.rows; ++group) {
      const int first_row = group * plan::kGroupRows + row;
      Results results;
      ptx::sync_at<kBlockThreads>(kSumsWritten + group % 2);
      if (has_rows) add_up(results, bias, scales, group % 2, row, output);
      ptx::arrive_at<kBlockThreads>(kSumsRead + group % 2);
      if (has_rows && last_layer) {
        write_outputs(results, batch.first_row + first_row, batch.rows - first_row, column);
      } else if (has_rows) {
        send(results, params_.exchange + destination, batch.flags());
      }
      destination += group_bytes;
      __syncwarp();
    }
    if (const unsigned copy = threadIdx.x % 32; last_layer && copy < kCountCopies) {
      exchange_word(params_, copy * kCountStride).fetch_add(1, cuda::memory_order_release);
    }
  }

 private:
  static constexpr bool kIntegers = std::is_integral_v<Element>;
  using Pair = std::conditional_t<kIntegers, std::uint16_t, std::uint32_t>;
  using Results = float[2][2];  // by row, then output

  __device__ __forceinline__ void add_up(Results& results, uint2 bias, float2 scales, int set,
                                         int row, int output) const {
    constexpr auto add = gemm::add_sums<kIntegers>;
    uint4 sums{bias.x, bias.x, bias.y, bias.y};
#pragma unroll
    for (const auto& of_warp : partials_.of[set]) {
      const uint4 quad = of_warp[row / 2][output / 2];
      sums = {add(sums.x, quad.x), add(sums.y, quad.y), add(sums.z, quad.z), add(sums.w, quad.w)};
    }
    const auto real = [](std::uint32_t sum, float scale) {
      return kIntegers ? static_cast<float>(static_cast<int>(sum)) * scale : gemm::as_float(sum);
    };
    results[0][0] = real(sums.x, scales.x);
    results[1][0] = real(sums.y, scales.x);
    results[0][1] = real(sums.z, scales.y);
    results[1][1] = real(sums.w, scales.y);
  }

  __device__ static Element rounded(float value) {
    if constexpr (kIntegers) {
      return gemm::round_to_int8(value);
    } else {
      return Element(value);
    }
  }

  // Rows past the end of the batch are sent too, and never read.
  __device__ static void send(const Results& results, std::byte* destination, std::uint32_t flags) {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      Pair pair;
      if constexpr (kIntegers) {
        pair = ptx::round_to_int8(fmaxf(results[i][0], 0), fmaxf(results[i][1], 0), 0);
      } else {
        const Element elements[2] = {gemm::relu(results[i][0]), gemm::relu(results[i][1])};
        memcpy(&pair, elements, sizeof(pair));
      }
      // −0 and NaN can come out of ReLU with their sign bit set.
      ptx::store_relaxed(destination + i * plan::kSpanBytes,
                         static_cast<Pair>(pair & ~kFlags | flags));
    }
  }

  // The next batch waits for this, so it has one branch, and the stores are predicated.
  __device__ __forceinline__ void write_outputs(const Results& results, int row, int rows_left,
                                                int output) const {
    const int width = params_.output_width;
    const auto write = [&](auto* outputs, auto round) {
      outputs += std::int64_t{row} * width + output;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float result = results[i / 2][i % 2];
        const auto value = round(params_.relu_on_outputs ? gemm::relu(result) : result);
        if ((i / 2 < rows_left) & (output + i % 2 < width)) outputs[i / 2 * width + i % 2] = value;
      }
    };
    if (params_.fp32_outputs) {
      write(reinterpret_cast<float*>(params_.outputs), [](float value) { return value; });
    } else {
      write(reinterpret_cast<Element*>(params_.outputs),
            [](float value) { return rounded(value); });
    }
  }

  const PersistentParams& params_;
  const PartialSums<kOutputs>& partials_;
};

}  // namespace tj::mlp
