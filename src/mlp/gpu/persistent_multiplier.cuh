#pragma once

#include <cuda_pipeline_primitives.h>

#include "gpu/ptx/memory.cuh"
#include "gpu/ptx/mma_sync.cuh"
#include "mlp/gpu/persistent_block.cuh"

namespace tj::mlp {

/// A lane's share of a layer's inputs, group after group: 16 bytes of one row in each of its warp's
/// spans. Where the layer or the batch ends, it leaves the registers as they are.
template <int kOutputs>
class InputReader {
 public:
  static constexpr int kSpans = Workspace<kOutputs>::kSpans;
  static constexpr bool kPrefetches = Workspace<kOutputs>::kPrefetches;

  __device__ InputReader(const PersistentParams& params, Workspace<kOutputs>& workspace,
                         const SliceHeader& slice, const Batch& batch)
      : workspace_(workspace),
        mask_(slice.first_layer ? 0 : kFlags),
        flags_(batch.flags() & mask_) {
#pragma unroll
    for (uint4& words : words_) words = {flags_, flags_, flags_, flags_};
    const int row = threadIdx.x % 32 / 4;
    const int byte = threadIdx.x / 32 * plan::kSpanBytes + threadIdx.x % 4 * 16;
    rows_left_ = batch.rows - row;
    if (slice.first_layer) {
      address_ = params.inputs + (std::int64_t{batch.first_row} + row) * params.input_bytes + byte;
      group_bytes_ = params.input_bytes * plan::kGroupRows;
      bytes_left_ = params.input_bytes - byte;
    } else {
      address_ = params.exchange + slice.source.offset_of(row, byte);
      group_bytes_ = slice.source.group_bytes();
      bytes_left_ = slice.spans * plan::kSpanBytes - byte;
    }
  }

  /// Starts fetching the first two groups.
  __device__ __forceinline__ void start() const {
    prefetch(0, 0);
    prefetch(1, 1);
  }

  /// Waits for the next group, of which this warp has `spans` spans. What was fetched ahead may be
  /// the previous batch's, and is then asked for again.
  __device__ __forceinline__ void receive(int spans) {
    if constexpr (kPrefetches) {
      __pipeline_wait_prior(1);
      for_each_span(0, [&](int i) { words_[i] = *staged(slot_, i); });
    } else {
      load();
    }
    while (is_stale(spans)) load();
    prefetch(2, slot_);
    slot_ ^= 1;
    address_ += group_bytes_;
    rows_left_ -= plan::kGroupRows;
  }

  /// The lane's 16 bytes of its warp's i-th span, without their flags.
  __device__ uint4 operator[](int i) const {
    return {words_[i].x ^ flags_, words_[i].y ^ flags_, words_[i].z ^ flags_, words_[i].w ^ flags_};
  }

 private:
  template <class Action>
  __device__ __forceinline__ void for_each_span(int groups_ahead, Action action) const {
    const int bytes = rows_left_ > groups_ahead * plan::kGroupRows ? bytes_left_ : 0;
#pragma unroll
    for (int i = 0; i < kSpans; ++i) {
      if (i * kWarpStride < bytes) action(i);
    }
  }

  __device__ uint4* staged(int slot, int span) const {
    return &workspace_.inputs[slot * kSpans + span][threadIdx.x];
  }

  // Through shared memory, since loads to registers share a scoreboard: waiting for one group
  // would wait for the next as well.
  __device__ __forceinline__ void prefetch(int groups_ahead, int slot) const {
    if constexpr (kPrefetches) {
      const std::byte* address = address_ + groups_ahead * group_bytes_;
      for_each_span(groups_ahead, [&](int i) {
        ptx::copy_async(staged(slot, i), address + i * kWarpStride, 16);
      });
      __pipeline_commit();
    }
  }

  __device__ __forceinline__ void load() {
    for_each_span(0, [&](int i) { words_[i] = ptx::load_relaxed(address_ + i * kWarpStride); });
  }

  __device__ __forceinline__ bool is_stale(int spans) const {
    if (mask_ == 0) return false;
    std::uint32_t wrong = 0;
#pragma unroll
    for (int i = 0; i < kSpans; ++i) {
      if (i >= spans) break;
      const uint4 words = (*this)[i];
      wrong |= words.x | words.y | words.z | words.w;
    }
    return __any_sync(~0U, wrong & mask_);
  }

  Workspace<kOutputs>& workspace_;
  uint4 words_[kSpans];
  int slot_ = 0;
  std::uint32_t mask_;  ///< the network's own inputs carry no flags
  std::uint32_t flags_;
  const std::byte* address_;
  int group_bytes_;
  int rows_left_;
  int bytes_left_;
};

/// A warp that multiplies every eighth span of a slice, group after group.
template <class Type, int kOutputs>
class Multiplier {
 public:
  __device__ Multiplier(const PersistentParams& params, Workspace<kOutputs>& workspace, int warp)
      : params_(params), workspace_(workspace), warp_(warp) {}

