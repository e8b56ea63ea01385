#include "tensorjoule/workloads/formats.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <memory>

#include "formats_tables.hpp"
#include "output.hpp"
#include "refuse.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/formats/recipe.hpp"

namespace tj::cli {
namespace {

using Words = std::vector<std::string>;

// strtod, unlike from_chars, takes "+1" and "0x1p-3", and rounds 1e999 to infinity. The program
// never leaves the C locale.
double parse_real(std::string_view word) {
  const std::string text(trimmed(word));
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') {
    refuse("{:?} is not a number; write it like -1.5, 6e-8, 0x1.8p-3, inf or nan", text);
  }
  return value;
}

/// Numbers with commas or spaces between them, in brackets or not.
std::vector<double> parse_reals(std::string_view list) {
  list = trimmed(list);
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  std::vector<double> values;
  for (const std::string_view item : split(list, ",")) {
    for (const std::string_view word : split(item, " \t\n")) {
      if (!word.empty() || item.empty()) values.push_back(parse_real(word));
    }
  }
  return values;
}

std::uint32_t parse_code(std::string_view word) {
  const std::string text = ascii_lower(trimmed(word));
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : 10;
  std::uint32_t code = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + (base == 10 ? 0 : 2), end, code, base);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    refuse("{:?} is not a code of at most 32 bits; write it like 0x7e, 0b0111 or 126", word);
  }
  return code;
}

struct ConversionArguments {
  std::string rounding = "nearest-even";
  formats::Conversion conversion;

  void add_to(Command command) {
    command.option("--rounding", rounding, "nearest-even, toward-zero or stochastic")
        .value_name("RULE")
        .show_default();
    command.flag("--saturate", conversion.saturate,
                 "Overflow to the largest number, not inf or NaN");
    command.option("--seed", conversion.seed, "For random draws").value_name("N").show_default();
  }

  [[nodiscard]] formats::Conversion parsed() const {
    return {formats::parse_rounding(rounding), conversion.saturate, conversion.seed};
  }
};

formats::NumberFormat parse_named_format(std::string_view text, std::string_view rule) {
  if (ascii_lower(trimmed(text)) == name(Recipe::mxfp6)) {
    warn_once("here mxfp6 means mxfp6-e2m3; the recipe mxfp6 stores mxfp6-e3m2");
  }
  return formats::parse_number_format(text, formats::parse_scale_rule(rule));
}

struct OneFormatArguments {
  std::string name;
  std::string rule = "ocp";

  void add_to(Command command, const std::string& option) {
    command.option(option, name, "Such as fp16, e4m3, mxfp4 or nvfp4")
        .value_name("NAME")
        .required();
    command.option("--scale-rule", rule, "For MX blocks: ocp or nvidia")
        .value_name("RULE")
        .show_default();
  }

  [[nodiscard]] formats::NumberFormat parsed() const { return parse_named_format(name, rule); }
};

struct FormatListArguments {
  Words names;
  Words rules;

  void add_to(Command command) {
    command.option("--format", names, "Such as fp16,e4m3,mxfp4 (default: all)").comma_list();
    command.option("--scale-rule", rules, "For MX blocks: ocp, nvidia (default: both)")
        .comma_list();
  }

  /// Without names, those of the usual formats that `wanted` accepts.
  template <class Wanted>
  [[nodiscard]] std::vector<formats::NumberFormat> parsed(Wanted wanted) const {
    Words chosen = names;
    for (const formats::NumberFormat& format : formats::narrow_formats()) {
      if (names.empty() && wanted(format)) chosen.emplace_back(name(format));
    }
    std::vector<formats::NumberFormat> found;
    for (const std::string& text : chosen) {
      for (const std::string& rule : rules.empty() ? Words{"ocp", "nvidia"} : rules) {
        const auto format = parse_named_format(text, rule);
        if (std::ranges::count(found, format) == 0) found.push_back(format);
      }
    }
    return found;
  }
};

struct ProductArguments {
  std::string gpu = "h100";
  bool promote = false;
  ConversionArguments conversion;

  void add_to(Command command) {
    command
        .option("--gpu", gpu, fmt::format("One of {}", fmt::join(formats::tensor_core_gpus(), " ")))
        .value_name("NAME")
        .show_default();
    command.flag("--promote", promote,
                 "Add each 128 bytes of K in FP32, as accurate FP8 kernels do");
    conversion.add_to(command);
  }

  [[nodiscard]] formats::ProductOptions parsed(const formats::NumberFormat& format = {}) const {
    return {formats::parse_tensor_core(gpu), format, conversion.parsed(), promote};
  }
};

void define_formats_round(Command command) {
  struct Arguments {
    OneFormatArguments format;
    Words values;
    ConversionArguments conversion;
  };
  auto arguments = std::make_shared<Arguments>();
  arguments->format.add_to(command, "FORMAT");
  command.option("X", arguments->values, "Numbers, read as FP64").required();
  arguments->conversion.add_to(command);
  command.example("tensorjoule formats round e4m3 0.1 464 465 --saturate");
  command.example("tensorjoule formats round mxfp4 0.3 -1.2 7 --scale-rule nvidia");
  command.example("tensorjoule formats round nvfp4 0.3 -1.2 7");
  const auto study = [arguments](const Observer& /*observer*/) {
    const formats::NumberFormat format = arguments->format.parsed();
    std::vector<double> values;
    for (const std::string& word : arguments->values) values.push_back(parse_real(word));
    return study_formats_round(format, values, arguments->conversion.parsed());
  };
  run_study(command, study, values_table);
}

