#include "render/scale.hpp"

#include <algorithm>
#include <cmath>

#include "tensorjoule/render/units.hpp"

namespace tj::render {
namespace {

constexpr double kMostTicks = 6;

}  // namespace

bool can_place(const Axis& axis, double value) {
  if (!axis.categories.empty()) return true;
  if (axis.percent) return value >= 0 && value <= 1;
  return value > 1e-30 && value < 1e30;
}

Scale::Scale(const Axis& axis, const std::vector<double>& values, double start, double end)
    : logarithmic_(axis.categories.empty() && !axis.percent), start_(start), end_(end) {
  if (axis.percent) {
    fit_shares(values);
    return;
  }
  if (!logarithmic_) {
    low_ = -0.5;
    high_ = static_cast<double>(axis.categories.size()) - 0.5;
    for (const std::string& category : axis.categories) {
      ticks_.push_back({position(static_cast<double>(ticks_.size())), category});
    }
    return;
  }
  std::vector<double> logarithms;
  for (const double value : values) {
    if (can_place(axis, value)) logarithms.push_back(std::log10(value));
  }
  if (logarithms.empty()) return;
  const auto [least, most] = std::ranges::minmax(logarithms);
  // At least a decade, so that there is always a tick.
  const double padding = std::max(0.1 * (most - least), (1.1 - (most - least)) / 2);
  low_ = least - padding;
  high_ = most + padding;
  add_logarithmic_ticks(axis.unit);
}

void Scale::fit_shares(const std::vector<double>& shares) {
  if (shares.empty()) return;
  // At least a point either way, or the noise between seeds would fill the chart.
  const auto [lowest, highest] = std::ranges::minmax(shares);
  const double padding = std::max(0.08 * (highest - lowest), (0.02 - (highest - lowest)) / 2);
  low_ = std::max(lowest - padding, 0.0);
  high_ = std::min(highest + padding, 1.0);
  int step = 200;  // in thousandths
  for (const int finer : {100, 50, 20, 10, 5}) {
    if (1000 * (high_ - low_) / finer <= kMostTicks) step = finer;
  }
  for (int tick = 0; tick <= 1000; tick += step) {
    const double share = tick / 1000.0;
    if (share < low_ || share > high_) continue;
    ticks_.push_back({position(share), percentage(share, step < 10 ? 1 : 0)});
  }
}

void Scale::add_logarithmic_ticks(const std::string& unit) {
  const auto add = [&](double value) {
    if (std::log10(value) < low_ || std::log10(value) > high_) return;
    const std::string label = unit.empty() ? scientific(value) : quantity(value, unit, 1);
    ticks_.push_back({position(value), unit.empty() ? label.substr(label.find("10")) : label});
  };
  const int stride = static_cast<int>(std::ceil((high_ - low_) / kMostTicks));
  const bool thirds = !unit.empty() && high_ - low_ < kMostTicks / 2;
  for (int power = static_cast<int>(std::floor(low_)); power <= high_; ++power) {
    if (power % stride == 0) add(std::pow(10.0, power));
    if (thirds) add(3 * std::pow(10.0, power));
  }
}

double Scale::position(double value) const {
  if (logarithmic_ && value <= 0) return start_;
  const double fraction = ((logarithmic_ ? std::log10(value) : value) - low_) / (high_ - low_);
  return start_ + std::clamp(fraction, 0.0, 1.0) * (end_ - start_);
}

}  // namespace tj::render
