#pragma once

#include <algorithm>

#include "gpu/ptx/memory.cuh"
#include "gpu/ptx/mma_sync.cuh"
#include "infer/gpu/persistent_block.cuh"

namespace tj::mlp {

/// A lane's share of a layer's inputs, group after group: 16 bytes of one row in each of its warp's
/// spans. Where the layer or the batch ends, it leaves the registers as they are.
template <int kSpans>
class InputReader {
 public:
  using Words = uint4[kSpans];

  __device__ InputReader(const PersistentParams& params, const SliceHeader& slice,
                         const Batch& batch)
      : mask_(slice.first_layer ? 0 : kFlags), flags_(batch.flags() & mask_) {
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

  __device__ __forceinline__ void clear(Words& x) const {
#pragma unroll
    for (uint4& words : x) words = {flags_, flags_, flags_, flags_};
  }

  __device__ __forceinline__ void request(Words& x) const {
#pragma unroll
    for (int i = 0; i < kSpans; ++i) {
      if (rows_left_ > 0 && i * kWarpStride < bytes_left_) {
        x[i] = ptx::load_relaxed(address_ + i * kWarpStride);
      }
    }
  }

  /// Asks again until what was requested is this batch's, and moves on to the next group. Loads
  /// share a scoreboard, so waiting for one group after requesting the next would wait for both.
  /// Returns whether it had to ask again.
  __device__ __forceinline__ bool receive(Words& x) {
    bool repeated = false;
    const auto is_stale = [&](const uint4& words) {
      return ((words.x ^ flags_ | words.y ^ flags_ | words.z ^ flags_ | words.w ^ flags_) &
              mask_) != 0;
    };
    while (true) {
      bool stale = false;
#pragma unroll
      for (const uint4& words : x) stale |= is_stale(words);
      if (!__any_sync(~0U, stale)) break;
      repeated = true;
#pragma unroll
      for (int i = 0; i < kSpans; ++i) {
        if (is_stale(x[i])) x[i] = ptx::load_relaxed(address_ + i * kWarpStride);
      }
    }
    address_ += group_bytes_;
    rows_left_ -= plan::kGroupRows;
    return repeated;
  }

  __device__ std::uint32_t without_flags(std::uint32_t word) const { return word ^ flags_; }

 private:
  std::uint32_t mask_;  ///< the network's own inputs carry no flags
  std::uint32_t flags_;
  const std::byte* address_;
  int group_bytes_;
  int rows_left_;
  int bytes_left_;
};

/// A warp that multiplies every eighth span of a slice, and loads the next group meanwhile.
template <class Type, int kOutputs>
class Multiplier {
 public:
  __device__ Multiplier(const PersistentParams& params, PartialSums<kOutputs>& partials, int warp)
      : params_(params), partials_(partials), warp_(warp) {}

  __device__ __forceinline__ void run(const SliceHeader& slice, const Batch& batch) {
    const int spans = (slice.spans - warp_ + kMultiplierWarps - 1) / kMultiplierWarps;
    Inputs inputs(params_, slice, batch);
    typename Inputs::Words x[2];
    inputs.clear(x[0]);
    inputs.clear(x[1]);
    hold_weights(slice, spans);

    await_signal(slice, batch);
    inputs.request(x[0]);
    if (slice.first_layer) prefetch_inputs(batch);
#pragma unroll 1
    for (int left = batch.rows; left > 0; left -= 2 * plan::kGroupRows) {
#pragma unroll
      for (int set = 0; set < 2; ++set) {
        if (set * plan::kGroupRows >= left) break;
        const bool was_early = inputs.receive(x[set]);
        inputs.request(x[1 - set]);
        multiply(slice, spans, inputs, x[set], set);
        if (set == 0 && left == batch.rows) tune_doze(was_early, batch);
      }
    }
  }

