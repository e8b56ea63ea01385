#include <algorithm>
#include <array>
#include <string>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "tensorjoule/format.hpp"

namespace tj {
namespace {

struct Spelling {
  std::string_view text;
  Format format;
};

// A format's first spelling is its name.
constexpr auto kSpellings = std::to_array<Spelling>({
    {"fp64", Format::fp64},
    {"float64", Format::fp64},
    {"double", Format::fp64},
    {"fp32", Format::fp32},
    {"float32", Format::fp32},
    {"float", Format::fp32},
    {"fp32-split", Format::fp32_split},
    {"tf32", Format::tf32},
    {"fp16", Format::fp16},
    {"float16", Format::fp16},
    {"half", Format::fp16},
    {"bf16", Format::bf16},
    {"bfloat16", Format::bf16},
    {"e4m3", Format::e4m3},
    {"float8-e4m3fn", Format::e4m3},
    {"e5m2", Format::e5m2},
    {"float8-e5m2", Format::e5m2},
    {"int8", Format::int8},
    {"int4", Format::int4},
    {"b1", Format::b1},
    {"1-bit", Format::b1},
    {"int32", Format::int32},
});

}  // namespace

std::string_view name(Format format) {
  return std::find_if(kSpellings.begin(), kSpellings.end(),
                      [&](const Spelling& spelling) { return spelling.format == format; })
      ->text;
}

Format parse_format(std::string_view text) {
  std::string wanted = ascii_lower(trimmed(text));
  std::replace(wanted.begin(), wanted.end(), '_', '-');
  std::string names;
  for (const auto& [spelling, format] : kSpellings) {
    if (spelling == wanted) return format;
    // INT32 is not offered: no operand can have it.
    if (spelling == name(format) && format != Format::int32) names.append(" ").append(spelling);
  }
  refuse("unknown format {:?}; use one of:{}", text, names);
}

}  // namespace tj
