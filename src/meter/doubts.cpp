#include "meter/doubts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "meter/comparison.hpp"
#include "meter/trials/swings.hpp"

namespace tj::meter {
namespace {

constexpr const char* kPowerCapName = "power cap";
constexpr double kWideInterval = 0.1;   // half its width, over the value
constexpr double kLooseBaseline = 0.2;  // its range, over the net energy
constexpr double kNearTheCap = 0.88;
constexpr double kNotableOutage = 0.1;  // seconds

double factor_between(double a, double b) { return std::max(a / b, b / a); }

void check_against_limit(Doubts& doubts, double limit, const Log& log, const Telemetry& telemetry) {
  const bool too_high = !log.whole_module && telemetry.power_watts > kPeakOverLimit * limit;
  const bool too_low = telemetry.idle_watts > 0 && telemetry.idle_watts < kLeastIdleOfLimit * limit;
  if (!too_high && !too_low) return;
  doubts.distrust(fmt::format(
      "the counter gives {:.0f} W on a board limited to {:.0f} W; run `tensorjoule doctor`",
      too_high ? telemetry.power_watts : telemetry.idle_watts, limit));
}

/// Short or bursty work has no mean on the power sensor, but its idle windows have.
void check_against_sensor(Doubts& doubts, const Log& log, const Telemetry& telemetry,
                          std::span<const IdleWindow> rests) {
  struct Pair {
    double counted = 1;
    double sampled = 1;
    [[nodiscard]] double factor() const { return factor_between(counted, sampled); }
  };
  std::vector<Pair> idle;
  for (const IdleWindow& rest : rests) {
    if (rest.sampled_watts && !log.whole_module) idle.push_back({rest.watts, *rest.sampled_watts});
  }
  // A sensor that trails the work can be far off in one window, but not in all.
  Pair worst = idle.size() >= 2 ? std::ranges::min(idle, {}, &Pair::factor) : Pair();
  if (telemetry.sampled_power_watts) {
    worst = std::ranges::max(worst, Pair{telemetry.power_watts, *telemetry.sampled_power_watts}, {},
                             &Pair::factor);
  }
  if (worst.factor() < kSensorsDiffer) return;
  doubts.warn(fmt::format(
      "the counter gives {:.0f} W but the power sensor {:.0f} W; run `tensorjoule doctor`",
      worst.counted, worst.sampled));
  if (worst.factor() > kSensorsContradict) doubts.trusted = false;
}

}  // namespace

std::vector<std::string> throttle_names(std::uint64_t reasons) {
  constexpr std::array<std::pair<std::uint64_t, const char*>, 5> kNames = {
      {{throttle::kPowerCap, kPowerCapName},
       {throttle::kHardwareSlowdown, "hardware slowdown"},
       {throttle::kSoftwareThermal, "software thermal slowdown"},
       {throttle::kHardwareThermal, "hardware thermal slowdown"},
       {throttle::kPowerBrake, "power brake"}}};
  std::vector<std::string> names;
  for (const auto& [bit, name] : kNames) {
    if ((reasons & bit) != 0) names.emplace_back(name);
  }
  return names;
}

Doubts doubts_about_board(const Board& board, const Log& log, int own_processes,
                          const Telemetry& telemetry, std::span<const IdleWindow> rests) {
  Doubts doubts;
  if (log.resets > 0) {
    doubts.distrust(
        "the energy counter was reset, so part of the energy is a guess; measure again");
  }
  if (const int others = log.most_processes.value_or(0) - own_processes; others > 0) {
    doubts.distrust(fmt::format(
        "the board was shared with {} other process{}, whose energy is included; use a GPU of "
        "your own",
        others, others == 1 ? "" : "es"));
  }
  if (board.partitioned) {
    doubts.distrust(
        "MIG slices have no energy of their own, so this is the whole board's; use a whole GPU");
  }
  if (log.whole_module) {
    doubts.warn(
        "the counter is the whole module's, so the CPU's joules are included; compare it only with "
        "other modules");
  }
  if (log.unread_seconds > kNotableOutage) {
    doubts.warn(fmt::format(
        "the counter could not be read for {:.1f} s, which cost detail but no energy; look for "
        "driver errors in the kernel's log",
        log.unread_seconds));
  }
  if (board.power_limit_watts)
    check_against_limit(doubts, *board.power_limit_watts, log, telemetry);
  check_against_sensor(doubts, log, telemetry, rests);
  for (const std::string& reason : telemetry.throttle_reasons) {
    if (reason == kPowerCapName) continue;
    doubts.warn(fmt::format(
        "the card was throttled ({}) and the figures include that; check its cooling and supply",
        reason));
  }
  return doubts;
}

void add_doubts_about_rests(Doubts& doubts, std::span<const IdleWindow> rests) {
  const auto busy = std::ranges::find_if(rests, &IdleWindow::busy);
  if (busy == rests.end()) return;
  doubts.distrust(fmt::format(
      busy == rests.begin()
          ? fmt::runtime("the GPU was already busy before the work, at {:.0f} W; let other work on "
                         "it end first")
          : fmt::runtime("the GPU was still busy after the work, at {:.0f} W; make the work wait "
                         "for all that it starts"),
      busy->watts));
}

bool is_at_the_cap(const Board& board, const Telemetry& telemetry) {
  // The driver's flag outlasts the load that raised it, and a brief peak raises it too.
  return std::ranges::count(telemetry.throttle_reasons, kPowerCapName) > 0 &&
         telemetry.power_watts > kNearTheCap * board.power_limit_watts.value_or(0);
}

void add_doubts_about_baseline(Doubts& doubts, double net_joules, const Interval& range) {
  if (net_joules <= 0 || range.low <= 0) {
    doubts.warn(
        "the work draws no more than idle, so its net energy is not resolved; check that "
        "it runs on this GPU");
  } else if (range.high - range.low > kLooseBaseline * net_joules) {
    doubts.warn(
        fmt::format("idle power moved by {:.0f}% of the net power; rely on gross joules, or let "
                    "the card warm up first",
                    100 * (range.high - range.low) / net_joules));
  }
}

void add_doubts_about_trials(Doubts& doubts, const Board& board, const Measurement& m) {
  const bool capped = is_at_the_cap(board, m.telemetry);
  const double spread = (m.joules.interval.high - m.joules.value) / m.joules.value;
  const double longest = std::ranges::max(m.trials, {}, &Trial::window_seconds).window_seconds;
  if (m.protocol.precision && imprecision(m) > *m.protocol.precision) {
    doubts.warn(
        fmt::format("the trials ended at ±{:.2g}%, short of the ±{:g}% asked for; give more "
                    "trials, or raise most_seconds",
                    100 * imprecision(m), 100 * *m.protocol.precision));
  } else if (capped && !m.protocol.precision && longest < 0.85 * kSwingSeconds) {
    doubts.warn(
        "at the power cap, trials under a second catch only part of a swing; use longer ones for "
        "more than a rough figure");
  } else if (spread > kWideInterval) {
    doubts.warn(fmt::format("the energy is known only to ±{:.0f}%; use more or longer trials",
                            100 * spread));
  }
  if (std::ranges::any_of(m.idle_windows, &IdleWindow::busy)) return;
  add_doubts_about_baseline(doubts, m.net_joules.value, m.net_joules_baseline_range);
}

}  // namespace tj::meter
