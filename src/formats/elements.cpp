#include "formats/elements.hpp"

#include <bit>
#include <cstring>

#include "core/fail.hpp"
#include "formats/codec.hpp"

namespace tj::formats {
namespace {

constexpr std::uint64_t low_ones(int count) { return ~std::uint64_t{0} >> (64 - count); }

/// Where an element lies in a packed array. One of six bits may straddle two bytes.
struct ElementPlace {
  ElementPlace(Format format, std::int64_t index)
      : first_byte(index * bits(format) / 8),
        shift(index * bits(format) % 8),
        bytes((shift + bits(format) + 7) / 8) {}

  std::int64_t first_byte;
  std::int64_t shift;
  std::int64_t bytes;
};

}  // namespace

Encoding stored_encoding(Format format) {
  const std::optional<Encoding> encoding = traits(format).encoding;
  if (!encoding || is_integer(format)) {
    refuse("{} is not a floating-point format of at most 32 bits", name(format));
  }
  return *encoding;
}

FloatLayout float_layout(Format format) { return float_layout(stored_encoding(format)); }

std::uint64_t encode(Format format, double value) {
  if (bits(format) == 64) return std::bit_cast<std::uint64_t>(value);
  if (format == Format::b1) return value > 0 ? 1 : 0;
  if (is_integer(format)) return IntegerCodec(bits(format)).encode(value, NearestEven{});
  return encode(stored_encoding(format), value);
}

double decode(Format format, std::uint64_t code) {
  if (bits(format) == 64) return std::bit_cast<double>(code);
  const auto own_bits = static_cast<std::uint32_t>(code & low_ones(bits(format)));
  if (format == Format::b1) return own_bits;
  if (is_integer(format)) return IntegerCodec(bits(format)).whole(own_bits);
  return decode(stored_encoding(format), own_bits);
}

double rounded(Format format, double value) { return decode(format, encode(format, value)); }

double load(Format format, const void* data, std::int64_t index) {
  const auto [first_byte, shift, bytes] = ElementPlace(format, index);
  std::uint64_t window = 0;
  std::memcpy(&window, static_cast<const char*>(data) + first_byte, bytes);
  return decode(format, window >> shift);
}

void store(Format format, void* data, std::int64_t index, double value) {
  const auto [first_byte, shift, bytes] = ElementPlace(format, index);
  char* const place = static_cast<char*>(data) + first_byte;
  std::uint64_t window = 0;
  std::memcpy(&window, place, bytes);
  window &= ~(low_ones(bits(format)) << shift);
  window |= encode(format, value) << shift;
  std::memcpy(place, &window, bytes);
}

}  // namespace tj::formats
