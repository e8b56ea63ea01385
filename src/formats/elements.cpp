#include "formats/elements.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/fail.hpp"

namespace tj::formats {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr auto kFloatLayouts = std::to_array<std::pair<Format, FloatLayout>>({
    {Format::fp64, {11, 52}},
    {Format::fp32, {8, 23}},
    {Format::fp32_split, {8, 23}},
    {Format::tf32, {8, 23}},
    {Format::fp16, {5, 10}},
    {Format::bf16, {8, 7}},
    {Format::e4m3, {4, 3, false}},
    {Format::e5m2, {5, 2}},
});

constexpr std::uint64_t low_ones(int count) { return ~std::uint64_t{0} >> (64 - count); }

int sign_position(FloatLayout layout) { return layout.exponent_bits + layout.fraction_bits; }

// Of the smallest normal number; subnormals share it.
int least_exponent(FloatLayout layout) { return 2 - (1 << (layout.exponent_bits - 1)); }

// The code that follows the largest finite one.
std::uint64_t overflow_code(FloatLayout layout) {
  return layout.has_infinity ? low_ones(layout.exponent_bits) << layout.fraction_bits
                             : low_ones(sign_position(layout));
}

std::uint64_t encode_float(FloatLayout layout, double value) {
  const auto sign = static_cast<std::uint64_t>(std::signbit(value)) << sign_position(layout);
  if (std::isnan(value)) return low_ones(sign_position(layout));
  if (std::isinf(value)) return sign | overflow_code(layout);
  if (value == 0) return sign;

  // The significand's leading one adds to the exponent field, and so does a carry from rounding.
  const int exponent = std::max(std::ilogb(value), least_exponent(layout));
  const double significand =
      std::nearbyint(std::ldexp(std::abs(value), layout.fraction_bits - exponent));
  const auto binade = static_cast<std::uint64_t>(exponent - least_exponent(layout));
  const std::uint64_t code =
      (binade << layout.fraction_bits) + static_cast<std::uint64_t>(significand);
  return sign | std::min(code, overflow_code(layout));
}

double decode_float(FloatLayout layout, std::uint64_t code) {
  const double sign = ((code >> sign_position(layout)) & 1) != 0 ? -1 : 1;
  code &= low_ones(sign_position(layout));
  if (layout.has_infinity && code == overflow_code(layout)) {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (code >= overflow_code(layout)) return std::numeric_limits<double>::quiet_NaN();

  const std::uint64_t binade = std::max<std::uint64_t>(code >> layout.fraction_bits, 1) - 1;
  const auto significand = static_cast<double>(code - (binade << layout.fraction_bits));
  return sign * std::ldexp(significand, static_cast<int>(binade) + least_exponent(layout) -
                                            layout.fraction_bits);
}

}  // namespace

FloatLayout float_layout(Format format) {
  for (const auto& [known, layout] : kFloatLayouts) {
    if (known == format) return layout;
  }
  refuse("{} is not a floating-point format", name(format));
}

std::uint64_t encode(Format format, double value) {
  if (!is_integer(format)) return encode_float(float_layout(format), value);
  if (format == Format::b1) return value > 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const auto largest = static_cast<double>(low_ones(bits(format) - 1));
  const double whole = std::clamp(std::nearbyint(value), -largest - 1, largest);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(whole)) & low_ones(bits(format));
}

double decode(Format format, std::uint64_t code) {
  if (!is_integer(format)) return decode_float(float_layout(format), code);
  if (format == Format::b1) return static_cast<double>(code & 1);
  const int spare = 64 - bits(format);
  return static_cast<double>(static_cast<std::int64_t>(code << spare) >> spare);
}

double rounded(Format format, double value) { return decode(format, encode(format, value)); }

double load(Format format, const void* data, std::int64_t index) {
  const std::int64_t bit = index * bits(format);
  std::uint64_t window = 0;
  std::memcpy(&window, static_cast<const char*>(data) + bit / 8, storage_bytes(format, 1));
  return decode(format, window >> (bit % 8));
}

void store(Format format, void* data, std::int64_t index, double value) {
  const std::int64_t bit = index * bits(format);
  char* const place = static_cast<char*>(data) + bit / 8;
  std::uint64_t window = 0;
  std::memcpy(&window, place, storage_bytes(format, 1));
  window &= ~(low_ones(bits(format)) << (bit % 8));
  window |= encode(format, value) << (bit % 8);
  std::memcpy(place, &window, storage_bytes(format, 1));
}

}  // namespace tj::formats
