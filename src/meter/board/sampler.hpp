#pragma once

#include <sys/types.h>

#include <exception>
#include <functional>
#include <limits>
#include <mutex>
#include <vector>

#include "meter/board/clock.hpp"
#include "meter/board/sensor.hpp"
#include "meter/board/ticks.hpp"

namespace tj::meter {

struct TimedStatus {
  double seconds = 0;
  Status status;
};

/// What a sampler has seen. Times are its clock's.
struct Log {
  std::vector<Reading> readings;  ///< joules go on rising across a reset
  std::vector<TimedStatus> statuses;
  int resets = 0;
  bool thinned = false;
  std::optional<int> most_processes;
  double unread_seconds = 0;  ///< the longest time for which reads failed
  bool whole_module = false;  ///< the counter includes a CPU, and so do the statuses' watts
};

inline constexpr const char* kReadsStall =
    "reads of the energy counter keep stalling; stop other programs that poll the GPU";

/// Reads the counter, and tries again for a second if that fails.
double read_patiently(Sensor& sensor, Clock& clock);

/// Watches a board from another thread for as long as it lives. The methods throw once its counter
/// has stood still, and while it cannot be read any more. Since reads disturb some cards' counters,
/// it makes about three for each tick.
class Sampler {
 public:
  /// With more than `capacity` entries the log is thinned, its latest readings excepted.
  Sampler(Sensor& sensor, Clock& clock,
          std::size_t capacity = std::numeric_limits<std::size_t>::max());

  [[nodiscard]] Log log() const;

  /// Works after a failure too.
  [[nodiscard]] std::vector<Reading> readings() const;

  /// What the counter held when the sampler began.
  [[nodiscard]] double first_joules() const { return first_joules_; }

  /// The fitted ticks from `seconds` on.
  [[nodiscard]] std::vector<Tick> ticks_since(double seconds) const;

  [[nodiscard]] std::vector<TimedStatus> statuses_since(double seconds) const;

  /// The counter's period, known once there are ticks.
  [[nodiscard]] double period() const;

  /// When the first tick from `seconds` on is due.
  [[nodiscard]] double next_tick(double seconds) const;

  /// Waits for `count` or more ticks from `from` on that span `seconds`.
  std::vector<Tick> await_ticks(double from, double seconds, std::size_t count,
                                const std::function<void()>& meanwhile = {}) const;

 private:
  double poll();
  double read_counter();
  [[nodiscard]] double read_spacing() const;
  double rest_after_tick(double gap);
  void note_unread(double since);
  void record(const Reading& raw);
  void read_status();
  [[nodiscard]] std::unique_lock<std::mutex> lock_or_throw() const;

  Sensor& sensor_;
  Clock& clock_;
  std::size_t capacity_;
  pid_t process_;
  double first_joules_;

  // The polling thread's own.
  double counter_;
  double changed_at_;
  double read_at_;
  std::optional<double> failing_since_;
  double lead_;  // of a period: how long before a tick is due the reads begin
  bool missed_ = true;
  double status_due_ = 0;
  double status_spacing_ = 0;
  double processes_due_ = 0;

  mutable std::mutex mutex_;
  Log log_;
  std::optional<double> period_;
  std::exception_ptr failure_;
  std::exception_ptr unreadable_;

  std::unique_ptr<Clock::Task> task_;  // last, so that it stops first
};

}  // namespace tj::meter
