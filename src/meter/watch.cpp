#include "meter/watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "meter/doubts.hpp"
#include "meter/summary.hpp"
#include "tensorjoule/core/error.hpp"

namespace tj::meter {
namespace {

constexpr std::size_t kLogCapacity = 8192;
constexpr double kMostTracePoints = 1000;
constexpr double kRoughFraction = 0.1;  // half the interval, over the energy
constexpr double kUnresolvedFraction = 0.5;

/// Thinned readings have no beat to be fitted to, and are too far apart to need it.
std::vector<Tick> trace_ticks(const Log& log) {
  if (!log.thinned) return fit_ticks(log.readings);
  std::vector<Tick> ticks;
  ticks.reserve(log.readings.size());
  for (const Reading& reading : log.readings) ticks.push_back(unfitted_tick(reading));
  return ticks;
}

/// A stretch with its pauses cut out, each at the idle power that was found in it.
class WorkingTime {
 public:
  WorkingTime(const Stretch& work, const Board& board, double idle_watts) : work_(work) {
    for (const Pause& pause : work.pauses) {
      double watts = pause.board == board.uuid ? pause.watts.value_or(idle_watts) : idle_watts;
      if (is_surely_work(watts, idle_watts)) {
        watts = idle_watts;
        overran_ = true;
      }
      const Tick sum = cut_.back();
      cut_.push_back({sum.seconds + pause.seconds(), sum.joules + watts * pause.seconds()});
    }
  }

  [[nodiscard]] Tick paused() const { return cut_.back(); }
  [[nodiscard]] double seconds() const { return work_.end - work_.start - paused().seconds; }
  /// Whether the GPU went on working through a pause.
  [[nodiscard]] bool overran() const { return overran_; }

  /// The tick, timed from the start and less the pauses before it. None outside the working time.
  [[nodiscard]] std::optional<Tick> placed(const Tick& tick) const {
    const auto next = std::ranges::upper_bound(work_.pauses, tick.seconds, {}, &Pause::end);
    const bool paused = next != work_.pauses.end() && next->start < tick.seconds;
    if (paused || tick.seconds <= work_.start || tick.seconds >= work_.end) return std::nullopt;
    const Tick& cut = cut_[static_cast<std::size_t>(next - work_.pauses.begin())];
    return Tick{tick.seconds - work_.start - cut.seconds, tick.joules - cut.joules};
  }

