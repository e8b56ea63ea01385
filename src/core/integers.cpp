#include "core/integers.hpp"

#include "core/fail.hpp"

namespace tj {

std::int64_t checked_product(std::int64_t a, std::int64_t b, const char* what) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    refuse("{} is too large: {} x {} overflows 64 bits; use smaller sizes", what, a, b);
  }
  return product;
}

}  // namespace tj
