#include "tensorjoule/render/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tensorjoule/record/keys.hpp"
#include "tensorjoule/render/units.hpp"

namespace tj::render {
namespace {

std::optional<double> margin_of(const Json& row, const Field& key, double value) {
  const auto interval = interval_of(row, key);
  if (!interval) return std::nullopt;
  return std::max(interval->high - value, value - interval->low);
}

}  // namespace

Column text_column(std::string heading, const Field& key) {
  return {std::move(heading), [key](const Json& row) { return text_of(row, key); }, Align::left};
}

Column count_column(std::string heading, const Field& key) {
  return {std::move(heading), [key](const Json& row) { return grouped(text_of(row, key)); }};
}

Column number_column(std::string heading, const Field& key, int digits) {
  return {std::move(heading), [key, digits](const Json& row) {
            const auto value = number_of(row, key);
            return value ? significant(*value, digits) : "";
          }};
}

Column estimate_column(std::string heading, const Field& key) {
  return {std::move(heading), [key](const Json& row) -> std::string {
            const auto value = number_of(row, key);
            if (!value) return "";
            const auto margin = margin_of(row, key, *value);
            return margin ? with_margin(*value, *margin) : significant(*value);
          }};
}

Column quantity_column(std::string heading, const Field& key, std::string unit, int digits) {
  return {std::move(heading),
          [key, unit = std::move(unit), digits](const Json& row) -> std::string {
            const auto value = number_of(row, key);
            if (!value) return "";
            const auto margin = margin_of(row, key, *value);
            return margin ? quantity_with_margin(*value, *margin, unit, digits)
                          : quantity(*value, unit, digits);
          }};
}

Column percentage_column(std::string heading, const Field& key, int decimals) {
  return {std::move(heading),
          [key, decimals](const Json& row) { return percentage(value_at(row, key), decimals); }};
}

Column ratio_column(std::string heading, const Field& key) {
  return {std::move(heading), [key](const Json& row) -> std::string {
            const auto value = number_of(row, key);
            if (!value) return "";
            const auto margin = margin_of(row, key, *value);
            if (!margin) return times(*value);
            // Two decimals would show a large saving as a cost of nothing.
            if (*value > 0 && *value < 0.1) return with_margin(*value, *margin, 2) + "×";
            const double hundredths = std::max(1.0, std::ceil(*margin * 100 - 1e-6));
            return fmt::format("{:.2f} ± {:.2f}×", *value, hundredths / 100);
          }};
}

Column quotient_column(std::string heading, const Field& key, const Field& base_key) {
  return {std::move(heading), [key, base_key](const Json& row) {
            const auto value = number_of(row, key);
            const auto base = number_of(row, base_key);
            return value > 0 && base > 0 ? times(*value / *base) : "";
          }};
}

Column power_column(std::string heading) {
  return {std::move(heading), [](const Json& row) {
            const double watts = value_at(row, key::joules) / value_at(row, key::seconds);
            return std::isnormal(watts) && watts > 0 ? quantity(watts, "W") : "";
          }};
}

std::vector<FilledColumn> fill_columns(const std::vector<Json>& rows,
                                       const std::vector<Column>& columns) {
  std::vector<FilledColumn> filled;
  for (const Column& column : columns) {
    std::vector<std::string> cells(rows.size());
    std::ranges::transform(rows, cells.begin(), column.cell);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    filled.push_back({column.heading, column.align, std::move(cells)});
  }
  return filled;
}

std::string terminal_table(const std::vector<Json>& rows, const std::vector<Column>& columns) {
  return aligned(fill_columns(rows, columns));
}

}  // namespace tj::render
