#pragma once

// The memory that the chained kernel and its host code share.

#include <cuda.h>

#include <cstddef>
#include <cstdint>

#include "gemm/plan/tiles.hpp"
#include "gpu/launch.hpp"
#include "sparse/layout.hpp"

namespace tj::mlp {

/// A job is a band of rows by a run of outputs, and each block of a pair takes half of the run.
inline constexpr int kBandRows = 192;
inline constexpr int kPairBlocks = 2;
inline constexpr int kBlockOutputs = 256;
inline constexpr int kRunOutputs = kPairBlocks * kBlockOutputs;

/// Dense weights lie in slabs as sparse ones do, and as wgmma reads them with its swizzle.
constexpr int chain_slab_bytes(bool sparse) {
  return sparse ? sparse::slab_bytes(8) : sparse::kSlabOutputs * plan::kBlockBytes;
}

/// A thread's sums are for rows 8 apart, and these get neighbouring outputs.
constexpr int dense_slab_offset(int output, int byte) {
  const int row = output / 16 * 16 + output % 2 * 8 + output / 2 % 8;
  return row * plan::kBlockBytes + (byte ^ row % 8 * 16);
}

struct alignas(8) Channel {
  std::int32_t bias = 0;
  float scale = 1;
};

/// A counter of finished blocks, and what it must reach.
struct Milestone {
  int counter = 0;
  int count = 0;
};

/// Between layers, a band's activations lie as the next layer's stages will: block of K after
/// block, each with all the band's rows, swizzled. Offsets count 128-byte lines.
struct alignas(16) ChainJob {
  int steps = 0;  ///< of 32 bytes of K; 0 says that there are no more jobs
  int first_row = 0;
  int first_output = 0;
  int first_channel = 0;
  int weights = 0;
  int weights_stride = 0;  ///< from one block of K to the next
  int source = -1;         ///< negative for the chain's inputs
  int destination = -1;    ///< negative for its outputs
  Milestone source_written;
  Milestone destination_read;
  int counter = 0;
  bool scaled = false;
};

struct ChainParams {
  CUtensorMap inputs;              ///< in boxes of half a band
  CUtensorMap outputs;             ///< in boxes of a band
  const ChainJob* jobs = nullptr;  ///< and then, for each pair, one that ends the list
  int* counters = nullptr;         ///< zeroed before the launch; the first deals out the jobs
  const std::byte* weights = nullptr;
  const Channel* channels = nullptr;
  std::byte* activations = nullptr;
};

gpu::Kernel chained_kernel(bool sparse);

}  // namespace tj::mlp
