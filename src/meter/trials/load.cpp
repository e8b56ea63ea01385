#include "meter/trials/load.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace tj::meter {
namespace {

constexpr double kBatchSeconds = 0.01;
// Without marks, progress shows only when the queue drains, so that must be rare.
constexpr double kDrainedBatchSeconds = 0.1;
constexpr std::size_t kBatchesAhead = 3;
constexpr double kShortestCall = 1e-9;

}  // namespace

void validate(const Workload& workload) {
  if (!workload.call) refuse("a workload has nothing to call; set its `call`");
  if (!std::isfinite(workload.expected_seconds)) {
    refuse("a workload's expected_seconds is not finite; give a time, or 0");
  }
  for (const auto& [name, count] : workload.per) {
    if (!(count > 0 && std::isfinite(count))) {
      refuse("a call cannot do {} of {:?}; give a count above 0", count, name);
    }
  }
}

void Progress::shift(double seconds) {
  for (Point& point : points_) point.seconds += seconds;
}

double Progress::calls_at(double seconds) const {
  const auto next = std::ranges::upper_bound(points_, seconds, {}, &Point::seconds);
  if (next == points_.begin()) return 0;
  const Point& last = *std::prev(next);
  if (next == points_.end()) return last.calls;
  return std::lerp(last.calls, next->calls,
                   (seconds - last.seconds) / (next->seconds - last.seconds));
}

Load::Load(const Workload& workload, Clock& clock, double seconds_per_call)
    : workload_(workload),
      clock_(clock),
      seconds_per_call_(std::max(seconds_per_call, kShortestCall)) {
  const double start = mark()();
  device_to_host_ = clock_.now() - start;
  progress_.add(start, 0);
}

std::function<double()> Load::mark() {
  if (workload_.mark) return workload_.mark();
  if (workload_.synchronize) workload_.synchronize();
  return [now = clock_.now()] { return now; };
}

bool Load::feed_until(double deadline) {
  const double queued_until =
      progress_.end() + device_to_host_ + static_cast<double>(queued_calls_) * seconds_per_call_;
  if (queued_until >= deadline) {
    // That is a forecast. Let the queue shorten, and so sharpen it, before relying on it.
    if (queue_.empty()) return false;
    retire_oldest();
    return true;
  }
  const bool drains = !workload_.mark && workload_.synchronize;
  const double seconds =
      std::min(drains ? kDrainedBatchSeconds : kBatchSeconds, deadline - queued_until);
  // Batches grow step by step, lest a wrong guess queue minutes of work.
  const double most = 8 * static_cast<double>(largest_batch_);
  enqueue(static_cast<std::int64_t>(std::min(std::ceil(seconds / seconds_per_call_), most)));
  return true;
}

void Load::enqueue(std::int64_t calls) {
  for (std::int64_t i = 0; i < calls; ++i) workload_.call();
  queue_.push_back({calls, mark()});
  queued_calls_ += calls;
  if (!workload_.mark || queue_.size() > kBatchesAhead) retire_oldest();
}

void Load::retire_oldest() {
  const Batch batch = std::move(queue_.front());
  queue_.pop_front();
  const double reached = batch.wait();
  // The host learns of a mark only after the device reaches it, so the least gap is the truest.
  device_to_host_ = std::min(device_to_host_, clock_.now() - reached);

  // A few calls on an empty queue show the latency of a launch, not the pace of the work.
  if (2 * batch.calls >= largest_batch_ || reached - progress_.end() > kBatchSeconds / 2) {
    seconds_per_call_ =
        std::max((reached - progress_.end()) / static_cast<double>(batch.calls), kShortestCall);
  }
  largest_batch_ = std::max(largest_batch_, batch.calls);
  queued_calls_ -= batch.calls;
  finished_calls_ += batch.calls;
  progress_.add(reached, static_cast<double>(finished_calls_));
}

Progress Load::finish() {
  while (!queue_.empty()) retire_oldest();
  if (workload_.mark && workload_.synchronize) workload_.synchronize();
  Progress progress = progress_;
  progress.shift(device_to_host_);
  return progress;
}

}  // namespace tj::meter
