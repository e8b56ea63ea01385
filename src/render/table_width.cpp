#include "render/table_width.hpp"

#include <algorithm>

#include "render/svg.hpp"
#include "tensorjoule/core/text.hpp"

namespace tj::render {
namespace {

constexpr std::size_t kShortCell = 12;  // characters
constexpr std::size_t kLongCell = 40;

// In pixels.
constexpr double kTableRoom = 1190;
constexpr double kCellPadding = 16;
constexpr double kLongCellWidth = 200;
constexpr double kBadgeWidth = 112;

// A quantity's unit, and its margin in small type, are narrower than text_width() takes them for.
constexpr double kQuantityShare = 0.93;

double least_width(std::string_view cell, Breaks breaks) {
  if (breaks == Breaks::anywhere) return kLongCellWidth;
  if (breaks == Breaks::never) {
    const bool is_quantity = cell.ends_with('J') || cell.find(" ± ") != std::string_view::npos;
    return text_width(cell) * (is_quantity ? kQuantityShare : 1) + kCellPadding;
  }
  double width = 0;
  for (const std::string_view word : split(cell, " ")) width = std::max(width, text_width(word));
  return width + kCellPadding;
}

double least_width(const ColumnGroup& group) {
  double sum = 0;
  for (const FilledColumn& column : group.columns) {
    double width = least_width(column.heading, breaks_of(column.heading, Align::left));
    for (const std::string& cell : column.cells) {
      width = std::max(width, least_width(cell, breaks_of(cell, column.align)));
    }
    sum += width;
  }
  return std::max(sum, group.evidence ? kBadgeWidth : 0);
}

}  // namespace

Breaks breaks_of(std::string_view cell, Align align) {
  const std::size_t length = code_points(cell);
  if (length > kLongCell) return Breaks::anywhere;
  return length > kShortCell && align == Align::left ? Breaks::at_spaces : Breaks::never;
}

std::vector<std::vector<const ColumnGroup*>> groups_that_fit(const Table& table) {
  const ColumnGroup* const identity = &table.groups.front();
  const double room = kTableRoom - least_width(*identity);
  std::vector<std::vector<const ColumnGroup*>> parts = {{identity}};
  double used = 0;
  for (const ColumnGroup& group : table.groups) {
    if (&group == identity) continue;
    const double width = least_width(group);
    if (used > 0 && used + width > room) {
      parts.push_back({identity});
      used = 0;
    }
    parts.back().push_back(&group);
    used += width;
  }
  return parts;
}

}  // namespace tj::render
