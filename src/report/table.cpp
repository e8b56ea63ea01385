#include "report/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/fields.hpp"
#include "report/units.hpp"

namespace tj::report {
namespace {

/// One long cell must not widen every line to match.
constexpr std::size_t kMaxPaddedWidth = 100;

std::size_t code_points(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0) != 0x80; });
}

std::optional<double> margin_of(const Json& row, const std::string& key, double value) {
  const auto interval = range_of(row, key + "_interval");
  if (!interval) return std::nullopt;
  return std::max(interval->high - value, value - interval->low);
}

}  // namespace

Column text_column(std::string heading, std::string key) {
  return {std::move(heading), [key = std::move(key)](const Json& row) { return text_of(row, key); },
          Align::left};
}

Column count_column(std::string heading, std::string key) {
  return {std::move(heading),
          [key = std::move(key)](const Json& row) { return grouped(text_of(row, key)); }};
}

Column number_column(std::string heading, std::string key, int digits) {
  return {std::move(heading), [key = std::move(key), digits](const Json& row) {
            const auto value = number_of(row, key);
            return value ? significant(*value, digits) : "";
          }};
}

Column quantity_column(std::string heading, std::string key, std::string unit, int digits) {
  return {std::move(heading),
          [key = std::move(key), unit = std::move(unit), digits](const Json& row) -> std::string {
            const auto value = number_of(row, key);
            if (!value) return "";
            const auto margin = margin_of(row, key, *value);
            return margin ? quantity_with_margin(*value, *margin, unit, digits)
                          : quantity(*value, unit, digits);
          }};
}

Column ratio_column(std::string heading, std::string key) {
  return {std::move(heading), [key = std::move(key)](const Json& row) -> std::string {
            const auto value = number_of(row, key);
            if (!value) return "";
            const auto margin = margin_of(row, key, *value);
            if (!margin) return times(*value);
            const double hundredths = std::max(1.0, std::ceil(*margin * 100 - 1e-6));
            return fmt::format("{:.2f} ± {:.2f}×", *value, hundredths / 100);
          }};
}

std::string terminal_table(const std::vector<Json>& rows, const std::vector<Column>& columns) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const Column& column : columns) {
    std::vector<std::string> cells = {column.heading};
    for (const Json& row : rows) cells.push_back(printable(column.cell(row)));
    if (std::all_of(cells.begin() + 1, cells.end(), std::mem_fn(&std::string::empty))) continue;

    std::size_t width = 0;
    for (std::string& cell : cells) {
      if (cell.empty() && column.align == Align::right) cell = "-";
      width = std::max(width, std::min(code_points(cell), kMaxPaddedWidth));
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(width - std::min(width, code_points(cells[i])), ' ');
      lines[i] += column.align == Align::left ? cells[i] + padding : padding + cells[i];
      lines[i] += "  ";
    }
  }
  if (lines.front().empty()) return "";

  std::string table;
  for (const std::string& line : lines) {
    table.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c < 0x20 || c == 0x7F; }, ' ');
  return safe;
}

}  // namespace tj::report
