// The study's pass converts 450 million activations, too many for formats' general functions.

#include "mlp/elements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace tj::mlp {
namespace {

std::vector<float> every_value_of(Format format) {
  std::vector<float> values(std::size_t{1} << bits(format));
  for (std::size_t code = 0; code < values.size(); ++code) {
    values[code] = static_cast<float>(formats::decode(format, code));
  }
  return values;
}

template <Format kFormat, class Code>
void look_up(std::span<const std::byte> bytes, std::span<float> values) {
  static const std::vector<float> table = every_value_of(kFormat);
  for (std::size_t i = 0; i < values.size(); ++i) {
    Code code = 0;
    std::memcpy(&code, &bytes[i * sizeof code], sizeof code);
    values[i] = table[code];
  }
}

/// Zero and the values that are normal in FP16 round, in either format, by dropping low bits.
void round_to_16_bits(Format format, std::span<float> values) {
  const int dropped = 23 - formats::float_layout(format).fraction_bits;
  for (float& value : values) {
    if (value == 0 || (std::abs(value) >= 0x1p-14F && std::abs(value) <= 65504)) {
      const auto code = std::bit_cast<std::uint32_t>(value);
      const std::uint32_t to_even = (1U << (dropped - 1)) - 1 + (code >> dropped & 1U);
      value = std::bit_cast<float>((code + to_even) >> dropped << dropped);
    } else {
      value = static_cast<float>(formats::rounded(format, value));
    }
  }
}

}  // namespace

std::vector<float> decode_all(Format format, std::span<const std::byte> bytes) {
  std::vector<float> values(bytes.size() / storage_bytes(format, 1));
  if (format == Format::int8) {
    look_up<Format::int8, std::uint8_t>(bytes, values);
  } else if (format == Format::fp16) {
    look_up<Format::fp16, std::uint16_t>(bytes, values);
  } else if (format == Format::bf16) {
    look_up<Format::bf16, std::uint16_t>(bytes, values);
  } else {
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
  }
  return values;
}

void round_all(Format format, std::span<float> values) {
  if (format == Format::int8) {
    for (float& value : values) value = std::rint(std::clamp(value, -128.0F, 127.0F));
  } else if (format != Format::fp32) {
    round_to_16_bits(format, values);
  }
}

bool is_finite_in(Format format, double value) {
  return std::abs(value) <= 65504 || std::isfinite(formats::rounded(format, value));
}

}  // namespace tj::mlp
