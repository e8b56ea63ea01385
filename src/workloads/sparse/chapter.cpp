#include "workloads/chapter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "page/parts.hpp"
#include "tensorjoule/sparse/weights.hpp"
#include "tensorjoule/workloads/sparse.hpp"
#include "workloads/explain/split.hpp"
#include "workloads/probe/floors.hpp"

namespace tj::workloads::chapters {
namespace {

std::vector<ReportStep> sparse_steps(const StepOptions& report) {
  std::vector<ReportStep> steps;
  for (const Format format : formats_of(Recipe::plain)) {
    if (!can_be_sparse(format)) continue;
    const GemmStudyOptions chosen{
        .shapes = {kStudyShape},
        .formats = {format},
        // As cuSPARSELt sums.
        .accumulation = is_fp8(format) ? Accumulation::fast : Accumulation::accurate,
        .protocol = report.protocol};
    steps.push_back({fmt::format("sparse {} GEMM", name(format)),
                     [chosen](const std::vector<Json>& finished, const Observer& observer) {
                       SparseStudyOptions options{chosen};
                       options.products.finished_rows = finished;
                       study_sparse(options, observer);
                     }});
  }
  return steps;
}

Rows sparse_rows(const Results& results) {
  return rows_where(results.measured, [](const Json& row) {
    return is_of(row, "gemm") && get(row, key::sparse) == true;
  });
}

Chart sparse_chart(const Subject& product) {
  Chart chart{
      .title = fmt::format("Energy of the {} product", product.title),
      .caption = "Further left is cheaper. “Dense” is our kernel that multiplies the zeros too.",
      .x = {.title = "Net energy (logarithmic)", .unit = "J"},
      .y = {.categories = distinct(product.measured, added::format_label)}};
  const std::vector<std::string>& lines = chart.y.categories;
  chart.series =
      measured_series(product.measured, Line::none, [&](const Json& row) -> std::optional<Point> {
        const auto line = std::ranges::find(lines, text_of(row, added::format_label));
        if (line == lines.end()) return std::nullopt;
        return Point{coordinate(row, key::net_joules), {static_cast<double>(line - lines.begin())}};
      });
  return chart;
}

void add_sparse_product_tables(Section& section, const Results& results) {
  const Columns product{.columns = {{"Product", row_label, Align::left}}};
  const Rows measured = sparse_rows(results);
  Columns costs = cost_columns(results);
  std::erase_if(costs.columns, [](const Column& column) { return column.heading == "Kernel"; });
  costs.columns.push_back(error_column("Error", key::relative_error));
  add_table(section,
            {"Products with 2:4 weights",
             "All multiply the same pruned weights: “own” and cuSPARSELt skip their zeros, and "
             "“dense” is the kernel that does not. The error is against FP64 on those weights. "
             "cuSPARSELt leaves FP8 sums in the tensor core, and so does every kernel that the "
             "report measures beside it. The predictor has no model of such a kernel.",
             Prominence::main},
            measured, {product, costs});

  const Rows own = rows_where(rows_with(measured, key::impl, name(SparseImpl::own)), is_sound);
  add_table(section,
            {"What skipping the zeros saves", "Less than one is cheaper.", Prominence::main}, own,
            {product, versus_columns("Over cuSPARSELt", key::versus),
             versus_columns("Over dense", key::versus_dense)});

  const Column over_floor{
      "Net", [](const Json& row) {
        return times(net_of(row) / value_at(row, added::floor / key::net_joules));
      }};
  add_table(section,
            {"Sparse products and their floors",
             "A floor is the probe's loop of nothing but the sparse instruction, scaled to the "
             "same work."},
            with_floors({.measured = own}, results),
            {product,
             {"Its floor",
              Evidence::measured,
              {quantity_column("Net", added::floor / key::net_joules, "J")}},
             {"Kernel over floor", Evidence::measured, {over_floor}}});
}

void add_pruning_table(Section& section, const Results& results) {
  add_table(
      section,
      {"What pruning costs in accuracy",
       "Each trained network is pruned by magnitude, and then fine-tuned under that mask.",
       Prominence::main},
      rows_where(results.measured_of("train"),
                 [](const Json& row) { return has(row, key::pruned_test_accuracy); }),
      {{.columns = {text_column("Layers", key::layers), text_column("Data", key::data),
                    text_column("Precision", added::format_label), text_column("Seed", key::seed)}},
       {"Test accuracy",
        Evidence::measured,
        {percentage_column("Dense", key::dense_test_accuracy, 2),
         percentage_column("Pruned", key::pruned_test_accuracy, 2),
         percentage_column("Fine-tuned", key::test_accuracy, 2)}},
       {"As INT8",
        Evidence::measured,
        {percentage_column("Dense", key::dense_int8_test_accuracy, 2),
         percentage_column("Fine-tuned", key::int8_test_accuracy, 2)}}});
}

Section sparsity_section(const Results& results) {
  Section section{.id = "sparsity",
                  .title = "Sparsity",
                  .introduction =
                      "Where at most two of each four weights are not zero, the tensor cores can "
                      "skip the others. That halves the multiplications, but not the traffic of "
                      "the other operand or of the result."};
  add_chart(section, sparse_chart(first_of(results.sparse_products)));
  add_sparse_product_tables(section, results);
  for (const Subject& product : results.sparse_products) add_prediction_table(section, product);
  add_pruning_table(section, results);
  return section;
}

MaybeFinding saving_from_sparsity(const Results& results) {
  const auto net_ratio = [](const Json& row, const ObjectKey& versus) {
    return value_at(row, versus / key::net_joules_ratio);
  };
  Rows rows = first_run(rows_where(sparse_rows(results), [&](const Json& row) {
    return is_sound(row) && net_ratio(row, key::versus_dense) > 0 &&
           text_of(row, key::fill) == "random" &&
           get(row, key::recipe).value_or("plain") == "plain" && !has(row, key::epilogue) &&
           !has(row, key::scales);
  }));
  if (rows.empty()) return std::nullopt;
  const std::string shape = text_of(rows.front(), key::shape);
  std::vector<double> ratios;
  std::vector<std::string> items;
  for (const Json& row : rows_with(rows, key::shape, shape)) {
    ratios.push_back(net_ratio(row, key::versus_dense));
    items.push_back(
        fmt::format("{} in {}", times(ratios.back()), text_of(row, added::format_label)));
  }
  return Finding{
      times(geometric_mean(ratios)),
      "the energy, when half the weights are zero",
      fmt::format("If two of each four weights are pruned to zero, the GPU can skip them. For the "
                  "{} product{}, that takes this share of "
                  "the energy of multiplying them all: {}. Pruning can cost accuracy.",
                  product_label(rows.front()), on_other_card(rows.front(), results), listed(items)),
      {Evidence::measured}};
}

std::vector<Rivalry> sparse_rivalries(const Results& results) {
  return {{"Sparse products", "cuSPARSELt", sparse_rows(results), product_case}};
}

}  // namespace

Chapter sparse_chapter() {
  return {.name = "sparse",
          .heading = "sparsity",
          .place = 15,
          .covers =
              [](const Json& row) { return get(row, key::sparse) == true && !is_of(row, "probe"); },
          .steps = sparse_steps,
          .section = sparsity_section,
          .findings =
              [](const Results& results) {
                return std::vector<RankedFinding>{{saving_from_sparsity(results), 40}};
              },
          .rivalries = sparse_rivalries};
}

}  // namespace tj::workloads::chapters
