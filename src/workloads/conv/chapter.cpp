#include "workloads/chapter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "page/parts.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/workloads/conv.hpp"
#include "workloads/explain/split.hpp"

namespace tj::workloads::chapters {
namespace {

// ResNet-50's stem, one of its narrow layers and one of its wide ones.
std::vector<ReportStep> conv_steps(const StepOptions& report) {
  const auto step = [&](std::string title, std::size_t layer, const std::vector<Format>& formats) {
    return study_step(
        std::move(title), study_conv,
        {.shapes = {conv_suite().at(layer)}, .formats = formats, .protocol = report.protocol});
  };
  using enum Format;
  return {step("a stem's convolution", 0, {fp16}), step("a narrow convolution", 1, {fp16}),
          step("a wide convolution", 5, {fp32, tf32, fp16, e4m3, int8})};
}

/// The measured rows. Each has its layer, and any unusual fill, as `work`.
Rows labelled_layers(const Results& results) {
  Rows rows = results.measured_of("conv");
  for (Json& row : rows) set(row, added::work, product_label(row));
  return rows;
}

Chart conv_chart(const Rows& rows) {
  // A layer's name is too long for the axis.
  const std::vector<std::string> layers = distinct(rows_where(rows, is_sound), added::work);
  const auto line_of = [&](const Json& row) {
    const auto layer = std::ranges::find(layers, text_of(row, added::work)) - layers.begin();
    return fmt::format("Layer {}, {}", layer + 1, text_of(row, added::format_label));
  };
  Chart chart{.title = "Energy of a convolution's multiply-accumulate",
              .caption = "Padding and repacking count as energy, but not as work.",
              .x = {.title = "Net energy of a MAC (logarithmic)", .unit = "J"}};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    chart.caption += fmt::format(" Layer {} is {}.", i + 1, layers[i]);
  }
  std::vector<std::string>& lines = chart.y.categories;
  for (const Json& row : rows_where(rows, is_sound)) {
    if (std::ranges::count(lines, line_of(row)) == 0) lines.push_back(line_of(row));
  }
  chart.series = measured_series(rows, Line::none, [&](const Json& row) {
    const auto line = std::ranges::find(lines, line_of(row)) - lines.begin();
    return Point{coordinate(row, key::net_joules, value_at(row, key::macs)),
                 {static_cast<double>(line)}};
  });
  return chart;
}

Section conv_section(const Results& results) {
  Section section{.id = "convolution",
                  .title = "Convolution",
                  .introduction =
                      "Forward convolutions in channels-last, on tensorjoule's own kernels and on "
                      "the fastest of cuDNN's engines. A layer is named by its images, as batch, "
                      "height, width and channels, and by its filters."};
  const Rows rows = labelled_layers(results);
  add_chart(section, conv_chart(rows));
  const Columns identity{
      .columns = {text_column("Layer", added::work), text_column("Format", added::format_label)}};
  Columns costs = cost_columns(results);
  costs.columns.push_back(error_column("Error", key::relative_error));
  add_table(section,
            {"One convolution",
             "Error is relative to an FP64 convolution of the same stored operands, and includes "
             "the rounding of the result. FP32 is strict: it uses no tensor cores.",
             Prominence::main},
            rows, {identity, costs});
  add_table(
      section, {"Ratios of convolutions", "Less than one is cheaper."},
      rows_where(rows,
                 [](const Json& row) {
                   return is_sound(row) && (has(row, key::versus) || has(row, key::versus_fp16));
                 }),
      {{.columns = {identity.columns[0], identity.columns[1], text_column("Card", added::card),
                    text_column("Kernel", added::impl_label)}},
       versus_columns("Over cuDNN", key::versus),
       versus_columns("Over our FP16", key::versus_fp16)});
  for (const Subject& layer : results.predicted_layers) add_prediction_table(section, layer);
  return section;
}

MaybeFinding conv_finding(const Results& results) {
  const Rows rows = first_run(rows_where(labelled_layers(results), [](const Json& row) {
    return is_sound(row) && get(row, key::fill).value_or("random") == "random" &&
           get(row, key::format) == name(Format::fp16) &&
           value_at(row, key::versus / key::net_joules_ratio) > 0;
  }));
  if (rows.empty()) return std::nullopt;
  std::vector<double> ratios;
  for (const Json& row : rows) ratios.push_back(value_at(row, key::versus / key::net_joules_ratio));
  const auto [least, most] = std::ranges::minmax(ratios);
  const std::string mean = times(geometric_mean(ratios));
  const std::string spread = rows.size() == 1
                                 ? fmt::format("on {}", text_of(rows.front(), added::work))
                                 : fmt::format("as a geometric mean over {} layers, from {} to {}",
                                               rows.size(), times(least), times(most));
  return Finding{mean,
                 "cuDNN's net energy, to convolve in FP16",
                 fmt::format("On the {}, our FP16 convolution takes {} cuDNN's net energy, {}.",
                             card_of(rows.front(), results), mean, spread),
                 {Evidence::measured}};
}

std::vector<Rivalry> conv_rivalries(const Results& results) {
  return {{"Convolutions", "cuDNN", labelled_layers(results), [](const Json& row) {
             return fmt::format("the {} convolution “{}”", text_of(row, added::format_label),
                                text_of(row, added::work));
           }}};
}

}  // namespace

Chapter conv_chapter() {
  return {.name = "conv",
          .heading = "convolution",
          .place = 17,
          .covers = [](const Json& row) { return is_of(row, "conv"); },
          .steps = conv_steps,
          .section = conv_section,
          .findings =
              [](const Results& results) {
                return std::vector<RankedFinding>{{conv_finding(results)}};
              },
          .rivalries = conv_rivalries};
}

}  // namespace tj::workloads::chapters
