#pragma once

#include <cstdint>

#include "tensorjoule/format.hpp"

/// Conversions between double and the stored elements of each format. TF32 and fp32-split are
/// stored as FP32, and so convert as FP32.
namespace tj::formats {

/// A binary floating-point encoding: sign, biased exponent, fraction.
struct FloatLayout {
  int exponent_bits = 0;
  int fraction_bits = 0;
  /// Without infinities, the top exponent holds numbers, and only all ones is NaN.
  bool has_infinity = true;
};

FloatLayout float_layout(Format format);

/// Rounds to nearest even. Floats overflow to infinity, or to NaN where there is none. Integers
/// saturate and take NaN to 0. A bit is set for a value above zero.
std::uint64_t encode(Format format, double value);
double decode(Format format, std::uint64_t code);

/// The stored value nearest to `value`.
double rounded(Format format, double value);

/// Element `index` of a packed array, which need not be aligned.
double load(Format format, const void* data, std::int64_t index);
void store(Format format, void* data, std::int64_t index, double value);

}  // namespace tj::formats