 private:
  const Stretch& work_;
  std::vector<Tick> cut_ = {{}};  // the sums before each pause, and after the last
  bool overran_ = false;
};

std::vector<TracePoint> power_trace(const Log& log, const WorkingTime& working,
                                    const RegionEnergy& energy) {
  // A sliver would turn a small error in time into a large one in power.
  const double spacing = std::max(working.seconds() / (kMostTracePoints - 1),
                                  log.thinned ? 0 : tick_period(log.readings).value_or(0) / 2);
  std::vector<TracePoint> trace;
  Tick last{0, energy.counter_at_start};
  const auto add = [&](const Tick& tick) {
    trace.push_back({tick.seconds, watts_between(last, tick)});
    last = tick;
  };
  for (const Tick& read : trace_ticks(log)) {
    const std::optional<Tick> tick = working.placed(read);
    if (!tick) continue;
    if (std::min(tick->seconds - last.seconds, working.seconds() - tick->seconds) >= spacing) {
      add(*tick);
    }
  }
  add({working.seconds(), energy.counter_at_start + energy.joules});
  return trace;
}

/// The windows that tell of idle power: those that were not busy, if there are any.
std::vector<IdleWindow> quiet_windows(std::vector<IdleWindow> windows) {
  if (!std::ranges::all_of(windows, &IdleWindow::busy)) {
    std::erase_if(windows, [](const IdleWindow& window) { return window.busy; });
  }
  return windows;
}

RegionEnergy energy_between(const Rest& before, const Stretch& work, const WorkingTime& working,
                            const Rest& after, std::span<const IdleWindow> quiet) {
  const double seconds = working.seconds();
  const double lead = work.start - before.last.seconds;
  const double tail = after.first.seconds - work.end;
  RegionEnergy energy{.counter_at_start = before.last.joules + before.window.watts * lead};
  energy.joules = after.first.joules - after.window.watts * tail - energy.counter_at_start -
                  working.paused().joules;
  const auto [low_idle, high_idle] = std::minmax(quiet.front().watts, quiet.back().watts);
  energy.net_joules = energy.joules - (low_idle + high_idle) / 2 * seconds;
  energy.net_joules_baseline_range = {energy.joules - high_idle * seconds,
                                      energy.joules - low_idle * seconds};

  // The idle time that is taken off is as noisy as the idle windows, whose mean is uncertain too.
  const Uncertainty idle = idle_uncertainty(quiet);
  double idle_seconds = 0;
  for (const IdleWindow& window : quiet) idle_seconds += window.window_seconds;
  const auto interval = [&](double centre, double subtracted) {
    const double counted = subtracted + working.paused().seconds;
    const double half =
        idle.scaled(std::sqrt(counted * idle_seconds + subtracted * subtracted)).half_width();
    return Interval{centre - half, centre + half};
  };
  energy.joules_interval = interval(energy.joules, lead + tail);
  energy.net_joules_interval = interval(energy.net_joules, lead + tail + seconds);
  return energy;
}

}  // namespace

Watch::Watch(std::shared_ptr<Sensor> sensor, Clock& clock)
    : sensor_(std::move(sensor)), sampler_(*sensor_, clock, kLogCapacity) {}

Rest Watch::rest(double from, double seconds) {
  return counting_processes(take_rest(sampler_, from, seconds));
}

Rest Watch::first_rest(double from, double seconds) {
  return counting_processes(take_first_rest(sampler_, from, seconds));
}

Rest Watch::counting_processes(const Rest& rest) {
  most_processes_ = std::max(most_processes_, sensor_->process_count());
  return rest;
}

std::pair<Tick, Tick> Watch::step_after(double seconds) const {
  const std::vector<Tick> ticks = sampler_.await_ticks(seconds, 0, 2);
  return {ticks[0], ticks[1]};
}

Log Watch::log() const {
  Log log = sampler_.log();
  log.most_processes = most_processes_;
  return log;
}

RegionMeasurement Watch::finish(const Rest& before, const Stretch& work,
                                const RegionOptions& options, int own_processes, int own_programs) {
  RegionMeasurement region;
  for (const Pause& pause : work.pauses) region.paused_seconds += pause.seconds();
  region.seconds = work.end - work.start - region.paused_seconds;
  Doubts doubts;
  try {
    const Rest after = rest(work.end + options.cooldown_seconds, options.idle_seconds);
    const Log seen = log();
    std::vector<IdleWindow> windows = {before.window, after.window};
    mark_busy_windows(windows, board(), seen.whole_module);
    const std::vector<IdleWindow> quiet = quiet_windows(windows);
    const double idle_watts = (quiet.front().watts + quiet.back().watts) / 2;
    const WorkingTime working(work, board(), idle_watts);
    RegionEnergy energy = energy_between(before, work, working, after, quiet);
    energy.idle_windows = windows;
    const double spread = energy.joules_interval.high - energy.joules;
    const bool resolved = spread < kUnresolvedFraction * energy.joules;
    energy.telemetry = telemetry_of(
        seen.statuses, [&](double seconds) { return working.placed({seconds}).has_value(); });
    energy.telemetry.power_watts = energy.joules / region.seconds;
    energy.telemetry.idle_watts = idle_watts;
    energy.telemetry.whole_module = seen.whole_module;
    // The mean power of short work says more of the counter's noise than of the board.
    doubts = doubts_about_board(board(), seen, own_processes,
                                resolved ? energy.telemetry : Telemetry(), windows);
    const int visitors = sampler_.log().most_processes.value_or(0) - own_processes - own_programs;
    if (visitors > 0 && doubts.trusted) {
      doubts.warn(fmt::format(
          "{} more process{} used the board during the work, and all energy is included; make "
          "sure that the work started {}",
          visitors, visitors == 1 ? "" : "es", visitors == 1 ? "it" : "them"));
    }
    board_doubts_ = doubts;
    add_doubts_about_rests(doubts, windows);
    if (working.overran()) {
      doubts.distrust(
          "the GPU went on working while an inner region paused; let that one synchronise it");
    }

    if (resolved) {
      if (spread > kRoughFraction * energy.joules) {
        doubts.warn(fmt::format("the energy is known only to ±{:.0f}%; make the work longer",
                                100 * spread / energy.joules));
      }
      const bool above_idle = energy.net_joules_interval.low > 0;
      if (std::ranges::none_of(windows, &IdleWindow::busy)) {
        add_doubts_about_baseline(doubts, above_idle ? energy.net_joules : 0,
                                  energy.net_joules_baseline_range);
      }
      energy.trace = power_trace(seen, working, energy);
      for (IdleWindow& window : energy.idle_windows) window.start_seconds -= work.start;
      region.energy = std::move(energy);
    } else {
      doubts.distrust(fmt::format(
          "the work is too short to resolve: the counter is good to ±{:.2g} J here; repeat it, as "
          "`measure` and `compare` do",
          spread));
    }
  } catch (const Error& error) {
    doubts.distrust(error.what());
    board_doubts_ = doubts;
  }
  doubts.add_to(region);
  if (!region.trusted) region.readings = sampler_.readings();
  for (Reading& reading : region.readings) reading.seconds -= work.start;
  return region;
}

}  // namespace tj::meter
