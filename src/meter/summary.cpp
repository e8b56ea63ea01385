#include "meter/summary.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "meter/board/rest.hpp"
#include "meter/doubts.hpp"
#include "meter/trials/swings.hpp"

namespace tj::meter {
namespace {

Estimate estimate_of(const Measurement& m, double (Trial::*quantity)() const,
                     const Uncertainty& shared = {}) {
  const std::vector<double> values = values_of(m.trials, quantity);
  const double centre = mean(values);
  const double half_width = (uncertainty_of(m, quantity) + shared).half_width();
  return {centre, {centre - half_width, centre + half_width}, standard_deviation(values)};
}

Interval baseline_range(std::span<const Trial> trials) {
  const auto net_with = [&](double Trial::*idle) {
    return mean(
        values_of(trials, [&](const Trial& t) { return t.joules() - t.*idle * t.seconds(); }));
  };
  const double before = net_with(&Trial::idle_before_watts);
  const double after = net_with(&Trial::idle_after_watts);
  return {std::min(before, after), std::max(before, after)};
}

/// A status is read just after a tick and tells of the time before, so the first ones in a window
/// may still show the previous contender.
bool describes(double status_seconds, const Trial& trial) {
  constexpr double kSensorLag = 0.15;
  constexpr double kAfterTick = 0.01;
  const double since = status_seconds - trial.start_seconds;
  return since > std::min(kSensorLag, trial.window_seconds / 2) &&
         since < trial.window_seconds + kAfterTick;
}

Measurement summarise_contender(const Observations& seen, std::size_t contender) {
  const std::span<const Trial> trials = seen.trials[contender];
  if (trials.size() < 2) {
    fail(ErrorKind::cannot_measure,
         "fewer than two trials held two ticks of the energy counter; make the trials longer");
  }
  Measurement m{.protocol = seen.protocol,
                .trials = {trials.begin(), trials.end()},
                .idle_windows = seen.idle_windows};
  if (!seen.slices.empty()) m.slices = seen.slices[contender];
  // A sum over boards has no log, and each of its boards is judged apart.
  if (!seen.log.readings.empty()) {
    mark_busy_windows(m.idle_windows, seen.board, seen.log.whole_module);
  }
  m.seconds = estimate_of(m, &Trial::seconds);
  m.joules = estimate_of(m, &Trial::joules);
  m.net_joules = estimate_of(m, &Trial::net_joules,
                             idle_uncertainty(seen.idle_windows).scaled(m.seconds.value));
  m.net_joules_baseline_range = baseline_range(trials);
  m.seconds.interval.low = std::max(m.seconds.interval.low, 0.0);
  m.joules.interval.low = std::max(m.joules.interval.low, 0.0);

  m.telemetry = telemetry_of(
      seen.log.statuses,
      [&](double seconds) {
        return std::ranges::any_of(trials,
                                   [&](const Trial& trial) { return describes(seconds, trial); });
      },
      seen.fewest_power_samples);
  m.telemetry.power_watts = m.joules.value / m.seconds.value;
  m.telemetry.idle_watts = mean(values_of(trials, &Trial::idle_watts));
  m.telemetry.whole_module = seen.log.whole_module;

  Doubts doubts = doubts_about_group(seen, m);
  add_doubts_about_trials(doubts, seen.board, m);
  doubts.add_to(m);
  if (!m.trusted) m.readings = seen.log.readings;

  for (Trial& trial : m.trials) trial.start_seconds -= seen.start;
  for (Trial& slice : m.slices) slice.start_seconds -= seen.start;
  for (IdleWindow& window : m.idle_windows) window.start_seconds -= seen.start;
  for (Reading& reading : m.readings) reading.seconds -= seen.start;
  return m;
}

}  // namespace

Doubts doubts_about_group(const Observations& seen, const Measurement& m) {
  Doubts doubts =
      doubts_about_board(seen.board, seen.log, seen.own_processes, m.telemetry, m.idle_windows);
  add_doubts_about_rests(doubts, m.idle_windows);
  doubts.add(seen.doubts);
  return doubts;
}

std::vector<Measurement> summarise(const Observations& seen) {
  const std::uint64_t group = fresh_seed() | 1;
  std::vector<Measurement> measurements;
  for (std::size_t contender = 0; contender < seen.trials.size(); ++contender) {
    measurements.push_back(summarise_contender(seen, contender));
    measurements.back().group = group;
  }
  return measurements;
}

Telemetry telemetry_of(std::span<const TimedStatus> statuses,
                       const std::function<bool(double)>& inside,
                       std::size_t fewest_power_samples) {
  std::vector<Status> chosen;
  std::uint64_t reasons = 0;
  for (const auto& [seconds, status] : statuses) {
    if (!inside(seconds)) continue;
    chosen.push_back(status);
    reasons |= status.throttle_reasons;
  }
  const auto known = [&](std::optional<double> Status::*field) {
    std::vector<double> values;
    for (const Status& status : chosen) {
      if (const std::optional<double>& value = status.*field) values.push_back(*value);
    }
    return values;
  };
  const auto mean_of = [&](std::optional<double> Status::*field) {
    const std::vector<double> values = known(field);
    return values.empty() ? std::nullopt : std::optional(mean(values));
  };
  // A handful of instants, or instants of a bursty load, say little about the mean power.
  const std::vector<double> watts = known(&Status::power_watts);
  const bool telling =
      watts.size() >= fewest_power_samples && error_of_mean(watts).half_width() < 0.1 * mean(watts);
  return {.sampled_power_watts = telling ? std::optional(mean(watts)) : std::nullopt,
          .sm_clock_mhz = mean_of(&Status::sm_clock_mhz),
          .utilisation_percent = mean_of(&Status::utilisation_percent),
          .temperature_celsius = mean_of(&Status::temperature_celsius),
          .throttle_reasons = throttle_names(reasons)};
}

Uncertainty uncertainty_of(const Measurement& m, double (Trial::*quantity)() const) {
  if (m.slices.empty()) return error_of_mean(values_of(m.trials, quantity));
  // The trials set the scale, since a caller may have recounted their calls.
  const auto calls = [](std::span<const Trial> windows) {
    return mean(values_of(windows, &Trial::calls)) * static_cast<double>(windows.size());
  };
  return swing_uncertainty(m.slices, quantity).scaled(calls(m.slices) / calls(m.trials));
}

Uncertainty idle_uncertainty(std::span<const IdleWindow> windows) {
  Uncertainty sum;
  for (const IdleWindow& window : windows) {
    sum = sum + Uncertainty{window.standard_error_watts, std::max(window.steps - 1.0, 1.0)};
  }
  return windows.empty() ? sum : sum.scaled(1 / static_cast<double>(windows.size()));
}

}  // namespace tj::meter
