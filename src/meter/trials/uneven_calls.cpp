#include "meter/trials/uneven_calls.hpp"

#include <algorithm>

namespace tj::meter {
namespace {

constexpr double kUnevenFactor = 1.5;  // between two steps of the counter; steady work has less
constexpr double kNotableEnds = 0.02;  // of the net energy

}  // namespace

bool hides_uneven_ends(const Measurement& measured, std::span<const Interval> turns,
                       std::span<const Tick> ticks, double highest_watts) {
  const double watts = measured.telemetry.power_watts;
  double least = watts;
  double most = watts;
  double turn_seconds = 0;
  double end_seconds = 0;
  for (const auto& [start, end] : turns) {
    turn_seconds += end - start;
    for (std::size_t i = 1; i < ticks.size(); ++i) {
      const double from = ticks[i - 1].seconds;
      const double to = ticks[i].seconds;
      if (to <= start || from >= end) continue;
      const double step = watts_between(ticks[i - 1], ticks[i]);
      const bool inside = from >= start && to <= end;
      if (inside) least = std::min(least, step);
      if (!inside) end_seconds += to - from;
      // A step across an end tells only if no steady neighbour could explain it.
      if (inside || step > kUnevenFactor * highest_watts) most = std::max(most, step);
    }
  }
  const double worst_error = end_seconds / turn_seconds * std::max(most - watts, watts - least);
  return most > kUnevenFactor * least &&
         worst_error > kNotableEnds * (watts - measured.telemetry.idle_watts);
}

}  // namespace tj::meter
