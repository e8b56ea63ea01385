#pragma once

#include <algorithm>

#include "tensorjoule/formats/mx.hpp"

namespace tj::formats {

void require_whole_rows(std::int64_t size, std::int64_t row_length);

/// Refuses a count of scales that is not one for each block.
void require_scales(std::int64_t size, std::int64_t row_length, int block_length,
                    std::int64_t scales);

/// Calls visit(first index, length) for each block of `size` values in rows of `row_length`.
template <class Visit>
void for_each_block(std::int64_t size, std::int64_t row_length, int block_length, Visit visit) {
  for (std::int64_t row = 0; row < size; row += row_length) {
    for (std::int64_t first = 0; first < row_length; first += block_length) {
      visit(row + first, std::min<std::int64_t>(row_length - first, block_length));
    }
  }
}

/// Of the finite values; 0 if there are none.
double largest_magnitude(std::span<const double> values);

/// What an MX block's elements are multiplied by, given its finite values.
double mx_multiplier(Encoding element, ScaleRule rule, std::span<const double> block);

/// From the largest finite magnitude in the tensor.
float nvfp4_tensor_scale(double amax);

/// The value of an NVFP4 block's E4M3 scale, given its finite values. It may be zero.
double nvfp4_block_scale(std::span<const double> block, float tensor_scale);

/// Refuses a format that is marked as NVFP4 and has other elements, or an MX rule as well.
void require_one_block_scheme(const NumberFormat& format);

}  // namespace tj::formats
