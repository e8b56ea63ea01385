#include "meter/doubts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tj::meter {
namespace {

constexpr const char* kPowerCapName = "power cap";
constexpr double kImpossibleOverLimit = 1.5;
constexpr double kWideInterval = 0.1;   // half its width, over the value
constexpr double kLooseBaseline = 0.2;  // its range, over the net energy
constexpr double kSwingSeconds = 1;

void cross_check_power(Doubts& doubts, const Board& board, const Telemetry& telemetry) {
  const double watts = telemetry.power_watts;
  if (board.power_limit_watts && watts > kImpossibleOverLimit * *board.power_limit_watts) {
    doubts.distrust(fmt::format(
        "the counter gives {:.0f} W on a board limited to {:.0f} W; run `tensorjoule doctor`",
        watts, *board.power_limit_watts));
  }
  if (!telemetry.sampled_power_watts) return;
  const double sampled = *telemetry.sampled_power_watts;
  const double factor = std::max(watts / sampled, sampled / watts);
  if (factor < kSensorsDiffer) return;
  doubts.warn(fmt::format(
      "the counter gives {:.0f} W but the power sensor {:.0f} W; run `tensorjoule doctor`", watts,
      sampled));
  if (factor > kSensorsContradict) doubts.trusted = false;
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
                          const Telemetry& telemetry) {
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
  cross_check_power(doubts, board, telemetry);
  for (const std::string& reason : telemetry.throttle_reasons) {
    if (reason == kPowerCapName) continue;
    doubts.warn(fmt::format(
        "the card was throttled ({}) and the figures include that; check its cooling and supply",
        reason));
  }
  return doubts;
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

void add_doubts_about_trials(Doubts& doubts, const Measurement& m) {
  const bool capped = std::ranges::count(m.telemetry.throttle_reasons, kPowerCapName) > 0;
  const double spread = (m.joules.interval.high - m.joules.value) / m.joules.value;
  if (capped && std::max(m.protocol.trial_seconds, m.seconds.value) < kSwingSeconds) {
    doubts.warn(
        "at the power cap, trials under a second catch only part of a swing; use longer ones for "
        "more than a rough figure");
  } else if (spread > kWideInterval) {
    doubts.warn(fmt::format("the energy is known only to ±{:.0f}%; use more or longer trials",
                            100 * spread));
  }
  add_doubts_about_baseline(doubts, m.net_joules.value, m.net_joules_baseline_range);
}

}  // namespace tj::meter
