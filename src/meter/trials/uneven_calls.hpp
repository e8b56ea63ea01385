#pragma once

#include <span>

#include "meter/board/ticks.hpp"
#include "tensorjoule/meter/measurement.hpp"

namespace tj::meter {

/// A trial from tick to tick misses the ends of a turn of slow calls, and takes them to draw the
/// mean. Every turn has the same ends, so no interval shows how wrong that is.
///
/// Tells whether the calls behind `measured` are so uneven that it matters. `turns` are the times
/// that they filled, and no contender's mean power is above `highest_watts`.
bool hides_uneven_ends(const Measurement& measured, std::span<const Interval> turns,
                       std::span<const Tick> ticks, double highest_watts);

}  // namespace tj::meter
