#include <fmt/core.h>

#include <algorithm>

#include "page/parts.hpp"
#include "workloads/gemm/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

/// Those measured, in the record's order, then those that only the A100 study has.
std::vector<std::string> formats_of(const Subject& product) {
  Rows rows = product.measured;
  rows.insert(rows.end(), product.study.begin(), product.study.end());
  return distinct(rows, key::format);
}

std::string estimate_text(const Json& row) {
  const std::string range = range_column("", key::joules_range, "J", 3).cell(row);
  return range.empty() ? quantity_column("", key::joules, "J").cell(row) : range;
}

Chart format_chart(const Subject& product) {
  const std::vector<std::string> formats = formats_of(product);
  if (formats.empty()) return {};
  Chart chart{.title = fmt::format("Energy of the {} product, by format", product.title),
              .caption =
                  "Further left is cheaper. Most error bars, which are confidence intervals, are "
                  "narrower than their markers.",
              .x = {.title = "Net energy (logarithmic)", .unit = "J"}};
  if (!product.study.empty()) {
    chart.caption += " The rings are a published study of an older card, with its trial SD.";
  }
  if (!product.modelled.empty()) {
    chart.caption += " The dashed lines are a model that counts only the movement of data.";
  }
  for (const std::string& format : formats) chart.y.categories.push_back(format_label(format));

  const Placement by_format = [&](const Json& row) -> std::optional<Point> {
    const auto found = std::ranges::find(formats, text_of(row, key::format));
    if (found == formats.end()) return std::nullopt;
    return Point{coordinate(row, key::net_joules), {static_cast<double>(found - formats.begin())}};
  };
  chart.series = measured_series(product.measured, Line::none, by_format);
  chart.series.push_back(study_series(product.study, by_format));
  const Placement at_top = [](const Json& row) { return Point{coordinate(row, key::joules), {0}}; };
  for (Series& model : modelled_series(product.modelled, at_top)) {
    // The model has no formats, so its one figure is a line across them all.
    model.points.push_back({model.points.back().x, {static_cast<double>(formats.size() - 1)}});
    chart.series.push_back(std::move(model));
  }
  return chart;
}

void add_product_tables(Section& section, const Subject& product, const Results& results) {
  Rows lines = side_by_side(product, key::format, formats_of(product));
  for (Json& line : lines) {
    slot(line, added::estimate) =
        row_with(product.estimates, key::format, text_of(line, key::format));
  }
  const Column format = text_column("Format", added::format_label);
  const Column estimate = {"A100 estimate", [](const Json& line) {
                             return estimate_text(field(line, added::estimate));
                           }};
  Columns costs = cost_columns(results);
  costs.columns.push_back(error_column("Error", key::relative_error));
  Columns published = study_columns();
  published.columns.push_back(once(estimate));
  add_table(section,
            {fmt::format("One {} product", product.title),
             "Error is relative, in the Frobenius norm, to a wider product of the same stored "
             "operands. The estimates are rough, and some not comparable; their derivations are "
             "below. The grid model's cells have no width, so it prices all formats alike.",
             Prominence::main},
            lines, {{.columns = {format}}, costs, published, grid_columns()});

  std::erase_if(lines, [](const Json& line) { return !is_sound(line); });
  add_table(section,
            {fmt::format("Ratios at {}", product.title),
             "Each is the measured line's cost over the other's, so less than one is cheaper."},
            lines, ratio_columns(format));

  add_table(section,
            {"Where the A100 estimates come from",
             "None of these papers measured this product; the A100 study derived the figures.",
             Prominence::detail},
            product.estimates,
            {{.columns = {format}},
             {"",
              Evidence::literature,
              {{"Energy", estimate_text},
               text_column("Derivation", key::method),
               text_column("Source", key::source)}}});
}

}  // namespace

Section precision_section(const Results& results) {
  Section section{
      .id = "precision",
      .title = "Precision",
      .introduction =
          "The same dense matrix product in each number format, on tensorjoule's own "
          "kernels and on cuBLASLt. Gross energy is all that the board drew; net energy "
          "is that less what it draws when idle."};
  if (results.products.empty()) return section;
  add_chart(section, format_chart(results.products.front()));
  add_chart(section, error_chart(results));
  for (const Subject* product : plain_products(results)) {
    add_product_tables(section, *product, results);
  }
  add_error_table(section, results);
  add_recipe_table(section, results);
  return section;
}

}  // namespace tj::workloads::chapters
