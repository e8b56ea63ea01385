#pragma once

// The memory that the persistent kernel and its host code share.

#include <cstddef>
#include <cstdint>

#include "gpu/launch.hpp"
#include "infer/resident_plan.hpp"
#include "tensorjoule/formats/format.hpp"

namespace tj::mlp {

/// The warps that share out a slice's spans, in turn.
inline constexpr int kMultiplierWarps = 8;
/// From one of a warp's spans to its next: in a row of the network's inputs, and in a mailbox too.
inline constexpr int kWarpStride = kMultiplierWarps * plan::kSpanBytes;
static_assert(kWarpStride == plan::kGroupRows * plan::kSpanBytes);

/// The exchange buffer starts with copies of the count of the last layer's finished warps, far
/// enough apart that those who poll them do not queue.
inline constexpr unsigned kCountCopies = 16;
inline constexpr unsigned kCountStride = 256;
inline constexpr unsigned kFirstMailbox = kCountCopies * kCountStride;

/// Where a hidden layer's activations lie in the exchange buffer: [group][warp][its span][row][64
/// bytes], so that a warp reads, and a slice writes, whole cache lines.
struct Mailbox {
  unsigned start = 0;
  unsigned spans_per_warp = 0;

  [[nodiscard]] constexpr unsigned group_bytes() const {
    return kMultiplierWarps * spans_per_warp * kWarpStride;
  }

  /// In the first group.
  [[nodiscard]] constexpr unsigned offset_of(unsigned row, unsigned byte) const {
    const unsigned span = byte / plan::kSpanBytes;
    return start +
           (span % kMultiplierWarps * spans_per_warp + span / kMultiplierWarps) * kWarpStride +
           row * plan::kSpanBytes + byte % plan::kSpanBytes;
  }
};

struct alignas(16) SliceHeader {
  std::uint32_t bias[plan::kWideSlice];  ///< INT32 or FP32 bits, like the sums
  float scales[plan::kWideSlice];
  Mailbox source;
  Mailbox destination;
  unsigned signal;  ///< the word of the exchange buffer that wakes the slice
  int first_output;
  int spans;
  int bytes;  ///< of this header and the weights after it; 0 ends a block's list
  bool first_layer;
  bool last_layer;
};

/// The word of a slice's weights that holds bytes 4·word to 4·word + 3 of `output`'s row. The order
/// lets a lane fetch an mma.sync fragment with one 16-byte load, and pairs it with the 16
/// consecutive bytes of a span that the lane fetches from its row of activations. A lane's
/// sums come out for two neighbouring outputs.
constexpr std::int64_t fragment_word(int slice_outputs, int output, std::int64_t word) {
  const std::int64_t span = word / 16;
  const std::int64_t fragment = (span * 2 + word % 4 / 2) * (slice_outputs / 16) + output / 16;
  const std::int64_t lane = output % 16 / 2 * 4 + word % 16 / 4;
  return (fragment * 32 + lane) * 4 + word % 2 * 2 + output % 2;
}

struct PersistentParams {
  const std::byte* images = nullptr;  ///< for each block, the slices that it keeps in shared memory
  int image_bytes = 0;
  std::byte* exchange = nullptr;  ///< zeroed before the launch
  const std::byte* inputs = nullptr;
  int input_bytes = 0;  ///< of a row: a multiple of 16
  std::byte* outputs = nullptr;
  int output_width = 0;
  bool fp32_outputs = false;
  bool relu_on_outputs = false;
  int examples = 0;
  int batch = 0;
};

/// The kernel, without room for an image; `shared_bytes` is for the caller to raise.
gpu::Kernel persistent_kernel(Format format, int slice_outputs);

}  // namespace tj::mlp
