#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tensorjoule/meter/measurement.hpp"

namespace tj::meter {

/// A moment at which the energy drawn so far is known.
struct Tick {
  double seconds = 0;
  double joules = 0;
};

/// The driver samples the counter as a read begins, however long the read then takes.
inline double began(const Reading& reading) { return reading.seconds - reading.read_seconds; }

/// The reading as it came, not fitted to the beat.
inline Tick unfitted_tick(const Reading& reading) { return {began(reading), reading.joules}; }

inline double watts_between(const Tick& from, const Tick& to) {
  return (to.joules - from.joules) / (to.seconds - from.seconds);
}

/// The time between the counter's changes. Missed and late readings do not disturb it.
std::optional<double> tick_period(std::span<const Reading> readings);

/// Fits each reading's time to the beat of its neighbours, and drops those too far off that beat
/// to be placed.
std::vector<Tick> fit_ticks(std::span<const Reading> readings);

std::span<const Tick> ticks_between(std::span<const Tick> ticks, double from, double to);

inline constexpr std::size_t kFewestIdleTicks = 3;

/// The mean power over at least kFewestIdleTicks ticks.
IdleWindow idle_window(std::span<const Tick> ticks);

}  // namespace tj::meter
