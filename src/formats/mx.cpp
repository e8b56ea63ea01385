#include "tensorjoule/formats/mx.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "formats/block_scales.hpp"
#include "formats/codec.hpp"
#include "tensorjoule/core/choices.hpp"

namespace tj::formats {
namespace {

constexpr auto kScaleRuleNames = std::to_array<std::string_view>({"ocp", "nvidia"});

// MXINT8's elements have six bits after the point.
int implicit_exponent(Encoding element) { return element == Encoding::int8 ? -6 : 0; }

void require_mx_element(Encoding element) {
  if (std::ranges::count(kMxElements, element) == 0) {
    refuse("MX blocks have no {} elements; use e4m3, e5m2, e3m2, e2m3, e2m1 or int8",
           name(element));
  }
}

}  // namespace

std::string_view name(ScaleRule rule) { return kScaleRuleNames.at(static_cast<std::size_t>(rule)); }

ScaleRule parse_scale_rule(std::string_view text) {
  return parse_choice<ScaleRule>(text, kScaleRuleNames, "scale rule");
}

double mx_multiplier(Encoding element, ScaleRule rule, std::span<const double> block) {
  const Bits<double> wanted(largest_magnitude(block));
  const Bits<double> largest(traits(element).largest);
  // The difference of two words borrows from the exponent field just as their quotient would.
  const std::int64_t exponent = rule == ScaleRule::ocp
                                    ? (wanted.magnitude >> 52) - (largest.magnitude >> 52)
                                    : -((largest.magnitude - wanted.magnitude) >> 52);
  const int implicit = implicit_exponent(element);
  return power_of_two(std::clamp(static_cast<int>(exponent), implicit - ScaleCodec::kBias,
                                 implicit + ScaleCodec::kBias));
}

MxBlocks encode_mx(Encoding element, std::span<const double> values, std::int64_t row_length,
                   ScaleRule rule, const Conversion& conversion) {
  const std::int64_t size = std::ssize(values);
  require_mx_element(element);
  require_whole_rows(size, row_length);
  MxBlocks blocks{element, row_length, std::vector<std::byte>(values.size())};
  std::vector<double> scaled(values.size());
  for_each_block(size, row_length, kMxBlock, [&](std::int64_t first, std::int64_t length) {
    const auto block = values.subspan(first, length);
    if (!std::ranges::all_of(block, [](double value) { return std::isfinite(value); })) {
      return blocks.scales.push_back(std::byte{ScaleCodec::kNan});
    }
    const double multiplier = mx_multiplier(element, rule, block);
    const int exponent = std::ilogb(multiplier) - implicit_exponent(element);
    blocks.scales.push_back(static_cast<std::byte>(exponent + ScaleCodec::kBias));
    for (std::int64_t i = 0; i < length; ++i) scaled[first + i] = block[i] / multiplier;
  });
  encode(element, scaled, blocks.codes,
         {.rounding = conversion.rounding, .saturate = true, .seed = conversion.seed});
  return blocks;
}

std::vector<double> decode_mx(const MxBlocks& blocks) {
  const std::int64_t size = std::ssize(blocks.codes);
  require_mx_element(blocks.element);
  require_scales(size, blocks.row_length, kMxBlock, std::ssize(blocks.scales));
  std::vector<float> elements(size);
  decode(blocks.element, blocks.codes, elements);
  std::vector<double> values(size);
  auto scale = blocks.scales.begin();
  for_each_block(size, blocks.row_length, kMxBlock, [&](std::int64_t first, std::int64_t length) {
    const double multiplier = ScaleCodec::decode(static_cast<std::uint32_t>(*scale++)) *
                              power_of_two(implicit_exponent(blocks.element));
    for (std::int64_t i = first; i < first + length; ++i) values[i] = multiplier * elements[i];
  });
  return values;
}

}  // namespace tj::formats
