#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tensorjoule/formats/mx.hpp"

/// What a tensor loses in each number format; docs/reference/formats.md defines the figures.
namespace tj::formats {

/// Values that are read a piece at a time, so that a large tensor is never copied whole.
struct ValueSource {
  std::int64_t size = 0;
  std::int64_t row_length = 0;  ///< blocks run along rows
  /// Fills `values` with those from index `first` on.
  std::function<void(std::int64_t first, std::span<double> values)> read;
};

/// `values` must outlive the source.
ValueSource source_of(std::span<const double> values, std::int64_t row_length);

/// Of storing each value over a scale, rounded to nearest even and saturated.
struct Loss {
  double underflow_share = 0;  ///< not zero, but stored as zero
  double overflow_share = 0;   ///< beyond the largest number, even after rounding
  double relative_error = 0;   ///< ‖stored − value‖₂ / ‖value‖₂
  double max_error = 0;
};

struct FormatAnalysis {
  NumberFormat format;
  Loss loss;  ///< with no scale, or in a block format with its own
  /// The one scale with the least error that was found. Block formats repeat `loss` instead.
  std::optional<double> best_scale;
  Loss scaled_loss;
};

struct Analysis {
  std::int64_t non_finite = 0;  ///< infinities and NaNs, which take no part in the figures
  double amax = 0;
  std::vector<FormatAnalysis> formats;
};

/// Every encoding narrower than FP32, then every MX format under each rule, then NVFP4.
std::vector<NumberFormat> narrow_formats();

/// E8M0, which has no sign, is given the values' magnitudes.
Analysis analyse(const ValueSource& source, std::span<const NumberFormat> formats);

}  // namespace tj::formats
