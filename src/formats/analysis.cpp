#include "tensorjoule/formats/analysis.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "formats/best_scale.hpp"
#include "formats/block_scales.hpp"
#include "formats/codec.hpp"
#include "formats/vectorised.hpp"
#include "tensorjoule/core/interruptible.hpp"
#include "tensorjoule/formats/nvfp4.hpp"

namespace tj::formats {
namespace {

constexpr std::int64_t kChunk = 32 * kMxBlock;
static_assert(kChunk % kNvfp4Block == 0);

// Calls visit(values, row length) on whole rows or on parts of one, so that no block is cut.
// Zeros stand in for infinities and NaNs, whose count it returns.
template <class Visit>
std::int64_t for_each_chunk(const ValueSource& source, Visit visit) {
  std::vector<double> values;
  std::int64_t non_finite = 0;
  const std::int64_t row = source.row_length;
  for (std::int64_t first = 0; first < source.size; first += std::ssize(values)) {
    values.resize(row <= kChunk ? std::min(kChunk / row * row, source.size - first)
                                : std::min(kChunk, row - first % row));
    Interruptible::allow();
    source.read(first, values);
    for (double& value : values) {
      if (std::isfinite(value)) continue;
      value = 0;
      ++non_finite;
    }
    visit(std::span<const double>(values), std::min<std::int64_t>(row, std::ssize(values)));
  }
  return non_finite;
}

// Values and errors are squared in units of the most that they can be, so as to stay within FP64.
struct SquaringUnits {
  SquaringUnits(Encoding encoding, double scale, double amax)
      : per_value(1 / std::max(amax, 0x1p-1022)), per_error(per_value) {
    // Only E8M0 can err by more than amax, when it raises a value to its smallest number.
    if (encoding == Encoding::e8m0) {
      per_error = 1 / std::max({amax, 0x1p-1022, traits(encoding).smallest * scale});
    }
  }

  double per_value;
  double per_error;
};

struct ErrorSums {
  double squares = 0;
  double squared_errors = 0;
  double max_error = 0;
  double underflows = 0;
};

// A chunk on its way through a format.
struct Staging {
  std::array<double, kChunk> values;
  std::array<double, kChunk> scales;
  std::array<double, kChunk> scaled;
  std::array<float, kChunk> stored;
};

TJ_VECTORISED void add_errors(const Staging& chunk, std::size_t count, SquaringUnits units,
                              ErrorSums& sums) {
  const double per_value = units.per_value;
  const double per_error = units.per_error;
  double squares = 0;
  double squared_errors = 0;
  double max_error = sums.max_error;
  double underflows = 0;
#pragma omp simd reduction(+ : squares, squared_errors, underflows) reduction(max : max_error)
  for (std::size_t i = 0; i < count; ++i) {
    const double value = chunk.values[i];
    const double stored = chunk.stored[i];
    const double error = std::abs(stored * chunk.scales[i] - value);
    squares += value * per_value * (value * per_value);
    squared_errors += error * per_error * (error * per_error);
    max_error = error > max_error ? error : max_error;
    underflows += (value != 0) & (stored == 0) ? 1.0 : 0.0;
  }
  sums = {sums.squares + squares, sums.squared_errors + squared_errors, max_error,
          sums.underflows + underflows};
}

class LossTally {
 public:
  LossTally(const NumberFormat& format, double scale, double amax)
      : format_(format), scale_(scale), units_(format.encoding, scale, amax) {}

  void add(std::span<const double> values, std::int64_t row_length, Staging& chunk) {
    const Encoding encoding = format_.encoding;
    const EncodingTraits& of = traits(encoding);
    const std::size_t count = values.size();
    std::ranges::copy(values, chunk.values.begin());
    choose_scales(values, row_length, chunk);
    if (encoding == Encoding::e8m0) take_magnitudes(count, chunk);
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) chunk.scaled[i] = chunk.values[i] / chunk.scales[i];

    const auto scaled = std::span<const double>(chunk.scaled).first(count);
    round(encoding, scaled, std::span(chunk.stored).first(count), {.saturate = true});
    add_errors(chunk, count, units_, sums_);
    overflows_ += std::ranges::count_if(
        scaled, [&](double x) { return std::abs(x) > of.largest && overflows(encoding, x); });
  }

