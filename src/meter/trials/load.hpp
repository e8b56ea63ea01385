#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "meter/board/clock.hpp"
#include "tensorjoule/meter.hpp"

namespace tj::meter {

/// Load goes on this long past a window's last tick, which is foreseen only so well.
inline constexpr double kOverrunSeconds = 0.012;

void validate(const Workload& workload);

/// How many calls had finished by when.
class Progress {
 public:
  void add(double seconds, double calls) { points_.push_back({seconds, calls}); }
  void shift(double seconds);

  [[nodiscard]] double start() const { return points_.front().seconds; }
  [[nodiscard]] double end() const { return points_.back().seconds; }
  [[nodiscard]] double calls_at(double seconds) const;

 private:
  struct Point {
    double seconds;
    double calls;
  };

  std::vector<Point> points_;
};

/// Keeps the device busy with one workload, a few short batches ahead of it.
class Load {
 public:
  /// The device must have nothing queued. `seconds_per_call` is a first guess.
  Load(const Workload& workload, Clock& clock, double seconds_per_call);

  /// Enqueues one batch, no longer than it takes to reach `deadline`. If the work so far reaches
  /// the deadline already, it returns false instead.
  bool feed_until(double deadline);

  void enqueue(std::int64_t calls);

  /// Waits for all the work. Times are the clock's.
  Progress finish();

  [[nodiscard]] double seconds_per_call() const { return seconds_per_call_; }

 private:
  struct Batch {
    std::int64_t calls = 0;
    std::function<double()> wait;
  };

  std::function<double()> mark();
  void retire_oldest();

  const Workload& workload_;
  Clock& clock_;
  double seconds_per_call_;
  std::deque<Batch> queue_;
  std::int64_t queued_calls_ = 0;
  std::int64_t finished_calls_ = 0;
  std::int64_t largest_batch_ = 1;
  Progress progress_;  // on the device's clock
  double device_to_host_ = 0;
};

}  // namespace tj::meter
