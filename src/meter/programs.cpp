#include "meter/programs.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "meter/comparison.hpp"
#include "meter/protocol.hpp"
#include "meter/summary.hpp"
#include "meter/watch.hpp"

namespace tj::meter {
namespace {

/// What one board saw of a group.
class BoardTrials {
 public:
  BoardTrials(const std::shared_ptr<Sensor>& sensor, Clock& clock, const ProgramGroup& group)
      : watch_(sensor, clock),
        seen_{
            .board = sensor->board(), .start = clock.now(), .own_processes = group.own_processes} {
    seen_.trials.resize(group.programs.size());
  }

  void add_trial(std::size_t program, Trial trial, double quiet_from) {
    const auto [quiet, closing] = watch_.step_after(quiet_from);
    const double watts = watts_between(quiet, closing);
    // What a program leaves running would be billed to the next one. One step may be noise.
    if (is_surely_work(watts, seen_.idle_windows.back().watts) && ++overruns_ == 2) {
      seen_.doubts.distrust(
          "the GPU was still busy after a program had ended; make each wait for all that it "
          "starts");
    }
    trial.window_joules = closing.joules - latest_.joules;
    open_.push_back({program, trial, closing.seconds - latest_.seconds - trial.window_seconds});
    latest_ = closing;
  }

  /// Also completes the trials since the last rest, whose idle power is only now known.
  void rest(double from, double seconds) {
    const Rest rest =
        seen_.idle_windows.empty() ? watch_.first_rest(from, seconds) : watch_.rest(from, seconds);
    for (auto& [program, trial, idle_seconds] : open_) {
      trial.idle_before_watts = seen_.idle_windows.back().watts;
      trial.idle_after_watts = rest.window.watts;
      trial.window_joules -= trial.idle_watts() * idle_seconds;
      seen_.trials[program].push_back(trial);
    }
    open_.clear();
    seen_.idle_windows.push_back(rest.window);
    latest_ = rest.last;
  }

  [[nodiscard]] Observations observations(const Protocol& protocol) const {
    Observations seen = seen_;
    seen.protocol = protocol;
    seen.log = watch_.log();
    return seen;
  }

 private:
  struct OpenTrial {
    std::size_t program;
    Trial trial;
    double idle_seconds;
  };

  Watch watch_;
  Observations seen_;
  std::vector<OpenTrial> open_;
  Tick latest_;
  int overruns_ = 0;
};

void add_board(Observations& sum, const Observations& board) {
  for (std::size_t i = 0; i < sum.idle_windows.size(); ++i) {
    IdleWindow& window = sum.idle_windows[i];
    window.watts += board.idle_windows[i].watts;
    window.standard_error_watts =
        std::hypot(window.standard_error_watts, board.idle_windows[i].standard_error_watts);
  }
  for (std::size_t program = 0; program < sum.trials.size(); ++program) {
    for (std::size_t i = 0; i < sum.trials[program].size(); ++i) {
      Trial& trial = sum.trials[program][i];
      const Trial& other = board.trials[program][i];
      trial.window_joules += other.window_joules;
      trial.idle_before_watts += other.idle_before_watts;
      trial.idle_after_watts += other.idle_after_watts;
    }
  }
}

std::vector<Measurement> summarise_boards(const std::deque<BoardTrials>& boards,
                                          const Protocol& protocol) {
  Observations sum = boards.front().observations(protocol);
  if (boards.size() == 1) return summarise(sum);
  for (std::size_t i = 1; i < boards.size(); ++i) add_board(sum, boards[i].observations(protocol));
  sum.board = {};
  sum.log = {};
  sum.doubts = {};
  for (IdleWindow& window : sum.idle_windows) {
    window = {window.start_seconds, window.window_seconds, window.watts,
              window.standard_error_watts, window.steps};
  }
  std::vector<Measurement> totals = summarise(sum);

  // A board that the programs leave idle is nothing to warn of; its other doubts are the sum's.
  for (const BoardTrials& board : boards) {
    const Observations seen = board.observations(protocol);
    std::vector<Measurement> parts = summarise(seen);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      std::vector<std::string>& reasons = totals[i].telemetry.throttle_reasons;
      for (const std::string& reason : parts[i].telemetry.throttle_reasons) {
        if (std::ranges::count(reasons, reason) == 0) reasons.push_back(reason);
      }
      totals[i].telemetry.whole_module |= parts[i].telemetry.whole_module;
      doubts_about_group(seen, parts[i]).add_to(totals[i], seen.board.uuid + ": ");
      if (!parts[i].trusted) totals[i].readings = std::move(parts[i].readings);
    }
  }
  return totals;
}

/// Runs `program` as often as comes nearest to filling `seconds`, and at least once.
Trial run_for(const std::function<void()>& program, Clock& clock, double seconds) {
  Trial trial{.start_seconds = clock.now()};
  do {
    program();
    ++trial.calls;
    trial.window_seconds = clock.now() - trial.start_seconds;
  } while (trial.window_seconds + trial.seconds() / 2 < seconds);
  return trial;
}

}  // namespace

std::vector<Measurement> measure_programs(std::span<const std::shared_ptr<Sensor>> sensors,
                                          Clock& clock, const ProgramGroup& group) {
  Protocol protocol = group.protocol;
  protocol.validate();
  const double start = clock.now();
  std::deque<BoardTrials> boards;
  for (const auto& sensor : sensors) boards.emplace_back(sensor, clock, group);
  const auto rest = [&] {
    const double from = clock.now() + protocol.cooldown_seconds;
    for (BoardTrials& board : boards) board.rest(from, protocol.idle_seconds);
  };
  const std::size_t size = group.programs.size();
  int done = 0;
  const auto run_rounds = [&](int first) {
    for (int round = first; round < protocol.trials; ++round) {
      for (std::size_t turn = 0; turn < size; ++turn) {
        if (group.on_trial) group.on_trial(done++, protocol.trials * static_cast<int>(size));
        const std::size_t program = contender_in_turn(round, turn, size);
        Trial trial = run_for(group.programs[program], clock, protocol.trial_seconds);
        trial.round = round;
        const double quiet_from = clock.now() + protocol.settle_seconds;
        for (BoardTrials& board : boards) board.add_trial(program, trial, quiet_from);
      }
      const int block = protocol.rounds_per_idle;
      if (round + 1 == protocol.trials || (block > 0 && (round + 1) % block == 0)) rest();
    }
    return summarise_boards(boards, protocol);
  };

  for (const auto& program : group.programs) {
    for (int run = 0; run < group.warmup_runs; ++run) program();
  }
  rest();
  std::vector<Measurement> results = run_rounds(0);
  for (int i = 0; i < kMostDoublings && needs_more_trials(results, protocol); ++i) {
    results = run_rounds(std::exchange(protocol.trials, 2 * protocol.trials));
  }
  while (true) {
    const int trials = trials_for_precision(results, protocol, clock.now() - start);
    if (trials <= protocol.trials) return results;
    results = run_rounds(std::exchange(protocol.trials, trials));
  }
}

}  // namespace tj::meter
