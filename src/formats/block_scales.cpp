#include "formats/block_scales.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/integers.hpp"

namespace tj::formats {

void require_whole_rows(std::int64_t size, std::int64_t row_length) {
  if (size != 0 && (row_length <= 0 || size % row_length != 0)) {
    refuse("{} values do not make whole rows of {}", size, row_length);
  }
}

void require_scales(std::int64_t size, std::int64_t row_length, int block_length,
                    std::int64_t scales) {
  require_whole_rows(size, row_length);
  const std::int64_t blocks =
      size == 0 ? 0 : size / row_length * ceil_div(row_length, block_length);
  if (scales != blocks) {
    refuse("{} values in rows of {} need {} scales, not {}", size, row_length, blocks, scales);
  }
}

double largest_magnitude(std::span<const double> values) {
  double amax = 0;
  for (const double value : values) {
    if (std::isfinite(value)) amax = std::max(amax, std::abs(value));
  }
  return amax;
}

void require_one_block_scheme(const NumberFormat& format) {
  if (format.nvfp4 && format != kNvfp4) refuse("NVFP4 has e2m1 elements, and no MX scale rule");
}

}  // namespace tj::formats
