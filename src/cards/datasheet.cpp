// The figures are NVIDIA's; docs/reference/explain.md names the source of each card's.

#include "cards/datasheet.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "core/fail.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/formats/mx.hpp"
#include "tensorjoule/formats/nvfp4.hpp"
#include "tensorjoule/formats/recipe.hpp"

namespace tj::cards {
namespace {

constexpr std::int64_t kMiB = std::int64_t{1} << 20;
constexpr std::int64_t kGiB = std::int64_t{1} << 30;

CardFormat on_tensor_cores(Format format, double teraops) {
  return {.name = name(format),
          .peak_ops = teraops * 1e12,
          .operand_bits = bits(format),
          .result_bits = bits(default_output(format)),
          .format = format};
}

CardFormat on_plain_cores(Format format, double teraops) {
  CardFormat plain = on_tensor_cores(format, teraops);
  plain.tensor_cores = false;
  return plain;
}

CardFormat narrow_float(std::string_view name, int bits, double teraops) {
  return {.name = name, .peak_ops = teraops * 1e12, .operand_bits = bits, .result_bits = 16};
}

CardFormat in_nvfp4_blocks(double teraops) {
  CardFormat blocks = narrow_float(name(formats::kNvfp4), 4, teraops);
  blocks.scale_block = formats::kNvfp4Block;
  return blocks;
}

std::vector<CardFormat> ampere_formats() {
  using enum Format;
  return {on_tensor_cores(fp64, 19.5), on_plain_cores(fp32, 19.5), on_tensor_cores(tf32, 156),
          on_tensor_cores(fp16, 312),  on_tensor_cores(bf16, 312), on_tensor_cores(int8, 624),
          on_tensor_cores(int4, 1248), on_tensor_cores(b1, 4992)};
}

/// In dense TOPS, with FP32 sums for the floating-point formats.
struct AdaRates {
  double fp32, tf32, fp16, fp8, int8;
};

// FP64 has two cores in an SM to FP32's 128. The K of an INT4 or a 1-bit mma.sync is two or eight
// times that of an INT8 one.
std::vector<CardFormat> ada_formats(const AdaRates& rates) {
  using enum Format;
  return {on_plain_cores(fp64, rates.fp32 / 64), on_plain_cores(fp32, rates.fp32),
          on_tensor_cores(tf32, rates.tf32),     on_tensor_cores(fp16, rates.fp16),
          on_tensor_cores(bf16, rates.fp16),     on_tensor_cores(e4m3, rates.fp8),
          on_tensor_cores(e5m2, rates.fp8),      on_tensor_cores(int8, rates.int8),
          on_tensor_cores(int4, 2 * rates.int8), on_tensor_cores(b1, 8 * rates.int8)};
}

/// Adds the formats that our kernels compute with other formats' instructions, at their rates.
std::vector<CardFormat> with_composed_formats(std::vector<CardFormat> formats) {
  const auto peak_of = [&](Format format) {
    const auto found = std::ranges::find(formats, std::optional(format), &CardFormat::format);
    return found == formats.end() ? 0 : found->peak_ops;
  };
  for (const Format format : formats_of(Recipe::plain)) {
    double seconds_per_op = 0;
    for (const auto& [instruction, count] : recipe_for(format).products) {
      if (count > 0)
        seconds_per_op += peak_of(instruction) > 0 ? count / peak_of(instruction) : INFINITY;
    }
    if (format == Format::fp32_split) seconds_per_op = 3 / peak_of(Format::fp16);  // its best route
    if (peak_of(format) == 0 && std::isfinite(seconds_per_op)) {
      formats.push_back(on_tensor_cores(format, 1e-12 / seconds_per_op));
    }
  }
  return formats;
}

// The last is not on the datasheet: a 1-bit wgmma has eight times the K of an INT8 one.
std::vector<CardFormat> hopper_formats() {
  using enum Format;
  return with_composed_formats({on_tensor_cores(fp64, 66.9), on_plain_cores(fp32, 66.9),
                                on_tensor_cores(tf32, 494.7), on_tensor_cores(fp16, 989.4),
                                on_tensor_cores(bf16, 989.4), on_tensor_cores(e4m3, 1978.9),
                                on_tensor_cores(e5m2, 1978.9), on_tensor_cores(int8, 1978.9),
                                on_tensor_cores(b1, 8 * 1978.9)});
}

std::vector<Datasheet> list_datasheets() {
  using enum Format;
  const auto card = [](int capability, int sms, int shared_kib, int l2_mib, int memory_gib) {
    return Card{capability, sms, shared_kib * 1024, l2_mib * kMiB, memory_gib * kGiB};
  };
  return {
      {.name = "v100",
       .model = "V100 SXM2",
       .driver_names = {"Tesla V100-SXM2-16GB", "Tesla V100-SXM2-32GB"},
       .card = card(70, 80, 96, 6, 32),
       .memory_bytes_per_second = 900e9,
       .boost_hertz = 1530e6,
       .formats = {on_plain_cores(fp64, 7.8), on_plain_cores(fp32, 15.7),
                   on_tensor_cores(fp16, 125)}},
      {.name = "t4",
       .model = "T4",
       .driver_names = {"Tesla T4"},
       .card = card(75, 40, 64, 4, 16),
       .memory_bytes_per_second = 320e9,
       .boost_hertz = 1590e6,
       .formats = {on_plain_cores(fp64, 8.1 / 32), on_plain_cores(fp32, 8.1),
                   on_tensor_cores(fp16, 65), on_tensor_cores(int8, 130),
                   on_tensor_cores(int4, 260), on_tensor_cores(b1, 1040)}},
      {.name = "a100",
       .model = "A100 SXM4 40GB",
       .driver_names = {"NVIDIA A100-SXM4-40GB"},
       .card = card(80, 108, 163, 40, 40),
       .memory_bytes_per_second = 1555e9,
       .boost_hertz = 1410e6,
       .formats = ampere_formats()},
      {.name = "a100-80gb",
       .model = "A100 SXM4 80GB",
       .driver_names = {"NVIDIA A100-SXM4-80GB"},
       .card = card(80, 108, 163, 40, 80),
       .memory_bytes_per_second = 2039e9,
       .boost_hertz = 1410e6,
       .formats = ampere_formats()},
      {.name = "l4",
       .model = "L4",
       .driver_names = {"NVIDIA L4"},
       .card = card(89, 58, 99, 48, 24),
       .memory_bytes_per_second = 300e9,
       .boost_hertz = 2040e6,
       .formats = ada_formats({.fp32 = 30.3, .tf32 = 60, .fp16 = 121, .fp8 = 242, .int8 = 242})},
      {.name = "l40s",
       .model = "L40S",
       .driver_names = {"NVIDIA L40S"},
       .card = card(89, 142, 99, 96, 48),
       .memory_bytes_per_second = 864e9,
       .boost_hertz = 2520e6,
       .formats =
           ada_formats({.fp32 = 91.6, .tf32 = 183, .fp16 = 362.05, .fp8 = 733, .int8 = 733})},
      // A GeForce card runs at half its rate when the sums are FP32.
      {.name = "rtx4090",
       .model = "RTX 4090",
       .driver_names = {"NVIDIA GeForce RTX 4090"},
       .card = card(89, 128, 99, 72, 24),
       .memory_bytes_per_second = 1008e9,
       .boost_hertz = 2520e6,
       .formats =
           ada_formats({.fp32 = 82.6, .tf32 = 82.6, .fp16 = 165.2, .fp8 = 330.3, .int8 = 660.6})},
      {.name = "h100",
       .model = "H100 SXM",
       .driver_names = {"NVIDIA H100 80GB HBM3"},
       .card = card(90, 132, 227, 50, 80),
       .memory_bytes_per_second = 3350e9,
       .boost_hertz = 1980e6,
       .formats = hopper_formats()},
      {.name = "h200",
       .model = "H200 SXM",
       .driver_names = {"NVIDIA H200"},
       .card = card(90, 132, 227, 60, 140),
       .memory_bytes_per_second = 4800e9,
       .boost_hertz = 1980e6,
       .formats = hopper_formats()},
      {.name = "b200",
       .model = "B200 HGX",
       .driver_names = {"NVIDIA B200"},
       .card = card(100, 148, 227, 126, 179),
       .memory_bytes_per_second = 7700e9,
       .boost_hertz = 1965e6,
       .formats = {on_tensor_cores(fp64, 37), on_plain_cores(fp32, 75), on_tensor_cores(tf32, 1125),
                   on_tensor_cores(fp16, 2250), on_tensor_cores(bf16, 2250),
                   on_tensor_cores(e4m3, 4500), on_tensor_cores(e5m2, 4500),
                   on_tensor_cores(int8, 4500), narrow_float("e3m2", 6, 4500),
                   narrow_float("e2m3", 6, 4500), narrow_float("e2m1", 4, 9000),
                   in_nvfp4_blocks(9000)}},
  };
}

/// The name that datasheets use, or the text itself where it names no format.
std::string datasheet_format_name(std::string_view text) {
  constexpr auto kFamilies = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"fp8", "e4m3"}, {"fp6", "e3m2"}, {"fp4", "e2m1"}});
  std::string lower = ascii_lower(trimmed(text));
  for (const auto& [family, member] : kFamilies) {
    if (lower == family) return std::string(member);
  }
  try {
    return std::string(name(parse_format(lower)));
  } catch (const Error&) {
    return lower;
  }
}

}  // namespace

const CardFormat& Datasheet::format(std::string_view text) const {
  const std::string wanted = datasheet_format_name(text);
  std::string names;
  for (const CardFormat& entry : formats) {
    if (entry.name == wanted) return entry;
    names.append(" ").append(entry.name);
  }
  refuse("the {} has no format {:?}; use one of:{}", model, text, names);
}

std::span<const Datasheet> datasheets() {
  static const std::vector<Datasheet> all = list_datasheets();
  return all;
}

const Datasheet* find_datasheet(std::string_view text) {
  const auto is_wanted = [wanted = ascii_lower(trimmed(text))](std::string_view name) {
    return ascii_lower(name) == wanted;
  };
  for (const Datasheet& sheet : datasheets()) {
    if (is_wanted(sheet.name) || is_wanted(sheet.model) ||
        std::ranges::any_of(sheet.driver_names, is_wanted)) {
      return &sheet;
    }
  }
  return nullptr;
}

}  // namespace tj::cards
