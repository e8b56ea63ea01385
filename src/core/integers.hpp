#pragma once

#include <cstdint>
#include <type_traits>

namespace tj {

template <class T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return value / divisor + static_cast<T>(value % divisor != 0);
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// a·b, or a bad-input error saying that `what` is too large.
std::int64_t checked_product(std::int64_t a, std::int64_t b, const char* what);

}  // namespace tj