  [[nodiscard]] Loss loss(std::int64_t values) const {
    if (sums_.squares == 0) return {};
    const auto count = static_cast<double>(values);
    return {.underflow_share = sums_.underflows / count,
            .overflow_share = static_cast<double>(overflows_) / count,
            .relative_error = std::sqrt(sums_.squared_errors / sums_.squares) *
                              (units_.per_value / units_.per_error),
            .max_error = sums_.max_error};
  }

 private:
  void choose_scales(std::span<const double> values, std::int64_t row_length,
                     Staging& chunk) const {
    if (!format_.has_blocks()) return chunk.scales.fill(scale_);
    for_each_block(std::ssize(values), row_length, format_.nvfp4 ? kNvfp4Block : kMxBlock,
                   [&](std::int64_t first, std::int64_t length) {
                     std::fill_n(&chunk.scales[first], length,
                                 block_multiplier(values.subspan(first, length)));
                   });
  }

  [[nodiscard]] double block_multiplier(std::span<const double> block) const {
    if (format_.mx) return mx_multiplier(format_.encoding, *format_.mx, block);
    const double block_scale = nvfp4_block_scale(block, static_cast<float>(scale_));
    // Zero is no divisor, and such a block is wholly lost under a scale of 1 as well.
    return (block_scale == 0 ? 1 : block_scale) * scale_;
  }

  // E8M0 has no zero either: what lies below its smallest number is raised to that.
  void take_magnitudes(std::size_t count, Staging& chunk) {
    for (double& value : std::span(chunk.values).first(count)) {
      value = std::abs(value);
      if (value != 0 && value / scale_ < traits(Encoding::e8m0).smallest) sums_.underflows += 1;
    }
  }

  NumberFormat format_;
  double scale_;  ///< of the whole tensor
  SquaringUnits units_;
  ErrorSums sums_;
  std::int64_t overflows_ = 0;
};

bool is_worth_scaling(const Loss& plain, const Loss& scaled) {
  const bool keeps_more = scaled.underflow_share < plain.underflow_share;
  return keeps_more ? scaled.relative_error <= plain.relative_error
                    : scaled.relative_error < 0.99 * plain.relative_error;
}

}  // namespace

ValueSource source_of(std::span<const double> values, std::int64_t row_length) {
  return {std::ssize(values), row_length, [values](std::int64_t first, std::span<double> piece) {
            std::ranges::copy(values.subspan(first, piece.size()), piece.begin());
          }};
}

std::vector<NumberFormat> narrow_formats() {
  std::vector<NumberFormat> formats;
  for (const Encoding encoding : kEncodings) {
    if (encoding != Encoding::fp32) formats.push_back({encoding});
  }
  for (const Encoding element : kMxElements) {
    formats.push_back({element, ScaleRule::ocp});
    formats.push_back({element, ScaleRule::nvidia});
  }
  formats.push_back(kNvfp4);
  return formats;
}

Analysis analyse(const ValueSource& source, std::span<const NumberFormat> formats) {
  require_whole_rows(source.size, source.row_length);
  Analysis analysis;
  analysis.non_finite = for_each_chunk(source, [&](auto values, auto /*row_length*/) {
    analysis.amax = std::max(analysis.amax, largest_magnitude(values));
  });
  ScaleSearch search(analysis.amax);
  for_each_chunk(source, [&](auto values, auto /*row_length*/) { search.add(values); });

  std::vector<LossTally> tallies;
  for (const NumberFormat& format : formats) {
    Interruptible::allow();
    require_one_block_scheme(format);
    analysis.formats.push_back({format});
    tallies.emplace_back(format, format.nvfp4 ? nvfp4_tensor_scale(analysis.amax) : 1,
                         analysis.amax);
    if (format.has_blocks()) continue;
    const double scale = search.best_scale(format.encoding);
    analysis.formats.back().best_scale = scale;
    tallies.emplace_back(format, scale, analysis.amax);
  }
  Staging staging;
  for_each_chunk(source, [&](auto values, auto row_length) {
    for (LossTally& tally : tallies) tally.add(values, row_length, staging);
  });

  auto tally = tallies.begin();
  for (FormatAnalysis& found : analysis.formats) {
    found.loss = found.scaled_loss = (tally++)->loss(source.size - analysis.non_finite);
    if (!found.best_scale) continue;
    const Loss scaled = (tally++)->loss(source.size - analysis.non_finite);
    if (is_worth_scaling(found.loss, scaled)) {
      found.scaled_loss = scaled;
    } else {
      found.best_scale = 1;
    }
  }
  return analysis;
}

}  // namespace tj::formats
