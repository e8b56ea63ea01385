#include "meter/ticks.hpp"

#include <algorithm>
#include <cmath>

#include "meter/statistics.hpp"

namespace tj::meter {
namespace {

constexpr std::size_t kNeighbours = 5;  // on each side

/// How much later reading `index` began than the beat of the readings around it.
double lateness(std::span<const Reading> readings, std::size_t index, double period) {
  std::vector<double> offsets;
  const std::size_t end = std::min(readings.size(), index + kNeighbours + 1);
  for (std::size_t other = index - std::min(index, kNeighbours); other < end; ++other) {
    if (other == index) continue;
    offsets.push_back(std::remainder(began(readings[index]) - began(readings[other]), period));
  }
  return median(std::move(offsets));
}

}  // namespace

std::optional<double> tick_period(std::span<const Reading> readings) {
  if (readings.size() < 4) return std::nullopt;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < readings.size(); ++i) {
    gaps.push_back(began(readings[i]) - began(readings[i - 1]));
  }
  // The median is robust; the mean of the gaps near it is precise, as their errors cancel.
  const double typical = median(gaps);
  std::erase_if(gaps, [&](double gap) { return std::abs(gap - typical) > 0.3 * typical; });
  return mean(gaps);
}

std::vector<Tick> fit_ticks(std::span<const Reading> readings) {
  const std::optional<double> period = tick_period(readings);
  if (!period) return {};

  std::vector<double> late;
  std::vector<double> distances;
  std::vector<double> read_times;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    late.push_back(lateness(readings, i, *period));
    distances.push_back(std::abs(late.back()));
    read_times.push_back(readings[i].read_seconds);
  }
  const double usual_read = median(std::move(read_times));
  const double tolerance = std::max({0.1 * *period, usual_read, 4 * median(std::move(distances))});
  const double longest_read = std::max(*period / 2, 3 * usual_read);

  std::vector<Tick> ticks;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (std::abs(late[i]) > tolerance || readings[i].read_seconds > longest_read) continue;
    // On an H100 a late read finds a somewhat later value, so the truth lies between the two.
    const double seconds = began(readings[i]) - late[i] / 2;
    if (ticks.empty() || seconds > ticks.back().seconds) {
      ticks.push_back({seconds, readings[i].joules});
    }
  }
  return ticks;
}

std::span<const Tick> ticks_between(std::span<const Tick> ticks, double from, double to) {
  return {std::ranges::lower_bound(ticks, from, {}, &Tick::seconds),
          std::ranges::upper_bound(ticks, std::max(from, to), {}, &Tick::seconds)};
}

IdleWindow idle_window(std::span<const Tick> ticks) {
  std::vector<double> watts;
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    watts.push_back((ticks[i].joules - ticks[i - 1].joules) /
                    (ticks[i].seconds - ticks[i - 1].seconds));
  }
  const double seconds = ticks.back().seconds - ticks.front().seconds;
  return {.start_seconds = ticks.front().seconds,
          .window_seconds = seconds,
          .watts = (ticks.back().joules - ticks.front().joules) / seconds,
          .standard_error_watts = error_of_mean(watts).standard_error,
          .steps = static_cast<int>(watts.size())};
}

}  // namespace tj::meter
