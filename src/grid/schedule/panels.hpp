#pragma once

#include <string_view>

#include "tensorjoule/grid.hpp"

namespace tj::grid {

/// A product in panels of columns, each with a nest of its own, as in "i3 j6 k16 | k2 i5 j10 k16".
/// A panel is as wide as its nest's largest j, and the last takes what is left.
Plan panels_plan(const Shape& shape, std::string_view nests);

}  // namespace tj::grid
