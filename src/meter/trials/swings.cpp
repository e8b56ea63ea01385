#include "meter/trials/swings.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tj::meter {
namespace {

constexpr double kMostSlices = 10;       // of a swing; finer ones would not be independent
constexpr double kTroughOfLimit = 0.72;  // an H100 of 700 W dips to 505 W
// Of the mean: how far the first two swings of a load lie from those that follow, on an H100.
constexpr Uncertainty kYoungLoadError{.standard_error = 0.004, .degrees_of_freedom = 15};

double joules_at(std::span<const Tick> ticks, double seconds) {
  const auto next = std::clamp(std::ranges::lower_bound(ticks, seconds, {}, &Tick::seconds),
                               ticks.begin() + 1, ticks.end() - 1);
  const Tick& last = *std::prev(next);
  return std::lerp(last.joules, next->joules,
                   (seconds - last.seconds) / (next->seconds - last.seconds));
}

}  // namespace

bool is_swinging(const Sampler& sampler, const Board& board, double since) {
  const std::vector<Tick> ticks = sampler.ticks_since(since);
  if (ticks.size() < 2) return false;
  std::uint64_t reasons = 0;
  for (const TimedStatus& timed : sampler.statuses_since(ticks[1].seconds)) {
    reasons |= timed.status.throttle_reasons;
  }
  const double watts = watts_between(ticks.front(), ticks.back());
  // So short a look may fall before the controller has acted, or in a trough.
  const double limit = board.power_limit_watts.value_or(0);
  return (reasons & throttle::kPowerCap) != 0 ? watts > kTroughOfLimit * limit
                                              : limit > 0 && watts > limit;
}

std::vector<Trial> slices_of(std::span<const Trial> swings, std::span<const Tick> ticks,
                             const Progress& progress, double period) {
  const double count = std::clamp(std::round(kSwingSeconds / period), 1.0, kMostSlices);
  std::vector<Trial> slices;
  for (const Trial& swing : swings) {
    Trial slice = swing;
    slice.window_seconds /= count;
    for (int i = 0; i < count; ++i) {
      slice.start_seconds = swing.start_seconds + i * slice.window_seconds;
      const double end = slice.start_seconds + slice.window_seconds;
      slice.window_joules = joules_at(ticks, end) - joules_at(ticks, slice.start_seconds);
      slice.calls = progress.calls_at(end) - progress.calls_at(slice.start_seconds);
      slices.push_back(slice);
    }
  }
  return slices;
}

Uncertainty swing_uncertainty(std::span<const Trial> slices, double (Trial::*quantity)() const) {
  double total = 0;
  double calls = 0;
  for (const Trial& slice : slices) {
    total += (slice.*quantity)() * slice.calls;
    calls += slice.calls;
  }
  const double centre = total / calls;
  const auto excess = [&](const Trial& slice) {
    return ((slice.*quantity)() - centre) * slice.calls;
  };
  const std::size_t pairs = slices.size() / 2;
  double squares = 0;
  for (std::size_t i = 0; i < pairs; ++i) {
    squares += std::pow(excess(slices[i]) - excess(slices[pairs + i]), 2);
  }
  return Uncertainty{std::sqrt(squares) / calls, static_cast<double>(pairs)} +
         kYoungLoadError.scaled(centre);
}

}  // namespace tj::meter
