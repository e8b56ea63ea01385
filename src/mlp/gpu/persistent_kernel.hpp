#pragma once

// The memory that the persistent kernel and its host code share.

#include <cstddef>
#include <cstdint>

#include "gpu/launch.hpp"
#include "plan/resident_plan.hpp"
#include "tensorjoule/format.hpp"

namespace tj::mlp {

/// Activations pass between layers in pieces: 32 bytes of each of a group's rows.
inline constexpr int kPieceRowBytes = 32;
inline constexpr int kPieceBytes = kPieceRowBytes * plan::kGroupRows;

/// Where one layer's activations lie in the exchange buffer: [group][piece][row][32 bytes].
struct Mailbox {
  int offset = 0;
  int pieces = 0;  ///< in each group; 0 for the network's own inputs and outputs
};

struct alignas(16) SliceHeader {
  std::uint32_t bias[plan::kSliceOutputs];  ///< INT32 or FP32 bits, like the sums
  float scales[plan::kSliceOutputs];
  Mailbox source;
  Mailbox destination;
  int first_output;
  int spans;
  int bytes;  ///< of this header and the weights after it; 0 ends a block's list
  int early_gate;
  Mailbox earlier;
};

/// The word of a slice's weights that holds bytes 4·word to 4·word + 3 of `output`'s row. The order
/// lets a lane fetch an mma.sync fragment with one 16-byte load, and pairs it with the 16
/// consecutive bytes of a span that the lane fetches from its row of activations.
constexpr std::int64_t fragment_word(int output, std::int64_t word) {
  const std::int64_t span = word / 16;
  const std::int64_t fragment = span * 4 + output / 16 * 2 + word % 4 / 2;
  const std::int64_t lane = output % 8 * 4 + word % 16 / 4;
  return (fragment * 32 + lane) * 4 + word % 2 * 2 + output % 16 / 8;
}

struct PersistentParams {
  const std::byte* images = nullptr;  ///< for each block, the slices that it keeps in shared memory
  int image_bytes = 0;
  std::byte* exchange = nullptr;     ///< zeroed before the launch
  std::uint32_t* written = nullptr;  ///< counts the last layer's stores; zeroed likewise
  const std::byte* inputs = nullptr;
  int input_bytes = 0;  ///< of a row: a multiple of 16
  std::byte* outputs = nullptr;
  int output_width = 0;
  bool fp32_outputs = false;
  bool relu_on_outputs = false;
  int examples = 0;
  int batch = 0;
  int mode = 0;
};

/// The kernel, without room for an image; `shared_bytes` is for the caller to raise.
gpu::Kernel persistent_kernel(Format format);

}  // namespace tj::mlp
