#include <array>

#include "core/fail.hpp"
#include "grid/schedule/nested.hpp"
#include "grid/schedule/panels.hpp"
#include "grid/schedule/sa_cache.hpp"
#include "tensorjoule/core/choices.hpp"
#include "tensorjoule/core/sizes.hpp"

namespace tj::grid {
namespace {

constexpr std::array<std::string_view, 3> kScheduleNames = {"naive", "sa-cache", "nested"};

Tile parse_tile(std::string_view text, const Shape& shape) {
  const auto sides = factors_of(text);
  if (sides.size() != 2) refuse("an sa-cache tile is TIxTJ, such as 8x4");
  const std::int64_t rows = parse_size(sides[0], "the tile's rows");
  const std::int64_t columns = parse_size(sides[1], "the tile's columns");
  if (shape.m % rows != 0 || shape.n % columns != 0) {
    refuse("a tile of {}x{} does not divide {}x{}; the nested schedule takes uneven tiles", rows,
           columns, shape.m, shape.n);
  }
  return {static_cast<std::uint64_t>(rows), static_cast<std::uint64_t>(columns)};
}

}  // namespace

Schedule parse_schedule(std::string_view name) {
  return parse_choice<Schedule>(name, kScheduleNames, "schedule");
}

std::string_view to_string(Schedule schedule) {
  return kScheduleNames[static_cast<std::size_t>(schedule)];
}

Plan plan(const Workload& workload, Schedule schedule, const SearchProgress& progress) {
  validate(workload);
  Pulse pulse(progress);
  if (schedule == Schedule::sa_cache) return sa_cache_plan(workload, search_tiles(workload, pulse));
  return (schedule == Schedule::nested ? search_nests(workload, pulse) : NestedPass(workload, {}))
      .plan();
}

Plan plan(const Shape& shape, Schedule schedule, std::string_view tiles) {
  const Workload workload = product_workload(shape);
  validate(workload);
  if (schedule == Schedule::naive)
    refuse("the naive schedule has no tiles; use sa-cache or nested");
  if (schedule == Schedule::sa_cache) return sa_cache_plan(workload, {parse_tile(tiles, shape)});
  return panels_plan(shape, tiles);
}

}  // namespace tj::grid
