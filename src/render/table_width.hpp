#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tensorjoule/render/document.hpp"

// Keeping a page's tables inside a laptop's window. The widths follow page.css.
namespace tj::render {

/// Where a cell's text may break when its table is short of room.
enum class Breaks : std::uint8_t { never, at_spaces, anywhere };

Breaks breaks_of(std::string_view cell, Align align);

/// The table's groups, dealt into as few tables as fit a window of 1280 pixels. Each starts with
/// the first group, which identifies the lines.
std::vector<std::vector<const ColumnGroup*>> groups_that_fit(const Table& table);

}  // namespace tj::render
