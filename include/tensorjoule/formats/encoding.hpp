#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

/// Exact conversions to and from narrow number formats; docs/reference/formats.md has the rules.
namespace tj::formats {

/// How one number is held in bits. tj::Format, by contrast, names a GEMM's arithmetic.
enum class Encoding : std::uint8_t {
  fp32,
  tf32,  ///< its code is an FP32 word, whose low 13 bits are written as 0 and never read
  bf16,
  fp16,
  e4m3,
  e5m2,
  e3m2,
  e2m3,
  e2m1,
  e8m0,  ///< a power of two, with no sign and no zero
  int8,
  int4
};

inline constexpr std::array kEncodings{
    Encoding::fp32, Encoding::tf32, Encoding::bf16, Encoding::fp16, Encoding::e4m3, Encoding::e5m2,
    Encoding::e3m2, Encoding::e2m3, Encoding::e2m1, Encoding::e8m0, Encoding::int8, Encoding::int4};

struct EncodingTraits {
  int bits = 0;
  int exponent_bits = 0;  ///< 0 for an integer
  int fraction_bits = 0;
  int code_bytes = 0;  ///< in an array: 1, 2 or 4, with a narrower code in the low bits of its byte
  double lowest = 0;
  double largest = 0;
  double smallest_normal = 0;
  double smallest = 0;  ///< above zero
  bool has_infinity = false;
  bool has_nan = false;
};

const EncodingTraits& traits(Encoding encoding);
std::string_view name(Encoding encoding);

enum class Rounding : std::uint8_t { nearest_even, toward_zero, stochastic };

std::string_view name(Rounding rounding);
Rounding parse_rounding(std::string_view text);

struct Conversion {
  Rounding rounding = Rounding::nearest_even;
  /// Whether what overflows, infinity too, becomes the largest number and not infinity or NaN.
  /// Encodings that have neither always saturate.
  bool saturate = false;
  /// Stochastic rounding's draw for an element depends only on this and the element's index.
  std::uint64_t seed = 0;
};

/// Rounds once, straight from FP64. Refuses NaN for an encoding that has none.
std::uint32_t encode(Encoding encoding, double value, const Conversion& conversion = {});
/// Refuses a code with more bits than the encoding.
double decode(Encoding encoding, std::uint32_t code);
double rounded(Encoding encoding, double value, const Conversion& conversion = {});

// The same for arrays. `codes` has code_bytes little-endian bytes for each value, and FP32 holds
// every value of every encoding. Input and output must not overlap.
void encode(Encoding encoding, std::span<const float> values, std::span<std::byte> codes,
            const Conversion& conversion = {});
void encode(Encoding encoding, std::span<const double> values, std::span<std::byte> codes,
            const Conversion& conversion = {});
void decode(Encoding encoding, std::span<const std::byte> codes, std::span<float> values);
void round(Encoding encoding, std::span<const float> values, std::span<float> results,
           const Conversion& conversion = {});
void round(Encoding encoding, std::span<const double> values, std::span<float> results,
           const Conversion& conversion = {});

}  // namespace tj::formats
