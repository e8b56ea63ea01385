// What the page says of products whose weights are prepared.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/gemm/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

/// The recipe, after the element that a reader knows it by.
std::string weights_label(const Json& row) {
  std::string recipe = text_of(row, key::recipe);
  if (recipe == "mxfp4") return "FP4 (mxfp4)";
  if (recipe == "mxfp6") return "FP6 E3M2 (mxfp6)";
  if (recipe == "w4a16") return "INT4 (w4a16)";
  if (recipe == "w8a16") return "INT8 (w8a16)";
  return recipe;
}

/// What a row with a recipe shares with its baseline.
std::string recipe_ground(const Json& row) {
  std::string text;
  for (const Field& key : std::to_array<Field>(
           {key::run, key::shape, key::batch, key::groups, key::format, key::cold, key::fill})) {
    text += text_of(row, key) + "\n";
  }
  return text;
}

/// Accepts the library's rows that stand beside a recipe's.
RowFilter baselines_of_recipes(const Results& results) {
  std::set<std::string> grounds;
  for (const Subject& product : results.products) {
    for (const Json& row : product.measured) {
      if (has_recipe(row)) grounds.insert(recipe_ground(row));
    }
  }
  return [grounds = std::move(grounds)](const Json& row) {
    return text_of(row, key::impl) == "cublaslt" && grounds.contains(recipe_ground(row));
  };
}

}  // namespace

bool has_recipe(const Json& row) { return get(row, key::recipe).value_or("plain") != "plain"; }

Rows recipe_rows(const Results& results) {
  const RowFilter is_baseline = baselines_of_recipes(results);
  return rows_where(results.measured, [&](const Json& row) {
    return is_of(row, "gemm") && get(row, key::sparse) != true &&
           (has_recipe(row) || is_baseline(row));
  });
}

std::vector<const Subject*> plain_products(const Results& results) {
  const RowFilter is_baseline = baselines_of_recipes(results);
  const auto goes_with_recipes = [&](const Json& row) {
    return has_recipe(row) || is_baseline(row);
  };
  std::vector<const Subject*> plain;
  for (const Subject& product : results.products) {
    if (product.measured.empty() || !product.study.empty() ||
        !std::ranges::all_of(product.measured, goes_with_recipes)) {
      plain.push_back(&product);
    }
  }
  return plain;
}

void add_recipe_table(Section& section, const Results& results) {
  Rows lines = recipe_rows(results);
  for (Json& line : lines) {
    if (!is_sound(line)) erase(line, key::versus);
  }
  Columns costs = cost_columns(results);
  std::erase_if(costs.columns, [](const Column& column) { return column.heading == "Kernel"; });
  costs.columns.push_back(error_column("Error", key::relative_error));
  costs.columns.push_back(error_column("From unquantised", key::quantisation_error));
  add_table(
      section,
      {"Weights in fewer bits",
       "Hopper has no FP4 or FP6 arithmetic: mxfp4 and mxfp6 keep the weights in E2M1 and E3M2, "
       "and widen them in registers. Cold weights come from HBM in every call. The error is the "
       "kernel's, against FP64 on the dequantised operands; the distance from the unquantised "
       "product is what the recipe loses on this fill.",
       Prominence::main},
      lines,
      {{.columns = {{"Product", row_label, Align::left}}},
       costs,
       versus_columns("Over plain cuBLASLt", key::versus)});
}

MaybeFinding narrow_weights_finding(const Results& results) {
  const auto ratio_of = [](const Json& row) {
    return value_at(row, key::versus / key::net_joules_ratio);
  };
  const auto same = [](const Json& one, const Json& other, const Field& key) {
    return text_of(one, key) == text_of(other, key);
  };
  Rows rows = rows_where(sound_rows(recipe_rows(results), results.lead_run), [&](const Json& row) {
    return get(row, key::cold) == true && ratio_of(row) > 0 && !has(row, key::epilogue) &&
           text_of(row, key::fill) == "random";
  });
  if (rows.empty()) return std::nullopt;
  const Json first = rows.front();
  std::erase_if(rows, [&](const Json& row) {
    return !same(row, first, key::shape) || !same(row, first, key::format);
  });
  std::ranges::stable_sort(rows, {}, ratio_of);
  std::vector<std::string> items;
  for (const Json& row : rows) {
    items.push_back(fmt::format("{} in {}", times(ratio_of(row)), weights_label(row)));
  }
  const std::string format = text_of(first, added::format_label);
  return Finding{
      times(ratio_of(rows.front())),
      "the energy, with weights in " + weights_label(rows.front()),
      fmt::format(
          "A language model reads all its weights from memory for each token that it writes. "
          "For one such product, {}, weights in fewer bits take this share of the energy of "
          "{} weights on cuBLASLt: {}. They are also less exact.",
          text_of(first, key::shape), format, listed(items)),
      {Evidence::measured}};
}

}  // namespace tj::workloads::chapters
