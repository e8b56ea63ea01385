#include "meter/track/share.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tj::meter {
namespace {

constexpr double kCounterNoise = 0.01;  // of a window's joules
constexpr double kTimingNoise = 0.003;  // seconds, between an edge and the ticks around it
constexpr double kSliver = 0.1;         // of a window
constexpr double kSliverOverMean = 2;   // the most that an unspanned sliver is taken to draw
constexpr double kWidestShare = 0.1;    // beyond this margin, a share by time is only a model
constexpr double kWidestFit = 0.15;     // and beyond this one, a fit tells nothing
constexpr double kShortStretch = 0.2;   // of the counter's period
constexpr double kNegligiblePart = 0.05;
// The counter follows a change of load gradually. An H200 showed 72% of the contrast between loads
// that took turns every 37 ms, as a lag of 11 ms would; this leaves room.
constexpr double kLongestLag = 0.015;

struct Bounded {
  double value = 0;
  Interval interval;

  [[nodiscard]] double margin() const {
    return std::max(value - interval.low, interval.high - value);
  }
};

double counter_margin(const Sums& sums) { return 2 * std::sqrt(std::max(0.0, sums[Sums::noise])); }

/// What the readings allow, whatever ran when. Idle power may have been found only afterwards.
Interval bounds_of(const Sums& sums, const std::optional<IdlePower>& idle) {
  const double floor = idle ? idle->watts - idle->margin : 0;
  const double low = std::max(sums[Sums::least], floor * sums[Sums::seconds]);
  const double high =
      std::min(sums[Sums::most], sums[Sums::window_joules] - floor * sums[Sums::others]);
  // Noise can cross them, and an idle power that is too high can take them past the readings.
  const double capped_low = std::min(low, sums[Sums::most]);
  return {capped_low, std::max(capped_low, high)};
}

/// Time outside every span is charged idle power, except as far as the GPU was seen busy in it.
double share_by_time(const Sums& sums, const std::optional<IdlePower>& idle) {
  if (!idle) return sums[Sums::by_time];
  const double busy =
      sums[Sums::gaps] > 0 ? std::clamp(sums[Sums::busy_gaps] / sums[Sums::gaps], 0.0, 1.0) : 0;
  return std::lerp(sums[Sums::by_span] - idle->watts * sums[Sums::gaps_by_span],
                   sums[Sums::by_time], busy);
}

bool are_long(const Sums& sums, double period) {
  return sums[Sums::seconds] >= kShortStretch * period * sums[Sums::stretches];
}

/// Ticks cut long spans at random places, which shows their own power. Of short spans the counter
/// sees only how many there are. Unnamed work that goes with each would then pass for theirs, and
/// at the cap the controller makes every mix draw the same.
bool can_be_fitted(const Sums& sums, const Contrast& contrast, double period) {
  if (are_long(sums, period)) return true;
  return contrast.unnamed < kNegligiblePart && contrast.at_cap < kNegligiblePart;
}

/// How much larger than a fitted contrast the true one may be, as a part of it.
double hidden_by_lag(const Sums& sums, double period) {
  if (!are_long(sums, period)) return kLongestLag / period;
  const double turns_a_second = sums[Sums::stretches] / (sums[Sums::seconds] + sums[Sums::others]);
  return std::hypot(1, 2 * std::numbers::pi * turns_a_second * kLongestLag) - 1;
}

/// Only if it is narrower than the share by itself. A loose fit that barely meets the bounds would
/// look precise once it was cut to them.
std::optional<Bounded> fitted(const Sums& sums, const Contrast& contrast, const Bounded& share,
                              double period) {
  const Interval& bounds = share.interval;
  const double mixed = std::max(0.0, sums[Sums::mixed]);
  const double value = sums[Sums::by_time] + contrast.watts * mixed;
  const double margin =
      std::hypot(contrast.margin * mixed, 2 * std::sqrt(contrast.scatter * mixed));
  const double hidden = contrast.watts * mixed * hidden_by_lag(sums, period);
  const Interval both{std::max(value - margin + std::min(hidden, 0.0), bounds.low),
                      std::min(value + margin + std::max(hidden, 0.0), bounds.high)};
  const double widest = std::min(kWidestFit * value, share.margin());
  if (!(margin + std::abs(hidden) < widest) || both.low > both.high) return std::nullopt;
  return Bounded{std::clamp(value, both.low, both.high), both};
}

}  // namespace

Sums Sums::of(const Window& window, double covered, double spanned, const PowerRange& range) {
  const double part = covered / window.seconds();
  const double uncovered = std::max(0.0, window.seconds() - covered);
  const double gap = std::clamp(window.seconds() - spanned, 0.0, uncovered);
  const double floor = std::min(range.least, window.watts());
  const double ceiling = std::max(range.most, window.watts());
  const double gap_ceiling = gap < kSliver * window.seconds()
                                 ? std::min(ceiling, kSliverOverMean * window.watts())
                                 : ceiling;
  Sums sums;
  sums[seconds] = covered;
  sums[others] = uncovered;
  sums[window_joules] = window.joules;
  sums[mixed] = covered * (1 - part);
  sums[by_time] = part * window.joules;
  sums[by_span] = covered / spanned * window.joules;
  sums[gaps_by_span] = covered / spanned * gap;
  if (window.utilisation) {
    sums[gaps] = gap;
    sums[busy_gaps] = *window.utilisation * window.seconds() - spanned;
  }
  sums[least] =
      std::max(covered * floor, window.joules - (uncovered - gap) * ceiling - gap * gap_ceiling);
  sums[most] = std::min(covered * ceiling, window.joules - uncovered * floor);
  sums[noise] = std::pow(kCounterNoise * sums[by_time], 2) +
                std::pow(std::min({kTimingNoise, covered, uncovered}) * window.watts(), 2);
  return sums;
}

void Sums::add(const Sums& other, double factor) {
  for (std::size_t i = 0; i < terms_.size(); ++i) terms_[i] += factor * other.terms_[i];
}

SpanEnergy energy_of(const Sums& sums, const std::optional<Contrast>& contrast,
                     const std::optional<IdlePower>& idle, double period) {
  const Interval bounds = bounds_of(sums, idle);
  Bounded best{std::clamp(share_by_time(sums, idle), bounds.low, bounds.high), bounds};
  bool modelled = best.margin() > kWidestShare * best.value;
  if (contrast && can_be_fitted(sums, *contrast, period)) {
    if (const auto fit = fitted(sums, *contrast, best, period)) {
      best = *fit;
      modelled = false;
    }
  }
  const double noise = counter_margin(sums);
  SpanEnergy energy{
      .joules = best.value,
      .joules_interval = {std::max(0.0, best.interval.low - noise), best.interval.high + noise},
      .modelled = modelled};
  if (idle) {
    const double seconds = sums[Sums::seconds];
    energy.net_joules = energy.joules - idle->watts * seconds;
    energy.net_joules_interval = {
        energy.joules_interval.low - (idle->watts + idle->margin) * seconds,
        energy.joules_interval.high - (idle->watts - idle->margin) * seconds};
  }
  return energy;
}

}  // namespace tj::meter
