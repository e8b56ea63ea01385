#include "conv/problem.hpp"

#include <algorithm>

#include "conv/variants.hpp"
#include "core/fail.hpp"
#include "core/integers.hpp"
#include "core/real.hpp"
#include "tensorjoule/core/sizes.hpp"

namespace tj {
namespace {

// Kernels add up to three such numbers in 32 bits.
constexpr std::int64_t kLongestSide = 1 << 29;

std::int64_t results_along(const conv::Axis& axis, const char* side) {
  const auto require = [&](const char* what, std::int64_t value, int least) {
    if (value < least || value > kLongestSide) {
      refuse("the {} of the {} is {}; it must be from {} to {}", side, what, value, least,
             kLongestSide);
    }
  };
  require("images", axis.size, 1);
  require("window", axis.window, 1);
  require("stride", axis.stride, 1);
  require("padding", axis.padding, 0);
  require("dilation", axis.dilation, 1);
  const std::int64_t padded = axis.size + 2 * axis.padding;
  require("padded images", padded, 1);
  if (axis.reach() >= padded) {
    refuse("the window covers a {} of {}, and the padded images have only {}; pad them more", side,
           axis.reach() + 1, padded);
  }
  return axis.results();
}

std::int64_t count_of(std::int64_t times, Extent sides, const char* what) {
  const std::int64_t count = checked_product(times, sides.height * sides.width, what);
  if (count > kMaxDimension) refuse("{} is {}, and the limit is {}", what, count, kMaxDimension);
  return count;
}

std::string spelled(Extent extent) {
  return extent.height == extent.width ? fmt::format("{}", extent.height)
                                       : fmt::format("{}x{}", extent.height, extent.width);
}

void resolve_strides(std::optional<TensorStrides>& given, std::int64_t count, Extent sides,
                     std::int64_t channels, const char* what) {
  const TensorStrides strides = given.value_or(channels_last(sides, channels));
  for (const auto& [step, size] : {std::pair{strides.outer, count},
                                   {strides.row, sides.height},
                                   {strides.column, sides.width},
                                   {strides.channel, channels}}) {
    if (step < 0) refuse("{} have a stride of {}; none may be negative", what, step);
    checked_product(checked_product(step, size, what), 64, what);
  }
  given = strides;
}

}  // namespace

Extent result_sides(const ConvShape& shape) {
  if (shape.batch < 0 || std::min(shape.channels, shape.filters) < 1 ||
      std::max({shape.batch, shape.channels, shape.filters}) > kMaxDimension) {
    refuse("a batch of {}, {} channels and {} filters: each must be from 1 to {}, or the batch 0",
           shape.batch, shape.channels, shape.filters, kMaxDimension);
  }
  return {results_along(conv::axis_of(shape, &Extent::height), "height"),
          results_along(conv::axis_of(shape, &Extent::width), "width")};
}

Shape as_product(const ConvShape& shape) {
  const Extent sides = result_sides(shape);
  count_of(std::max<std::int64_t>(shape.batch, 1), shape.image, "the number of the images' pixels");
  const std::int64_t m = count_of(shape.batch, sides, "the number of the results' pixels");
  const std::int64_t k =
      count_of(shape.channels, shape.window, "the number of weights in a filter");
  const std::int64_t n = shape.filters;
  checked_product(std::max({m * n, m * k, n * k}), 64, "the convolution");
  return {m, n, k};
}

Extent half_padding(const ConvShape& shape) {
  return {shape.window.height / 2 * shape.dilation.height,
          shape.window.width / 2 * shape.dilation.width};
}

std::string to_string(const ConvShape& shape) {
  std::string text = fmt::format("{}x{}x{}x{}, {} filters {}x{}", shape.batch, shape.image.height,
                                 shape.image.width, shape.channels, shape.filters,
                                 shape.window.height, shape.window.width);
  if (shape.stride != Extent{1, 1}) text += ", stride " + spelled(shape.stride);
  if (shape.dilation != Extent{1, 1}) text += ", dilation " + spelled(shape.dilation);
  if (shape.padding != half_padding(shape)) text += ", padding " + spelled(shape.padding);
  return text;
}

ConvShape parse_images(std::string_view text) {
  const std::string what = fmt::format("images {:?}", text);
  const auto sizes = factors_of(text);
  if (sizes.size() != 4) refuse("{}: write NxHxWxC, such as 256x56x56x64", what);
  return {.batch = parse_size(sizes[0], what),
          .image = {parse_size(sizes[1], what), parse_size(sizes[2], what)},
          .channels = parse_size(sizes[3], what)};
}

Extent parse_extent(std::string_view text, std::string_view what, int least) {
  const auto sizes = factors_of(text);
  if (sizes.size() > 2) refuse("{}: {:?} is not N or HxW", what, text);
  const auto parse = least == 0 ? parse_count : parse_size;
  return {parse(sizes.front(), what), parse(sizes.back(), what)};
}

TensorStrides channels_last(Extent sides, std::int64_t channels) {
  return {sides.height * sides.width * channels, sides.width * channels, channels, 1};
}

TensorStrides channels_first(Extent sides, std::int64_t channels) {
  return {sides.height * sides.width * channels, sides.width, 1, sides.height * sides.width};
}

ConvProblem resolved(ConvProblem problem) {
  if (problem.groups != 1) {
    refuse("grouped and depthwise convolutions are not supported, and this one has {} groups",
           problem.groups);
  }
  // Strict FP32 is a problem too, though only the baseline can run it.
  if (problem.format != Format::fp32 && std::ranges::count(conv::kFormats, problem.format) == 0) {
    refuse("there is no convolution in {}; use fp16, bf16, tf32, int8 or e4m3",
           name(problem.format));
  }
  const ConvShape& shape = problem.shape;
  problem.output = conv::product_of(problem).output;
  resolve_strides(problem.image_strides, shape.batch, shape.image, shape.channels, "the images");
  resolve_strides(problem.filter_strides, shape.filters, shape.window, shape.channels,
                  "the filters");
  return problem;
}

namespace conv {

GemmProblem product_of(const ConvProblem& problem) {
  const ConvEpilogue& epilogue = problem.epilogue;
  return resolved(GemmProblem{.shape = as_product(problem.shape),
                              .format = problem.format,
                              .output = problem.output,
                              .pointer_alignment = problem.pointer_alignment,
                              .epilogue = {.column_scale = epilogue.scale,
                                           .bias = epilogue.bias,
                                           .relu = epilogue.relu,
                                           .residual = epilogue.residual,
                                           .bias_format = epilogue.bias_format}});
}

double read_image_bytes(const ConvProblem& problem) {
  const ConvShape& shape = problem.shape;
  const auto [m, n, k] = as_product(shape);
  const std::int64_t stored = shape.batch * shape.image.height * shape.image.width * shape.channels;
  return real(std::min(stored, m * k)) * bits(problem.format) / 8;
}

std::int64_t span_of(const TensorStrides& strides, std::int64_t count, Extent sides,
                     std::int64_t channels) {
  if (count == 0) return 0;
  return (count - 1) * strides.outer + (sides.height - 1) * strides.row +
         (sides.width - 1) * strides.column + (channels - 1) * strides.channel + 1;
}

}  // namespace conv
}  // namespace tj
