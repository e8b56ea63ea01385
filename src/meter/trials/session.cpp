#include "meter/trials/session.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "meter/board/rest.hpp"
#include "meter/comparison.hpp"
#include "meter/pauses.hpp"
#include "meter/protocol.hpp"
#include "meter/summary.hpp"
#include "meter/trials/swings.hpp"
#include "meter/trials/uneven_calls.hpp"

namespace tj::meter {
namespace {

constexpr double kLookAheadSeconds = 0.05;
constexpr int kMostRepeats = 4;
constexpr double kProgressPause = 0.1;
constexpr double kFewestSteps = 2;       // of the counter, in a trial
constexpr double kCounterTrails = 0.06;  // the work, by no more than this

}  // namespace

Session::Session(Sensor& sensor, Clock& clock, std::span<const Workload> contenders,
                 Protocol protocol, std::function<void(double)> on_progress,
                 std::size_t fewest_power_samples)
    : sensor_(sensor),
      clock_(clock),
      contenders_(contenders),
      protocol_(std::move(protocol)),
      on_progress_(std::move(on_progress)),
      fewest_power_samples_(fewest_power_samples),
      start_(clock.now()),
      claim_(sensor.board().uuid),
      sampler_(sensor, clock),
      uneven_(contenders.size()) {}

std::vector<Measurement> Session::run() {
  calibrate();
  rest();
  // The first blocks that hold two rounds show whether all must begin again.
  const int first_look = std::max(rounds_in_block(), 2);
  run_blocks(0, first_look);
  const bool again = finds_uneven_calls();
  if (again) stints_.clear();  // the others' too, so that all still take turns
  run_blocks(again ? 0 : first_look, protocol_.trials);
  for (int i = 0; i < kMostDoublings && is_undecided(); ++i) {
    protocol_.trials *= 2;
    run_blocks(next_round(), protocol_.trials);
  }
  for (int trials = trials_wanted(); trials > protocol_.trials; trials = trials_wanted()) {
    protocol_.trials = trials;
    run_blocks(next_round(), protocol_.trials);
  }
  rest();
  repeat_lost_stints();
  if (claim_.contested()) {
    doubts_.distrust(
        "another measurement loaded the board at the same time, and its energy is included; "
        "measure one thing at a time, or use `compare`");
  }
  return results();
}

/// Those that stalled reads have cost ticks, of contenders left too few trials for an interval.
std::vector<std::size_t> Session::lost_stints() const {
  const std::vector<Tick> ticks = fit_ticks(sampler_.log().readings);
  std::vector<std::size_t> held(contenders_.size());
  for (const Stint& stint : stints_) held[stint.contender] += trials_of(stint, ticks).size();
  std::vector<std::size_t> lost;
  for (std::size_t i = 0; i < stints_.size(); ++i) {
    const Stint& stint = stints_[i];
    if (held[stint.contender] < 2 && std::ssize(trials_of(stint, ticks)) < stint.trials) {
      lost.push_back(i);
    }
  }
  return lost;
}

/// One contender's bad luck would otherwise waste the trials of all.
void Session::repeat_lost_stints() {
  if (lost_stints().empty()) return;
  rest();  // the last trial's closing tick may only now have been read
  const bool may_swing = std::exchange(protocol_.whole_swings, false);  // that would erase stints
  for (int repeat = 0; repeat < kMostRepeats; ++repeat) {
    for (const std::size_t lost : lost_stints()) run_stint(stints_[lost]);
    rest();
  }
  protocol_.whole_swings = may_swing;
}

/// Marks the contenders whose trials have to be framed by idle ticks.
bool Session::finds_uneven_calls() {
  const auto by_calls = [&](const Stint& stint) {
    return is_slow(stint.contender) && !stint.whole_swings;
  };
  if (std::ranges::none_of(stints_, by_calls)) return false;
  repeat_lost_stints();
  quiet_tick();  // the last call's end shows only then
  const std::vector<Measurement> measured = results();
  const std::vector<Tick> ticks = fit_ticks(sampler_.log().readings);
  double highest_watts = 0;
  for (const Measurement& m : measured) {
    highest_watts = std::max(highest_watts, m.telemetry.power_watts);
  }
  for (std::size_t i = 0; i < measured.size(); ++i) {
    std::vector<Interval> turns;
    for (const Stint& stint : stints_) {
      if (stint.contender == i && by_calls(stint)) {
        turns.push_back({stint.settled, stint.progress.end()});
      }
    }
    // At the cap steady work is uneven too, and a pause would upset the controller.
    uneven_[i] = !turns.empty() && !is_at_the_cap(sensor_.board(), measured[i].telemetry) &&
                 hides_uneven_ends(measured[i], turns, ticks, highest_watts);
  }
  return std::ranges::count(uneven_, true) > 0;
}

/// Waits for a tick that has counted all the work so far.
Tick Session::quiet_tick() {
  paused_ = true;
  return sampler_.await_ticks(clock_.now() + kCounterTrails, 0, 1).back();
}

/// Looks before resting, since more trials would need another warm-up after an idle window.
bool Session::is_undecided() {
  if (!protocol_.decide_within) return false;
  repeat_lost_stints();
  if (needs_more_trials(results(), protocol_)) return true;
  rest();  // the last trial's closing tick may only now have been read
  return needs_more_trials(results(), protocol_);
}

int Session::trials_wanted() {
  if (!protocol_.precision) return protocol_.trials;
  repeat_lost_stints();
  const auto wanted = [&] {
    return trials_for_precision(results(), protocol_, clock_.now() - start_);
  };
  if (wanted() == protocol_.trials) rest();  // as above
  return wanted();
}

int Session::next_round() const {
  int round = 0;
  for (const Stint& stint : stints_) round = std::max(round, stint.first_round + stint.trials);
  return round;
}

int Session::trials_done(std::size_t contender) const {
  int trials = 0;
  for (const Stint& stint : stints_) trials += stint.contender == contender ? stint.trials : 0;
  return trials;
}

bool Session::swings(std::size_t contender) const {
  return std::ranges::any_of(stints_, [&](const Stint& stint) {
    return stint.contender == contender && stint.whole_swings;
  });
}

int Session::rounds_in_block() const {
  return protocol_.rounds_per_idle > 0 ? std::min(protocol_.rounds_per_idle, protocol_.trials)
                                       : protocol_.trials;
}

void Session::run_blocks(int first_round, int end_round) {
  for (int round = first_round; round < end_round; round += rounds_in_block()) {
    if (protocol_.rounds_per_idle > 0) rest();
    run_rounds(round, std::min(round + rounds_in_block(), end_round));
  }
}

std::vector<Measurement> Session::results() const {
  Observations seen{.board = sensor_.board(),
                    .protocol = protocol_,
                    .start = start_,
                    .log = sampler_.log(),
                    .idle_windows = idle_windows_,
                    .fewest_power_samples = fewest_power_samples_,
                    .doubts = doubts_};
  seen.trials.resize(contenders_.size());
  seen.slices.resize(contenders_.size());
  const std::vector<Tick> ticks = fit_ticks(seen.log.readings);
  for (const Stint& stint : stints_) {
    const std::vector<Trial> trials = trials_of(stint, ticks);
    std::ranges::copy(trials, std::back_inserter(seen.trials[stint.contender]));
    if (stint.whole_swings && trials.size() == 2 && trials_done(stint.contender) == 2) {
      seen.slices[stint.contender] = slices_of(trials, ticks, stint.progress, sampler_.period());
    }
  }
  std::vector<Measurement> measurements = summarise(seen);
  for (std::size_t i = 0; i < contenders_.size(); ++i) measurements[i].counts = contenders_[i].per;
  return measurements;
}

/// One call of each contender, which also keeps lazy set-up out of the windows.
void Session::calibrate() {
  for (const Workload& workload : contenders_) {
    if (workload.synchronize) workload.synchronize();
    Load load(workload, clock_, workload.expected_seconds);
    if (workload.expected_seconds <= 0) load.enqueue(1);
    load.finish();
    seconds_per_call_.push_back(load.seconds_per_call());
  }
}

void Session::rest() {
  if (std::exchange(rested_, true)) return;
  Pausing pausing(clock_);
  const auto take = idle_windows_.empty() ? take_first_rest : take_rest;
  idle_windows_.push_back(
      take(sampler_, clock_.now() + protocol_.cooldown_seconds, protocol_.idle_seconds, [this] {
        report_progress();
      }).window);
  pausing.found_idle(sensor_.board().uuid, idle_windows_.back().watts);
}

void Session::run_rounds(int first_round, int end_round) {
  const auto size = static_cast<int>(contenders_.size());
  const auto contender_at = [&](int slot) {
    return contender_in_turn(slot / size, static_cast<std::size_t>(slot % size),
                             contenders_.size());
  };
  // Whole swings are run in one stint, which is the contender's only one of these rounds.
  std::vector<bool> has_swung(contenders_.size());
  const auto belongs_to = [&](int slot, std::size_t contender, int taken) {
    return slot < end_round * size && contender_at(slot) == contender && !has_swung[contender] &&
           trials_done(contender) + taken < affordable_trials(contender);
  };

  const PauseLog inner;
  for (int slot = first_round * size; slot < end_round * size; ++slot) {
    const std::size_t contender = contender_at(slot);
    if (!belongs_to(slot, contender, 0)) continue;
    Stint stint{
        .contender = contender, .first_round = slot / size, .whole_swings = swings(contender)};
    for (; !uneven_[contender] && belongs_to(slot + 1, contender, stint.trials); ++slot) {
      ++stint.trials;
    }
    if (stint.whole_swings) stint.trials = end_round - stint.first_round;

    run_stint(stint);
    has_swung[contender] = stint.whole_swings;
    stints_.push_back(std::move(stint));
  }
  if (inner.pauses().empty()) return;
  doubts_.distrust(
      "the work pauses for a region or a measurement of its own, and that time is included; take "
      "it out of the work");
}

void Session::run_stint(Stint& stint) {
  stint.idle_before = idle_windows_.size() - 1;
  const double lead_seconds =
      rested_ || paused_ ? protocol_.warmup_seconds : protocol_.settle_seconds;
  rested_ = paused_ = false;
  if (uneven_[stint.contender]) {
    run_framed(stint);
  } else if (stint.whole_swings || !is_slow(stint.contender)) {
    run_by_ticks(stint, lead_seconds);
  } else {
    run_by_calls(stint, lead_seconds);
  }
}

/// The counter sees the phases of a call this long, so a trial has to be made of whole calls.
bool Session::is_slow(std::size_t contender) const {
  return seconds_per_call_[contender] > std::max(sampler_.period(), 0.1);
}

std::int64_t Session::slow_calls_per_trial(std::size_t contender) const {
  const double seconds = seconds_per_call_[contender];
  const double enough_for_ticks = std::ceil((kFewestSteps + 1.5) * sampler_.period() / seconds);
  return std::llround(std::max(protocol_.trial_seconds / seconds, enough_for_ticks));
}

int Session::affordable_trials(std::size_t contender) const {
  if (!is_slow(contender) || swings(contender)) return protocol_.trials;
  const double each =
      static_cast<double>(slow_calls_per_trial(contender)) * seconds_per_call_[contender];
  const double budget = protocol_.trials * (protocol_.trial_seconds + protocol_.settle_seconds);
  return std::clamp(static_cast<int>(std::lround(budget / each)), 2, protocol_.trials);
}

/// Keeps the load that began at `start` going through the stint's trials. With `spare_seconds`, it
/// returns that long before their end, while the queue is still full.
void Session::feed_trials(Stint& stint, Load& load, double start, double lead_seconds,
                          double spare_seconds) {
  const double period = sampler_.period();
  const double lead = std::max(lead_seconds, stint.whole_swings ? kSwingLeadSeconds : 0);
  const double seconds = stint.whole_swings ? kSwingSeconds : protocol_.trial_seconds;
  const double steps = std::max(kFewestSteps, std::round(seconds / period));
  const double opening = sampler_.next_tick(start + lead);
  // The period is known better as time goes on, so the last tick is foreseen afresh each time.
  const auto closing = [&] {
    return sampler_.next_tick(opening + (stint.trials * steps - 0.5) * sampler_.period());
  };
  while (load.feed_until(closing() + kOverrunSeconds)) {
    report_progress();
    if (spare_seconds > 0 && clock_.now() > closing() - spare_seconds) return;
  }
  stint.settled = std::max(opening - period / 2, start + lead / 2);
  if (stint.whole_swings) stint.closed = closing() + period / 2;
}

/// Turns the stint into two whole swings, in place of its contender's trials so far, if the load
/// that began at `start` is at the power cap.
bool Session::turns_to_swings(Stint& stint, double start) {
  if (!is_swinging(sampler_, sensor_.board(), start)) return false;
  std::erase_if(stints_, [&](const Stint& old) { return old.contender == stint.contender; });
  stint.whole_swings = true;
  stint.trials = 2;
  return true;
}

void Session::run_by_ticks(Stint& stint, double lead_seconds) {
  Load load(contenders_[stint.contender], clock_, seconds_per_call_[stint.contender]);
  const double start = clock_.now();
  if (protocol_.whole_swings && !stint.whole_swings) {
    feed_trials(stint, load, start, lead_seconds, kLookAheadSeconds);
    turns_to_swings(stint, start);
  }
  feed_trials(stint, load, start, lead_seconds);
  stint.progress = load.finish();
}

void Session::run_by_calls(Stint& stint, double lead_seconds) {
  double& seconds_per_call = seconds_per_call_[stint.contender];
  const std::int64_t lead_calls = std::llround(lead_seconds / seconds_per_call);
  const std::int64_t calls = lead_calls + stint.trials * slow_calls_per_trial(stint.contender);
  Load load(contenders_[stint.contender], clock_, seconds_per_call);
  for (std::int64_t call = 0; call < calls; ++call) {
    load.enqueue(1);
    report_progress();
  }
  stint.progress = load.finish();

  const double guess = seconds_per_call;
  seconds_per_call = (stint.progress.end() - stint.progress.start()) / static_cast<double>(calls);
  stint.settled = stint.progress.start() + static_cast<double>(lead_calls) * seconds_per_call;
  const double start = stint.progress.start();
  if (!is_slow(stint.contender)) {  // it was slow only the first time
    run_by_ticks(stint, lead_seconds);
  } else if (seconds_per_call < 0.7 * guess) {
    run_by_calls(stint, lead_seconds);
  } else if (protocol_.whole_swings && seconds_per_call < kSwingSeconds &&
             turns_to_swings(stint, start)) {
    feed_trials(stint, load, start, lead_seconds);
    stint.progress = load.finish();
  }
}

void Session::run_framed(Stint& stint) {
  const Tick opening = quiet_tick();
  Load load(contenders_[stint.contender], clock_, seconds_per_call_[stint.contender]);
  load.enqueue(slow_calls_per_trial(stint.contender));
  stint.progress = load.finish();
  stint.frame = {opening, quiet_tick()};
  report_progress();
}

void Session::report_progress() {
  const double now = clock_.now();
  if (!on_progress_ || now < reported_at_ + kProgressPause) return;
  reported_at_ = now;
  const Protocol& p = protocol_;
  const double blocks = p.rounds_per_idle > 0 ? std::ceil(1.0 * p.trials / p.rounds_per_idle) : 1;
  const double planned =
      static_cast<double>(contenders_.size()) * p.trials * (p.trial_seconds + p.settle_seconds) +
      blocks * p.warmup_seconds + (blocks + 1) * (p.cooldown_seconds + p.idle_seconds);
  on_progress_(std::min((now - start_) / planned, 1.0));
}

/// With its calls and idle power, but not yet its energy.
Trial Session::trial_between(const Stint& stint, double start, double end) const {
  const std::size_t idle_after = std::min(stint.idle_before + 1, idle_windows_.size() - 1);
  return {.round = stint.first_round,
          .start_seconds = start,
          .window_seconds = end - start,
          .calls = stint.progress.calls_at(end) - stint.progress.calls_at(start),
          .idle_before_watts = idle_windows_[stint.idle_before].watts,
          .idle_after_watts = idle_windows_[idle_after].watts};
}

/// Cuts the stint's settled part into equal windows, each from a tick to a tick. Energy and calls
/// are counted over the very same window, so a swing of the clock moves both.
std::vector<Trial> Session::trials_of(const Stint& stint, std::span<const Tick> ticks) const {
  if (stint.frame) {
    const auto& [opening, closing] = *stint.frame;
    Trial whole = trial_between(stint, stint.progress.start(), stint.progress.end());
    const double idle_seconds = closing.seconds - opening.seconds - whole.window_seconds;
    whole.window_joules = closing.joules - opening.joules - whole.idle_watts() * idle_seconds;
    return {whole};
  }
  const auto inside =
      ticks_between(ticks, stint.settled, std::min(stint.closed, stint.progress.end()));
  if (inside.empty()) return {};
  std::vector<Trial> trials;
  Tick opening = inside.front();
  for (int i = 0; i < stint.trials; ++i) {
    const double ideal =
        std::lerp(inside.front().seconds, inside.back().seconds, (i + 1.0) / stint.trials);
    const Tick closing = std::ranges::min(
        inside, {}, [&](const Tick& tick) { return std::abs(tick.seconds - ideal); });
    if (closing.seconds <= opening.seconds) continue;
    Trial& trial = trials.emplace_back(trial_between(stint, opening.seconds, closing.seconds));
    trial.round += i;
    trial.window_joules = closing.joules - opening.joules;
    opening = closing;
  }
  return trials;
}

}  // namespace tj::meter