void define_formats_decode(Command command) {
  struct Arguments {
    std::string format;
    Words codes;
  };
  auto arguments = std::make_shared<Arguments>();
  command.option("FORMAT", arguments->format, "Such as fp16 or e4m3").required();
  command.option("CODE", arguments->codes, "In hex, binary or decimal").required();
  command.example("tensorjoule formats decode e4m3 0x7e 0x7f 1");
  const auto study = [arguments](const Observer& /*observer*/) {
    const formats::NumberFormat format = formats::parse_number_format(arguments->format);
    if (format.has_blocks()) {
      refuse("decode its elements as {}, and its scales as {}", name(format.encoding),
             format.nvfp4 ? "e4m3" : "e8m0");
    }
    std::vector<std::uint32_t> codes;
    for (const std::string& word : arguments->codes) codes.push_back(parse_code(word));
    return study_formats_decode(format.encoding, codes);
  };
  run_study(command, study, values_table);
}

void define_formats_analyse(Command command) {
  struct Arguments {
    std::string file;
    Words tensors;
    FormatListArguments formats;
  };
  auto arguments = std::make_shared<Arguments>();
  command.option("FILE", arguments->file, "NPY, NPZ, safetensors or its shards' index").required();
  command.option("--tensor", arguments->tensors, "Read only the tensors with these names")
      .comma_list();
  arguments->formats.add_to(command);
  command.example("tensorjoule formats analyse gradients.npy");
  command.example(
      "tensorjoule formats analyse net.safetensors --tensor 0.weight --format e4m3,int8");
  const auto study = [arguments](const Observer& observer) {
    const auto all = [](const formats::NumberFormat& /*format*/) { return true; };
    return study_formats_analyse(
        {arguments->file, arguments->tensors, arguments->formats.parsed(all)}, observer);
  };
  run_study(command, study, analysis_tables);
}

void define_formats_dot(Command command) {
  struct Arguments {
    OneFormatArguments format;
    std::string a;
    std::string b;
    std::string c = "0";
    ProductArguments product;
  };
  auto arguments = std::make_shared<Arguments>();
  arguments->format.add_to(command, "--format");
  command.option("--a", arguments->a, "Numbers, rounded to the format")
      .value_name("LIST")
      .required();
  command.option("--b", arguments->b, "As many again").value_name("LIST").required();
  command.option("--c", arguments->c, "The FP32 sum to add to").value_name("X").show_default();
  arguments->product.add_to(command);
  command.example("tensorjoule formats dot --gpu h100 --format e4m3 --a 256,1 --b 256,1 --c 0.5");
  const auto study = [arguments](const Observer& /*observer*/) {
    const auto options = arguments->product.parsed(arguments->format.parsed());
    return study_formats_dot(parse_reals(arguments->a), parse_reals(arguments->b),
                             static_cast<float>(parse_real(arguments->c)), options);
  };
  run_study(command, study, products_table);
}

void define_formats_matmul(Command command) {
  struct Arguments {
    std::string shape;
    std::string a;
    std::string b;
    std::string c;
    std::string out;
    FormatListArguments formats;
    ProductArguments product;
  };
  auto arguments = std::make_shared<Arguments>();
  const Option shape = command.option("SHAPE", arguments->shape, "N or MxNxK, for random operands");
  command.option("--a", arguments->a, "A[M,K], as NPY or FILE:NAME")
      .value_name("FILE")
      .excludes(shape);
  command.option("--b", arguments->b, "B[K,N]").value_name("FILE").excludes(shape);
  command.option("--c", arguments->c, "C[M,N], to add to").optional_path();
  command.option("--out", arguments->out, "Write the FP32 result as NPY").optional_path();
  arguments->formats.add_to(command);
  arguments->product.add_to(command);
  command.example("tensorjoule formats matmul 128x128x4096 --format e4m3,mxfp8,mxfp4,nvfp4");
  command.example("tensorjoule formats matmul --a a.npy --b b.npy --format bf16 --out c.npy");
  const auto study = [arguments](const Observer& observer) {
    FormatsMatmulOptions options{.a = arguments->a,
                                 .b = arguments->b,
                                 .c = arguments->c,
                                 .product = arguments->product.parsed(),
                                 .out = arguments->out};
    if (options.out == "-") refuse("standard output takes the table; give --out a file");
    if (!arguments->shape.empty()) {
      options.shape = parse_shape(arguments->shape);
    } else if (options.a.empty() || options.b.empty()) {
      refuse("give a SHAPE, or both --a and --b; see 'tensorjoule formats matmul --help'");
    }
    options.formats = arguments->formats.parsed([&](const formats::NumberFormat& format) {
      return multiplies(options.product.core, format);
    });
    return study_formats_matmul(options, observer);
  };
  run_study(command, study, products_table);
}

void define_formats(Command command) {
  define_formats_round(command.subcommand("round", "Round numbers to a format"));
  define_formats_decode(command.subcommand("decode", "Give the values of a format's codes"));
  define_formats_analyse(command.subcommand("analyse", "Show what a tensor loses in each format"));
  define_formats_dot(command.subcommand("dot", "Give a tensor core's dot product, bit for bit"));
  define_formats_matmul(
      command.subcommand("matmul", "The same for matrices, with each format's error"));
  command.example("tensorjoule formats");
  command.example("tensorjoule formats round fp16 0.1 65520");
  run_study(
      command, [](const Observer& /*observer*/) { return study_formats(); }, encodings_table);
}

const Registration kFormats("formats", "List number formats, and compute in them on the CPU",
                            define_formats);

}  // namespace
}  // namespace tj::cli