 private:
  static constexpr int kTiles = kOutputs / 16;
  static constexpr int kFragments = kTiles * 2;  // in a span
  static constexpr int kSpans = plan::max_slice_input_bytes(kOutputs) / kWarpStride;
  /// The spans whose weights stay in registers, as many as fit; the rest are read for each group.
  static constexpr int kHeldSpans =
      kDealsRegisters && kOutputs == plan::kWideSlice ? kSpans - 1 : 0;
  using Inputs = InputReader<kSpans>;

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
    for (int i = 0; i < kHeldSpans; ++i) {
#pragma unroll
      for (int j = 0; j < kFragments; ++j) {
        if (i < spans) load_fragment(held_[i][j], slice, i, j);
      }
    }
  }

  __device__ __forceinline__ void multiply(const SliceHeader& slice, int spans,
                                           const Inputs& inputs, const uint4 (&x)[kSpans],
                                           int set) {
    std::uint32_t sums[kTiles][4] = {};
#pragma unroll
    for (int i = 0; i < kSpans; ++i) {
      if (i >= spans) break;
#pragma unroll
      for (int j = 0; j < kFragments; ++j) {
        std::uint32_t loaded[4];
        if (i >= kHeldSpans) load_fragment(loaded, slice, i, j);
        ptx::mma_sync<Type>(sums[j % kTiles], i < kHeldSpans ? held_[i][j] : loaded,
                            inputs.without_flags(j < kTiles ? x[i].x : x[i].z),
                            inputs.without_flags(j < kTiles ? x[i].y : x[i].w));
      }
    }
    ptx::sync_at<kBlockThreads>(kSumsRead + set);
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      partials_.of[set][threadIdx.x / 32][threadIdx.x % 4][tile * 8 + threadIdx.x % 32 / 4] = {
          sums[tile][0], sums[tile][1], sums[tile][2], sums[tile][3]};
    }
    ptx::arrive_at<kBlockThreads>(kSumsWritten + set);
  }

  // Four blocks share this out. The batch's later groups would otherwise each wait for HBM.
  __device__ void prefetch_inputs(const Batch& batch) const {
    const std::byte* inputs = params_.inputs + std::int64_t{batch.first_row} * params_.input_bytes;
    const int byte = plan::kGroupRows * params_.input_bytes +
                     (blockIdx.x % 4 * kMultiplierThreads + threadIdx.x) * 64;
    if (byte < batch.rows * params_.input_bytes) ptx::prefetch_to_l2(inputs + byte);
  }

  // Whole blocks spinning on all their data would cost more power than the arithmetic, and asking
  // for it only once a word of it has come would cost a second trip to L2. So one thread polls one
  // word of what the layer before reads, and the rest wake when that has come.
  __device__ void await_signal(const SliceHeader& slice, const Batch& batch) const {
    if (threadIdx.x == 0) {
      const auto signal = exchange_word(params_, slice.signal);
      if (slice.signal < kFirstMailbox) {
        const std::uint32_t per_batch =
            (params_.output_width + kOutputs - 1) / kOutputs * kFinisherWarps;
        // The count wraps, and in a network of one layer other blocks may have raised it already.
        while (static_cast<int>(signal.load(cuda::memory_order_relaxed) - batch.index * per_batch) <
               0) {
        }
      } else {
        while ((signal.load(cuda::memory_order_relaxed) & kFlags) != batch.flags()) {
        }
      }
    }
    __syncwarp();
    ptx::sync_at<kMultiplierThreads>(kInputsStarted);
    if (doze_cycles_ <= 0) return;
    for (const unsigned start = clock(); static_cast<int>(clock() - start) < doze_cycles_;) {
    }
  }

  // Between waking and asking, a warp learns to wait about as long as its inputs take. Asking too
  // soon costs energy and too late time, of which a large batch loses the smaller part.
  __device__ void tune_doze(bool was_early, const Batch& batch) {
    constexpr int kStepCycles = 32;
    constexpr int kMostCycles = 4096;
    const int shortening = batch.rows > 32 ? kStepCycles / 16 : kStepCycles;
    doze_cycles_ =
        std::clamp(doze_cycles_ + (was_early ? kStepCycles : -shortening), 0, +kMostCycles);
  }

  const PersistentParams& params_;
  PartialSums<kOutputs>& partials_;
  int warp_;
  std::uint32_t held_[kSpans][kFragments][4];
  std::uint32_t held_slice_ = 0;
  int doze_cycles_ = 0;
};

}  // namespace tj::mlp
