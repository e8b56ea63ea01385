#pragma once

#include <span>
#include <vector>

#include "tensorjoule/grid.hpp"

namespace tj::grid {

/// Adds a buffer with several users to `bands`. Each starts at the buffer's first cell, so their
/// reads add up over the common prefix. Reorders `users`.
void add_shared_buffer(std::span<Band> users, std::vector<Band>& bands);

/// Lays `calls` times the reads of `scratch` over `shared`, cell on cell from the first.
void overlay(const std::vector<Band>& scratch, std::uint64_t calls, std::vector<Band>& shared);

/// Puts the bands in their cheapest order, the most read first, and gives its cost.
Cost pack(std::vector<Band>& bands);

}  // namespace tj::grid
