#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "meter/board/claim.hpp"
#include "meter/board/sampler.hpp"
#include "meter/doubts.hpp"
#include "meter/summary.hpp"
#include "meter/trials/load.hpp"

namespace tj::meter {

/// One run of a protocol over a group of contenders.
class Session {
 public:
  Session(Sensor& sensor, Clock& clock, std::span<const Workload> contenders, Protocol protocol,
          std::function<void(double)> on_progress,
          std::size_t fewest_power_samples = kFewestPowerSamples);

  std::vector<Measurement> run();

 private:
  /// An unbroken run of one contender, which holds one trial or more.
  struct Stint {
    std::size_t contender = 0;
    int first_round = 0;
    int trials = 1;
    std::size_t idle_before = 0;
    double settled = 0;                                       ///< when its first window may open
    double closed = std::numeric_limits<double>::infinity();  ///< when its last must have closed
    Progress progress;
    bool whole_swings = false;
    std::optional<std::pair<Tick, Tick>> frame;  ///< the idle ticks around uneven calls
  };

  void calibrate();
  void rest();
  [[nodiscard]] std::vector<std::size_t> lost_stints() const;
  void repeat_lost_stints();
  bool finds_uneven_calls();
  Tick quiet_tick();
  bool is_undecided();
  int trials_wanted();
  [[nodiscard]] int next_round() const;
  [[nodiscard]] int trials_done(std::size_t contender) const;
  [[nodiscard]] bool swings(std::size_t contender) const;
  [[nodiscard]] int rounds_in_block() const;
  void run_blocks(int first_round, int end_round);
  void run_rounds(int first_round, int end_round);
  void run_stint(Stint& stint);
  [[nodiscard]] bool is_slow(std::size_t contender) const;
  [[nodiscard]] std::int64_t slow_calls_per_trial(std::size_t contender) const;
  [[nodiscard]] int affordable_trials(std::size_t contender) const;
  void feed_trials(Stint& stint, Load& load, double start, double lead_seconds,
                   double spare_seconds = 0);
  bool turns_to_swings(Stint& stint, double start);
  void run_by_ticks(Stint& stint, double lead_seconds);
  void run_by_calls(Stint& stint, double lead_seconds);
  void run_framed(Stint& stint);
  void report_progress();
  [[nodiscard]] std::vector<Measurement> results() const;
  [[nodiscard]] Trial trial_between(const Stint& stint, double start, double end) const;
  [[nodiscard]] std::vector<Trial> trials_of(const Stint& stint, std::span<const Tick> ticks) const;

  Sensor& sensor_;
  Clock& clock_;
  std::span<const Workload> contenders_;
  Protocol protocol_;
  std::function<void(double)> on_progress_;
  std::size_t fewest_power_samples_;
  double start_;
  double reported_at_ = 0;
  bool rested_ = false;  ///< nothing has run since the last idle window
  bool paused_ = false;  ///< nor since the last quiet tick
  Claim claim_;
  Sampler sampler_;
  std::vector<bool> uneven_;  ///< by contender
  std::vector<double> seconds_per_call_;
  std::vector<IdleWindow> idle_windows_;
  std::vector<Stint> stints_;
  Doubts doubts_;
};

}  // namespace tj::meter
