#include "meter/track/books.hpp"

#include <algorithm>
#include <cmath>

#include "meter/board/sensor.hpp"

namespace tj::meter {
namespace {

constexpr std::size_t kLongestTrace = 1000;

}  // namespace

Books::Books(const Board& board, const TrackOptions& options)
    : limit_watts_(board.power_limit_watts.value_or(kAssumedLimitWatts)),
      idle_(options.idle_watts, limit_watts_) {}

void Books::add(std::vector<Edge> edges) {
  for (Edge& edge : edges) {
    if (edge.name == kRunName && !edge.opens) end_ = edge.seconds;
    edges_.push_back(std::move(edge));
  }
}

void Books::add(const Window& window) {
  period_ = period_ == 0 ? window.seconds() : std::lerp(period_, window.seconds(), 0.05);
  const std::optional<IdlePower> idle = idle_.power();
  const PowerRange range{idle ? idle->watts - idle->margin : 0, kPeakOverLimit * limit_watts_};
  bool spanned = false;
  for (std::size_t i = 0; i < kDelays.size(); ++i) {
    auto& [ledger, seen] = delayed_[i];
    Window earlier = window;
    earlier.start -= kDelays[i];
    earlier.end -= kDelays[i];
    const std::span<const Edge> unseen = std::span(edges_).subspan(seen);
    const auto later = std::ranges::upper_bound(unseen, earlier.end, {}, &Edge::seconds);
    spanned |= ledger.add(earlier, {unseen.begin(), later}, range);
    seen += static_cast<std::size_t>(later - unseen.begin());
  }
  const std::size_t spent = delayed_.back().edges_seen;
  edges_.erase(edges_.begin(), edges_.begin() + static_cast<std::ptrdiff_t>(spent));
  for (Delayed& each : delayed_) each.edges_seen -= spent;

  idle_.add(window, spanned);
  if (!end()) extend_trace(window);
  reached_ = window.end - kDelays.back();
}

void Books::extend_trace(const Window& window) {
  if (trace_.empty()) trace_.push_back({window.start, 0});
  const Tick tick{window.end, trace_.back().joules + window.joules};
  const std::size_t size = trace_.size();
  if (size > 1 && trace_.back().seconds < trace_[size - 2].seconds + trace_spacing_) {
    trace_.pop_back();
  }
  trace_.push_back(tick);
  if (trace_.size() <= kLongestTrace) return;
  // There are 1,001 points, so both ends are among the even ones.
  for (std::size_t i = 0; 2 * i < trace_.size(); ++i) trace_[i] = trace_[2 * i];
  trace_.resize(kLongestTrace / 2 + 1);
  trace_spacing_ = 0.95 * (tick.seconds - trace_.front().seconds) / (kLongestTrace / 2.0);
}

std::optional<double> Books::end() const { return end_ && *end_ <= reached_ ? end_ : std::nullopt; }

const Ledger& Books::ledger() const {
  const auto misfit = [](const Delayed& each) {
    return each.ledger.fit().residual().value_or(HUGE_VAL);
  };
  return std::ranges::min_element(delayed_, {}, misfit)->ledger;
}

SpanEnergy Books::energy_of(NameId name, const Sums& sums) const {
  return meter::energy_of(sums, ledger().fit().contrast(name), idle_.power(), period_);
}

std::vector<TracePoint> Books::trace() const {
  const auto [start, finish] = ledger().total(kRunName).when;
  std::vector<TracePoint> points;
  for (std::size_t i = 1; i < trace_.size(); ++i) {
    const Tick& before = trace_[i - 1];
    if (trace_[i].seconds <= start || before.seconds >= finish) continue;
    points.push_back(
        {std::min(trace_[i].seconds, finish) - start, watts_between(before, trace_[i])});
  }
  return points;
}

}  // namespace tj::meter