  __device__ __forceinline__ void run(const SliceHeader& slice, const Batch& batch) {
    const int spans = (slice.spans - warp_ + kMultiplierWarps - 1) / kMultiplierWarps;
    Inputs inputs(params_, workspace_, slice, batch);
    if constexpr (kHoldsWeights) hold_weights(slice, spans);

    await_first_sign(slice, batch);
    inputs.start();
    if (slice.first_layer) prefetch_inputs(batch);
#pragma unroll 1
    for (int left = batch.rows; left > 0; left -= plan::kGroupRows) {
      inputs.receive(spans);
      multiply(slice, spans, inputs);
    }
  }

 private:
  using Inputs = InputReader<kOutputs>;
  static constexpr int kSpans = Inputs::kSpans;
  static constexpr int kTiles = kOutputs / 16;
  static constexpr int kFragments = kTiles * 2;  // in a span
  /// Whether the weights stay in registers, or are read for each group.
  static constexpr bool kHoldsWeights = kDealsRegisters && kOutputs == plan::kWideSlice;

  __device__ static void load_fragment(std::uint32_t (&words)[4], const SliceHeader& slice,
                                       int span, int fragment) {
    const uint4* fragments = reinterpret_cast<const uint4*>(&slice + 1) +
                             threadIdx.x / 32 * kFragments * 32 + threadIdx.x % 32;
    const uint4 loaded = fragments[(span * kMultiplierWarps * kFragments + fragment) * 32];
    memcpy(words, &loaded, sizeof(loaded));
  }

  __device__ __forceinline__ void hold_weights(const SliceHeader& slice, int spans) {
    if (ptx::shared_address(&slice) == held_slice_) return;
    held_slice_ = ptx::shared_address(&slice);
#pragma unroll
    for (int i = 0; i < kSpans; ++i) {
#pragma unroll
      for (int j = 0; j < kFragments; ++j) {
        if (i < spans) load_fragment(weights_[i][j], slice, i, j);
      }
    }
  }

  __device__ __forceinline__ void multiply(const SliceHeader& slice, int spans,
                                           const Inputs& inputs) {
    std::uint32_t sums[kTiles][4] = {};
#pragma unroll
    for (int i = 0; i < kSpans; ++i) {
      if (i >= spans) break;
      const uint4 x = inputs[i];
#pragma unroll
      for (int j = 0; j < kFragments; ++j) {
        if constexpr (!kHoldsWeights) load_fragment(weights_[i][j], slice, i, j);
        ptx::mma_sync<Type>(sums[j % kTiles], weights_[i][j], j < kTiles ? x.x : x.z,
                            j < kTiles ? x.y : x.w);
      }
    }
    ptx::sync_at<kBlockThreads>(kSumsRead);
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      workspace_.sums[threadIdx.x / 32][threadIdx.x % 4][tile * 8 + threadIdx.x % 32 / 4] = {
          sums[tile][0], sums[tile][1], sums[tile][2], sums[tile][3]};
    }
    ptx::arrive_at<kBlockThreads>(kSumsWritten);
  }

  // This batch's later groups would otherwise each wait their turn for HBM. Four blocks share it.
  __device__ void prefetch_inputs(const Batch& batch) const {
    const std::byte* inputs = params_.inputs + std::int64_t{batch.first_row} * params_.input_bytes;
    const int byte = 2 * plan::kGroupRows * params_.input_bytes +
                     (blockIdx.x % 4 * kMultiplierThreads + threadIdx.x) * 64;
    if (byte < batch.rows * params_.input_bytes) ptx::prefetch_to_l2(inputs + byte);
  }

  // One thread polls one word while the rest sleep: whole blocks spinning on all their data would
  // cost more power than the arithmetic.
  __device__ void await_first_sign(const SliceHeader& slice, const Batch& batch) const {
    if (threadIdx.x == 0 && slice.first_layer) {
      const std::uint32_t per_batch =
          (params_.output_width + kOutputs - 1) / kOutputs * kFinisherWarps;
      const DeviceWord written(*params_.written);
      // The count wraps, and in a network of one layer other blocks may have raised it already.
      while (static_cast<int>(written.load(cuda::memory_order_relaxed) - batch.index * per_batch) <
             0) {
      }
    } else if (threadIdx.x == 0) {
      const unsigned offset =
          slice.source.offset_of(0, blockIdx.x % slice.spans * plan::kSpanBytes);
      const DeviceWord word(*reinterpret_cast<std::uint32_t*>(params_.exchange + offset));
      while ((word.load(cuda::memory_order_relaxed) & kFlags) != batch.flags()) {
      }
    }
    __syncwarp();
    ptx::sync_at<kMultiplierThreads>(kInputsStarted);
  }

  const PersistentParams& params_;
  Workspace<kOutputs>& workspace_;
  int warp_;
  std::uint32_t weights_[kSpans][kFragments][4];
  std::uint32_t held_slice_ = 0;
};

}  // namespace tj::mlp
