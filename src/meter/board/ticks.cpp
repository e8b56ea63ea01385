#include "meter/board/ticks.hpp"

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
  const double typical = median(gaps);
  std::vector<double> beats = {0};
  for (const double gap : gaps) beats.push_back(beats.back() + std::round(gap / typical));

  // Slopes between distant readings are precise, and their median is robust.
  const std::size_t lag = readings.size() / 2;
  std::vector<double> slopes;
  for (std::size_t i = lag; i < readings.size(); ++i) {
    const double count = beats[i] - beats[i - lag];
    if (count > 0) slopes.push_back((began(readings[i]) - began(readings[i - lag])) / count);
  }
  return slopes.empty() ? typical : median(std::move(slopes));
}

std::vector<Tick> fit_ticks(std::span<const Reading> readings) {
  const std::optional<double> period = tick_period(readings);
  if (!period) return {};

  std::vector<double> late;
  std::vector<double> distances;
  std::vector<double> read_times;
  std::vector<double> gaps;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    late.push_back(lateness(readings, i, *period));
    distances.push_back(std::abs(late.back()));
    read_times.push_back(readings[i].read_seconds);
    gaps.push_back(readings[i].gap_seconds);
  }
  const double usual_read = median(std::move(read_times));
  const double tolerance = std::max({0.1 * *period, usual_read, 4 * median(std::move(distances))});
  // After a long stall a reading may seem on the beat, yet be a whole period old.
  const double longest_wait = std::max({*period / 2, 3 * usual_read, 3 * median(std::move(gaps))});

  std::vector<Tick> ticks;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    // The very next read after a tick, one period later, can only have found the next tick.
    const double gap = readings[i].gap_seconds;
    const bool next_read = i > 0 && std::abs(gap - *period) < tolerance &&
                           began(readings[i]) - gap < began(readings[i - 1]) + 1e-6;
    const double wait = std::max(readings[i].read_seconds, next_read ? 0 : gap);
    if (std::abs(late[i]) > tolerance || wait > longest_wait) continue;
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
    watts.push_back(watts_between(ticks[i - 1], ticks[i]));
  }
  return {.start_seconds = ticks.front().seconds,
          .window_seconds = ticks.back().seconds - ticks.front().seconds,
          .watts = watts_between(ticks.front(), ticks.back()),
          .standard_error_watts = error_of_mean(watts).standard_error,
          .steps = static_cast<int>(watts.size())};
}

}  // namespace tj::meter
