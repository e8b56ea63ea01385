#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "meter/board/sampler.hpp"
#include "meter/doubts.hpp"
#include "meter/statistics.hpp"

namespace tj::meter {

inline constexpr std::size_t kFewestPowerSamples = 30;

/// All that was seen while a group was measured. Times are the clock's.
struct Observations {
  Board board;
  Protocol protocol;
  double start = 0;
  Log log;
  std::vector<IdleWindow> idle_windows;
  std::vector<std::vector<Trial>> trials;  ///< by contender
  int own_processes = 1;                   ///< how many may hold a context without being strangers
  std::vector<std::vector<Trial>> slices;  ///< by contender, or none; see Measurement
  std::size_t fewest_power_samples = kFewestPowerSamples;
  Doubts doubts;  ///< about every contender
};

std::vector<Measurement> summarise(const Observations& seen);

/// Those doubts of `measurement` that lie with the board, and not with the contender's trials.
Doubts doubts_about_group(const Observations& seen, const Measurement& measurement);

/// The means of the statuses for which `inside` holds, given their time.
Telemetry telemetry_of(std::span<const TimedStatus> statuses,
                       const std::function<bool(double)>& inside,
                       std::size_t fewest_power_samples = kFewestPowerSamples);

/// The uncertainty of a quantity's mean over the measurement's trials.
Uncertainty uncertainty_of(const Measurement& measurement, double (Trial::*quantity)() const);

/// The uncertainty of the windows' mean power, which all trials share and so do not show.
Uncertainty idle_uncertainty(std::span<const IdleWindow> windows);

template <class Quantity>
std::vector<double> values_of(std::span<const Trial> trials, Quantity quantity) {
  std::vector<double> values;
  for (const Trial& trial : trials) values.push_back(std::invoke(quantity, trial));
  return values;
}

}  // namespace tj::meter
