#pragma once

// Placing a network's weights in the SMs' shared memory, for the persistent kernel.

#include <cstdint>
#include <optional>
#include <vector>

namespace tj::plan {

/// A layer is cut into slices of this many outputs.
inline constexpr int kSliceOutputs = 32;
/// A slice's inputs are taken in spans of this many bytes.
inline constexpr int kSpanBytes = 64;
/// A batch flows through the layers in groups of this many rows, the width of mma.sync.
inline constexpr int kGroupRows = 8;
/// Beyond this, tiled GEMMs are faster.
inline constexpr int kMaxResidentBatch = 64;

struct Slice {
  int layer = 0;
  int first_output = 0;
};

struct ResidentProblem {
  std::vector<std::int64_t> widths;
  int element_bytes = 1;
  int sms = 0;
  std::int64_t bytes_per_sm = 0;
  std::int64_t slice_overhead_bytes = 0;
};

/// The bytes of one slice's weights in a layer with this many inputs.
std::int64_t slice_weight_bytes(std::int64_t inputs, int element_bytes);

/// For each SM that is needed, its slices in layer order. Nothing if they do not fit.
std::optional<std::vector<std::vector<Slice>>> place_slices(const ResidentProblem& problem);

}  // namespace tj::plan
