#include "meter/track/edges.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace tj::meter {
namespace {

constexpr double kPromptMarkPause = 0.02;
constexpr double kMostDrift = 1e-4;  // of one clock against the other

// It starts at once, whatever is queued already.
bool starts_the_run(const Edge& edge) { return edge.name == kRunName && edge.opens; }
bool ends_the_run(const Edge& edge) { return edge.name == kRunName && !edge.opens; }

}  // namespace

/// A mark on an idle stream would hold up the work that follows, and the host's clock can place
/// such an edge. Only a few are marked all the same, to keep the two clocks aligned.
bool EdgeQueue::push(Edge edge, Stream stream) {
  using enum Timeline::StreamState;
  const double now = edge.seconds = clock_.now();
  Waiting arrival{std::move(edge)};
  if (timeline_ != nullptr && !starts_the_run(arrival.edge)) {
    const Timeline::StreamState state = timeline_->state_of(stream);
    if (state == captured && arrival.edge.opens) return false;
    arrival.prompt = state == idle && now >= prompt_mark_due_;
    if (arrival.prompt) prompt_mark_due_ = now + kPromptMarkPause;
    if (arrival.prompt || state == busy) arrival.mark = timeline_->mark(stream);
  }
  const std::lock_guard lock(mutex_);
  arrivals_.push_back(std::move(arrival));
  return true;
}

std::vector<EdgeQueue::Waiting> EdgeQueue::remove_reached() {
  const double asked = clock_.now();
  {
    const std::lock_guard lock(mutex_);
    std::ranges::move(arrivals_, std::back_inserter(waiting_));
    arrivals_.clear();
  }
  std::vector<Waiting> reached;
  std::set<Lane> behind;
  for (Waiting& each : std::exchange(waiting_, {})) {
    bool done = ends_the_run(each.edge) ? behind.empty() : !behind.contains(each.edge.lane);
    if (done && each.mark != nullptr) {
      each.device_seconds = timeline_->reached(each.mark);
      done = each.device_seconds.has_value();
    }
    if (!done) {
      behind.insert(each.edge.lane);
      // The run's end may have been reached on its own stream, while another held it back.
      if (!ends_the_run(each.edge)) each.edge.seconds = std::max(each.edge.seconds, asked);
    }
    (done ? reached : waiting_).push_back(std::move(each));
  }
  return reached;
}

/// A mark was reached after it was last seen waiting, and before now. Each such pair of moments
/// bounds the clocks' offset, which so becomes exact and follows their drift, with no wait.
void EdgeQueue::align_clocks(const std::vector<Waiting>& reached) {
  const double now = clock_.now();
  double least = -HUGE_VAL;
  double most = HUGE_VAL;
  for (const Waiting& each : reached) {
    if (!each.device_seconds) continue;
    least = std::max(least, each.edge.seconds - *each.device_seconds);
    most = std::min(most, now - *each.device_seconds);
    if (each.prompt) {
      // Its lower bound is tight, so the offset may sink to it, but no faster than clocks drift.
      if (offset_) *offset_ -= kMostDrift * (now - last_prompt_);
      last_prompt_ = now;
    }
  }
  if (most < HUGE_VAL) offset_ = std::min(std::max(offset_.value_or(least), least), most);
}

std::vector<Edge> EdgeQueue::take_reached() {
  std::vector<Waiting> reached = remove_reached();
  align_clocks(reached);
  std::vector<Edge> edges;
  std::map<Lane, double> lanes;  // how far each has got
  const double earliest = latest_;
  for (Waiting& each : reached) {
    double& lane = lanes.try_emplace(each.edge.lane, earliest).first->second;
    lane =
        std::max({lane, each.device_seconds ? *each.device_seconds + *offset_ : each.edge.seconds,
                  ends_the_run(each.edge) ? latest_ : earliest});
    each.edge.seconds = lane;
    latest_ = std::max(latest_, lane);
    edges.push_back(std::move(each.edge));
  }
  std::ranges::stable_sort(edges, {}, &Edge::seconds);
  return edges;
}

}  // namespace tj::meter
