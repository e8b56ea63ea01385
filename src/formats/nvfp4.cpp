// The two scales follow the formulas in the manual of NVIDIA's Transformer Engine.

#include "tensorjoule/formats/nvfp4.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "formats/block_scales.hpp"

namespace tj::formats {

float nvfp4_tensor_scale(double amax) {
  if (amax == 0) return 1;
  const double fitting = amax / (traits(Encoding::e4m3).largest * traits(Encoding::e2m1).largest);
  const EncodingTraits& fp32 = traits(Encoding::fp32);
  return static_cast<float>(std::clamp(fitting, fp32.smallest_normal, fp32.largest));
}

double nvfp4_block_scale(std::span<const double> block, float tensor_scale) {
  return rounded(Encoding::e4m3,
                 largest_magnitude(block) / (traits(Encoding::e2m1).largest * tensor_scale),
                 {.saturate = true});
}

Nvfp4Blocks encode_nvfp4(std::span<const double> values, std::int64_t row_length,
                         const Conversion& conversion) {
  const std::int64_t size = std::ssize(values);
  require_whole_rows(size, row_length);
  const auto is_finite = [](double value) { return std::isfinite(value); };
  Nvfp4Blocks blocks{.row_length = row_length,
                     .codes = std::vector<std::byte>(size),
                     .tensor_scale = nvfp4_tensor_scale(largest_magnitude(values))};
  std::vector<double> scaled(size);
  for_each_block(size, row_length, kNvfp4Block, [&](std::int64_t first, std::int64_t length) {
    const auto block = values.subspan(first, length);
    const double scale =
        std::ranges::all_of(block, is_finite) ? nvfp4_block_scale(block, blocks.tensor_scale) : NAN;
    blocks.scales.push_back(static_cast<std::byte>(encode(Encoding::e4m3, scale)));
    if (!(scale > 0)) return;  // its elements stay zero
    const double multiplier = scale * blocks.tensor_scale;
    for (std::int64_t i = 0; i < length; ++i) scaled[first + i] = block[i] / multiplier;
  });
  encode(Encoding::e2m1, scaled, blocks.codes, conversion);
  return blocks;
}

std::vector<double> decode_nvfp4(const Nvfp4Blocks& blocks) {
  const std::int64_t size = std::ssize(blocks.codes);
  require_scales(size, blocks.row_length, kNvfp4Block, std::ssize(blocks.scales));
  if (!(blocks.tensor_scale > 0 && std::isfinite(blocks.tensor_scale))) {
    refuse("the tensor scale is {} in FP32; it must be positive and finite", blocks.tensor_scale);
  }
  std::vector<float> elements(size);
  decode(Encoding::e2m1, blocks.codes, elements);
  std::vector<double> values(size);
  auto next_scale = blocks.scales.begin();
  for_each_block(size, blocks.row_length, kNvfp4Block,
                 [&](std::int64_t first, std::int64_t length) {
                   const auto code = static_cast<std::uint32_t>(*next_scale++);
                   const double multiplier = decode(Encoding::e4m3, code) * blocks.tensor_scale;
                   if (multiplier < 0)
                     refuse("the scale {:#x} is negative, which NVFP4's never are", code);
                   for (std::int64_t i = first; i < first + length; ++i)
                     values[i] = multiplier * elements[i];
                 });
  return values;
}

}  // namespace tj::formats
