#include "tensorjoule/workloads/conv.hpp"

#include <algorithm>

#include "conv/problem.hpp"
#include "core/fail.hpp"
#include "core/integers.hpp"
#include "record/finished_rows.hpp"
#include "tensorjoule/core/choices.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "workloads/conv/entries.hpp"
#include "workloads/without_repeats.hpp"

namespace tj {
namespace {

constexpr auto kConvImplNames = std::to_array<std::string_view>({"own", "cudnn"});

// The user would take the figures for those of the kernel that they forced.
void refuse_idle_planner(const workloads::ConvLayer& layer, const ConvOptions& planner) {
  const bool forced =
      planner.kernel != ConvKernel::automatic ||
      (planner.tile_pixels | planner.tile_filters | planner.cluster | planner.sm_limit) != 0;
  const auto is_ours = [](const workloads::ConvEntry& entry) {
    return entry.impls.front() == ConvImpl::own;
  };
  if (forced && std::ranges::none_of(layer, is_ours)) {
    refuse("the planner's options apply only to our own kernels, and none is being measured");
  }
}

}  // namespace

namespace workloads {

ConvProblem studied_conv(const ConvShape& shape, Format format, std::optional<Format> output) {
  if (shape.batch == 0) refuse("a batch of 0 has no cost");
  if (format == Format::int8 && !output) output = Format::int8;
  const bool scale = format == Format::int8 && output != Format::int32;
  return resolved(ConvProblem{
      .shape = shape, .format = format, .output = output, .epilogue = {.scale = scale}});
}

Json conv_identity(const ConvProblem& problem, ConvImpl impl, const ConvStudyOptions& options) {
  const auto [m, n, k] = as_product(problem.shape);
  return object({key::evidence(evidence::kMeasured), key::workload("conv"),
                 key::shape(to_string(problem.shape)), key::format(name(problem.format)),
                 key::output_format(name(*problem.output)), key::impl(name(impl)),
                 key::fill(name(options.fill)), key::seed(options.seed),
                 key::macs(checked_product(m * n, k, "the number of MACs"))});
}

std::vector<ConvLayer> conv_layers(const ConvStudyOptions& options) {
  constexpr double kMostEffort = 100;
  options.protocol.validate();
  if (!(options.search_effort > 0 && options.search_effort <= kMostEffort)) {
    refuse("the search effort is {}; it must be above 0 and at most {}", options.search_effort,
           kMostEffort);
  }
  std::vector<ConvShape> shapes = options.shapes;
  if (options.suite) std::ranges::copy(conv_suite(), std::back_inserter(shapes));
  if (shapes.empty())
    refuse("give images, such as 256x56x56x64 --filters 64 --window 3, or --suite");

  std::vector<ConvLayer> layers;
  for (const ConvShape& shape : without_repeats(shapes)) {
    ConvLayer layer;
    for (const Format format : without_repeats(options.formats)) {
      ConvEntry entry{studied_conv(shape, format, options.output), without_repeats(options.impls)};
      std::ranges::sort(entry.impls);
      if (format == Format::fp32) std::erase(entry.impls, ConvImpl::own);
      if (!entry.impls.empty()) layer.push_back(std::move(entry));
    }
    if (layer.empty()) refuse("nothing to measure: name a format and an impl; fp32 needs cudnn");
    refuse_idle_planner(layer, options.planner);
    // A run without cuDNN has no row for FP32, and is finished all the same.
    const auto is_finished = [&](const ConvEntry& entry) {
      const Json row = conv_identity(entry.problem, entry.impls.front(), options);
      return record::is_verified(row, options.finished_rows) ||
             (entry.problem.format == Format::fp32 && layer.size() > 1);
    };
    if (!std::ranges::all_of(layer, is_finished)) layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace workloads

Record study_conv(const ConvStudyOptions& options, const Observer& observer) {
  const std::vector<workloads::ConvLayer> layers = workloads::conv_layers(options);
  Record record = new_record();
  if (!layers.empty()) workloads::measure_conv_layers(layers, options, observer, record);
  return record;
}

std::vector<ConvShape> conv_suite() {
  const auto layer = [](int batch, int side, int channels, int filters, int window, int stride) {
    ConvShape shape{batch, {side, side}, channels, filters, {window, window}, {stride, stride}};
    shape.padding = half_padding(shape);
    return shape;
  };
  return {layer(256, 224, 3, 64, 7, 2),   layer(256, 56, 64, 64, 3, 1),
          layer(256, 56, 64, 256, 1, 1),  layer(256, 56, 128, 128, 3, 2),
          layer(256, 28, 128, 128, 3, 1), layer(256, 14, 256, 256, 3, 1),
          layer(256, 7, 512, 512, 3, 1),  layer(64, 56, 256, 256, 3, 1),
          layer(8, 64, 320, 320, 3, 1),   layer(2, 512, 128, 128, 3, 1)};
}

std::string_view name(ConvImpl impl) { return kConvImplNames.at(static_cast<std::size_t>(impl)); }

ConvImpl parse_conv_impl(std::string_view text) {
  return parse_choice<ConvImpl>(text, kConvImplNames, "implementation");
}

ConvKernel parse_conv_kernel(std::string_view text) {
  return parse_choice<ConvKernel>(text, conv::kKernelNames, "kernel");
}

}  // namespace tj
