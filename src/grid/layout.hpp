#pragma once

#include <span>
#include <vector>

#include "tensorjoule/grid.hpp"

namespace tj::grid {

/// Adds a buffer with several users to `bands`. Each starts at the buffer's first cell, so their
/// reads add up over the common prefix. Reorders `users`.
void add_shared_buffer(std::span<Band> users, std::vector<Band>& bands);

/// Puts the bands in their cheapest order, the most read first, and gives its cost. Bands that
/// nothing reads are dropped.
Cost pack(std::vector<Band>& bands);

}  // namespace tj::grid
