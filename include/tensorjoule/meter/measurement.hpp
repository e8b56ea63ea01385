#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tj {

/// Costs within this fraction of each other count as the same.
inline constexpr double kDefaultMargin = 0.01;

/// How long, and in what pattern, the meter measures; docs/internals/meter.md explains the choices.
/// A round is one trial of each contender. The defaults take about 9 s a contender.
struct Protocol {
  std::string name = "standard";
  int trials = 6;                 ///< at least 2; slow calls get fewer, to keep to the time
  double trial_seconds = 1.1;     ///< about one swing of the power controller
  double warmup_seconds = 0.9;    ///< load after an idle window, before the next trial
  double settle_seconds = 0.15;   ///< load after a change of contender, before its trial
  double cooldown_seconds = 0.3;  ///< rest before an idle window
  double idle_seconds = 0.5;
  int rounds_per_idle = 0;  ///< 0: idle windows only before the first round and after the last
  /// If set, the trials are doubled, at most twice, while a verdict against the first contender is
  /// inconclusive at this margin.
  std::optional<double> decide_within;
  /// If set, trials are added until the intervals of time and gross energy are within this
  /// fraction of their values, or `most_seconds` a contender have passed.
  std::optional<double> precision;
  double most_seconds = 60;
  /// Work at the power cap gets two whole swings of the controller in place of shorter trials.
  bool whole_swings = false;

  static Protocol quick();                                   ///< 1.7 s a contender; 4 s at the cap
  static Protocol report();                                  ///< about 5.5 s a contender
  static Protocol decisive(double margin = kDefaultMargin);  ///< runs until it can tell
  static Protocol thorough();  ///< five trials of five seconds, each round between idle windows

  /// Refuses values outside the limits that docs/reference/meter.md lists.
  void validate() const;
};

struct Interval {
  double low = 0;
  double high = 0;
};

/// A mean over trials.
struct Estimate {
  double value = 0;
  Interval interval;  ///< 95%
  double sd = 0;      ///< of the trials
};

/// One window of steady load, from one tick of the energy counter to a later one.
struct Trial {
  int round = 0;
  double start_seconds = 0;  ///< since the measurement began
  double window_seconds = 0;
  double window_joules = 0;
  double calls = 0;  ///< finished inside the window; fractional, as ticks fall inside calls
  double idle_before_watts = 0;
  double idle_after_watts = 0;

  [[nodiscard]] double seconds() const { return window_seconds / calls; }
  [[nodiscard]] double joules() const { return window_joules / calls; }
  [[nodiscard]] double idle_watts() const { return (idle_before_watts + idle_after_watts) / 2; }
  [[nodiscard]] double net_joules() const { return joules() - idle_watts() * seconds(); }
};

struct IdleWindow {
  double start_seconds = 0;
  double window_seconds = 0;
  double watts = 0;
  double standard_error_watts = 0;
  int steps = 0;                        ///< of the counter
  bool busy = false;                    ///< the GPU was at work, so this is not its idle power
  std::optional<double> sampled_watts;  ///< from the power sensor, as a cross-check
  std::optional<double> utilisation_percent;  ///< at its end
};

/// A new value of the energy counter, as it was read.
struct Reading {
  double seconds = 0;       ///< when the read returned
  double read_seconds = 0;  ///< how long it took
  double joules = 0;
  double gap_seconds = 0;  ///< from the start of the read before, which saw the old value
};

/// Means over the trials' windows. What the driver does not report is absent.
struct Telemetry {
  double power_watts = 0;
  double idle_watts = 0;
  std::optional<double> sampled_power_watts;  ///< from the power sensor, as a cross-check
  std::optional<double> sm_clock_mhz;
  std::optional<double> utilisation_percent;
  std::optional<double> temperature_celsius;
  std::vector<std::string> throttle_reasons;
  bool whole_module = false;  ///< the counter includes the CPU beside the GPU, as a GH200's does
};

/// How many of each thing one call does, such as {{"tokens", 512}}.
using Counts = std::map<std::string, double, std::less<>>;

/// What one call costs.
struct Measurement {
  Estimate seconds;
  Estimate joules;                     ///< what the board drew
  Estimate net_joules;                 ///< that, less idle
  Interval net_joules_baseline_range;  ///< with only the idle before, or only the idle after
  bool trusted = true;
  std::vector<std::string> warnings;  ///< each names a doubt and its remedy
  Telemetry telemetry;
  Protocol protocol;
  std::vector<Trial> trials;
  std::vector<IdleWindow> idle_windows;
  std::vector<Reading> readings;  ///< kept when the measurement is not trusted
  std::uint64_t group = 0;        ///< the same, and not 0, for contenders that were interleaved
  Counts counts;                  ///< the workload's `per`
  std::vector<Trial> slices;      ///< of two whole swings, if the intervals come from those

  /// A cost for each of the things counted under `name`.
  [[nodiscard]] Estimate per(std::string_view name,
                             Estimate Measurement::*cost = &Measurement::joules) const;
};

enum class Verdict { cheaper, dearer, same, inconclusive };

std::string_view to_string(Verdict verdict);

struct Ratio {
  double value = 0;
  Interval interval;  ///< 95%
  Verdict verdict = Verdict::inconclusive;
};

/// A contender's costs over a baseline's: below 1 is cheaper.
struct Comparison {
  Ratio seconds;
  Ratio joules;
  std::optional<Ratio> net_joules;  ///< absent when either side cannot be told from idle
  double margin = 0;
};

/// Pairs the trials round by round if the two were interleaved.
Comparison compare(const Measurement& contender, const Measurement& baseline,
                   double margin = kDefaultMargin);

}  // namespace tj
