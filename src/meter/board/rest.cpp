#include "meter/board/rest.hpp"

#include <algorithm>
#include <vector>

#include "meter/statistics.hpp"

namespace tj::meter {
namespace {

constexpr double kBusyPercent = 10;
constexpr double kUtilisationLag = 2;  // seconds; NVML averages over up to one, once in a while
constexpr double kRaisedOverIdle = 0.3;
constexpr double kRaisedOfLimit = 0.04;
constexpr double kMostIdleOfLimit = 0.65;  // a T4 with a context idles at nearly half of its limit
constexpr double kMostLingeringOfLimit = 0.5;

bool driver_saw_work(const IdleWindow& window) {
  return window.utilisation_percent.value_or(0) >= kBusyPercent;
}

}  // namespace

Rest take_rest(const Sampler& sampler, double from, double seconds,
               const std::function<void()>& meanwhile) {
  const std::vector<Tick> ticks = sampler.await_ticks(from, seconds, kFewestIdleTicks, meanwhile);
  Rest rest{idle_window(ticks), ticks.front(), ticks.back()};
  std::vector<double> watts;
  for (const auto& [read_at, status] : sampler.statuses_since(rest.first.seconds)) {
    if (status.power_watts) watts.push_back(*status.power_watts);
    rest.window.utilisation_percent = status.utilisation_percent;
  }
  if (watts.size() >= 2) rest.window.sampled_watts = median(watts);
  return rest;
}

Rest take_first_rest(const Sampler& sampler, double from, double seconds,
                     const std::function<void()>& meanwhile) {
  Rest rest = take_rest(sampler, from, seconds, meanwhile);
  while (driver_saw_work(rest.window) && rest.last.seconds < from + kUtilisationLag) {
    rest = take_rest(sampler, rest.last.seconds - sampler.period() / 2, seconds, meanwhile);
  }
  rest.window.busy = driver_saw_work(rest.window);
  return rest;
}

bool is_surely_work(double watts, double idle_watts) { return watts > 2 * idle_watts; }

void mark_busy_windows(std::span<IdleWindow> windows, const Board& board, bool whole_module) {
  const double idle = std::ranges::min(windows, {}, &IdleWindow::watts).watts;
  const double limit = whole_module ? 0 : board.power_limit_watts.value_or(0);
  for (IdleWindow& window : windows) {
    const bool raised =
        window.watts - idle > std::max(kRaisedOverIdle * idle, kRaisedOfLimit * limit);
    const bool high = limit > 0 && window.watts > kMostIdleOfLimit * limit;
    // A desktop card keeps its clocks up for some seconds after work, at many times its idle power.
    const bool lingering = window.utilisation_percent == 0 &&
                           !(raised && window.watts > kMostLingeringOfLimit * limit);
    window.busy = window.busy || ((raised || high) && !lingering);
  }
}

}  // namespace tj::meter
