#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/core/shape.hpp"

/// The grid model of data movement: reading the cell at address a costs ⌈√a⌉ steps of 1 fJ, and
/// everything else is free. See docs/guide/grid.md.
namespace tj::grid {

/// An exact number of steps or reads; they outgrow 64 bits.
using Count = __uint128_t;

std::string to_string(Count count);

constexpr double joules(Count steps) { return static_cast<double>(steps) / 1e15; }

struct Cost {
  Count steps = 0;
  Count reads = 0;
  std::uint64_t cells = 0;  ///< distinct addresses in use

  bool operator==(const Cost&) const = default;
};

/// Neighbouring cells that are read equally often.
struct Band {
  std::uint64_t cells = 0;
  Count reads_per_cell = 0;
};

/// A pass of `examples` rows through a chain of matrix products, at most `batch` rows at a time.
struct Workload {
  std::vector<std::int64_t> layers;  ///< the input's width, then each layer's
  std::int64_t examples = 0;
  std::int64_t batch = 0;
};

/// A matrix product is a pass through one layer.
Workload product_workload(const Shape& shape);

Count macs(const Workload& workload);

/// No classical program takes fewer steps, whatever its batch. See docs/internals/grid-bound.md.
Count lower_bound(const Workload& workload);

enum class Schedule : std::uint8_t { naive, sa_cache, nested };

Schedule parse_schedule(std::string_view name);
std::string_view to_string(Schedule schedule);

/// The best tiles that a schedule's search found, and their exact cost.
struct Plan {
  Cost cost;
  std::int64_t rows = 0;  ///< that go through the layers together; at most the batch
  std::string tiles;
  std::vector<Band> layout;  ///< from address 1 outwards
  /// Writes the v0 program that has this cost. Refuses one of more than 512³ MACs.
  std::function<void(std::ostream&)> emit;
};

/// Told ten times a second how many candidates a search has priced. It may throw to stop the
/// search.
using SearchProgress = std::function<void(std::uint64_t candidates)>;

/// Deterministic: equal arguments give equal plans.
Plan plan(const Workload& workload, Schedule schedule, const SearchProgress& progress = {});

/// With given tiles, spelt as Plan::tiles is, in place of a search.
Plan plan(const Shape& shape, Schedule schedule, std::string_view tiles);

}  // namespace tj::grid
