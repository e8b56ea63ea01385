#include "meter/board/sampler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"

namespace tj::meter {
namespace {

constexpr double kPollPause = 0.0005;
constexpr double kReadsInAPeriod = 25;   // at most
constexpr double kFirstSpacing = 0.002;  // of reads, until the period is known
constexpr double kLongestLead = 0.15;    // of a period
constexpr double kLeadDecay = 0.9;
constexpr double kRetryPause = 0.01;
constexpr double kUnreadPatience = 3;  // seconds
constexpr double kStatusPause = 0.08;
constexpr double kProcessPause = 1;
constexpr double kPauseOverCost = 5;  // so that a slow driver leaves time for the counter
constexpr double kPatience = 5;       // seconds without a usable tick
constexpr std::size_t kRecentReadings = 32;

/// Leaves about `target` evenly spaced entries before the last `spared`, and gives their spacing.
/// Readings are cumulative, so this loses detail but no energy.
template <class Entry>
double thin(std::vector<Entry>& entries, std::size_t target, std::ptrdiff_t spared) {
  const auto end = entries.end() - spared;
  const double origin = entries.front().seconds;
  const double spacing = (std::prev(end)->seconds - origin) / static_cast<double>(target);
  const auto same_slot = [&](const Entry& a, const Entry& b) {
    return std::floor((a.seconds - origin) / spacing) == std::floor((b.seconds - origin) / spacing);
  };
  entries.erase(std::unique(entries.begin(), end, same_slot), end);
  return spacing;
}

std::span<const Reading> recent(std::span<const Reading> readings, std::size_t count) {
  return readings.last(std::min(count, readings.size()));
}

double mean_watts(std::span<const Reading> readings) {
  return watts_between(unfitted_tick(readings.front()), unfitted_tick(readings.back()));
}

/// A GH200's counter is known to be its module's. On another module, the power tells.
bool counts_module(const Board& board, const Log& log) {
  if (board.name.find("GH200") != std::string::npos) return true;
  double gpu = 0;
  double module = 0;
  double samples = 0;
  for (const auto& [seconds, status] : log.statuses) {
    if (!status.power_watts || !status.module_watts) continue;
    gpu += *status.power_watts;
    module += *status.module_watts;
    ++samples;
  }
  if (module <= 1.1 * gpu || log.readings.size() < 2) return false;
  return mean_watts(log.readings) * samples > (gpu + module) / 2;
}

}  // namespace

double read_patiently(Sensor& sensor, Clock& clock) {
  for (const double deadline = clock.now() + 1; clock.now() < deadline; clock.sleep(kRetryPause)) {
    try {
      return sensor.joules();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the last try's error is the caller's
    }
  }
  return sensor.joules();
}

Sampler::Sampler(Sensor& sensor, Clock& clock, std::size_t capacity)
    : sensor_(sensor),
      clock_(clock),
      capacity_(capacity),
      process_(getpid()),
      first_joules_(read_patiently(sensor, clock)),
      counter_(first_joules_),
      changed_at_(clock.now()),
      read_at_(changed_at_),
      lead_(kLongestLead),
      task_(clock.repeat([this] { return poll(); })) {}

double Sampler::poll() {
  try {
    return read_counter();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    return kPatience;
  }
}

/// Goes in a handler of the read's error. The counter is cumulative, so no energy is lost if it
/// can be read again, however much later.
void Sampler::note_unread(double since) {
  const std::lock_guard lock(mutex_);
  const double seconds = clock_.now() - since;
  log_.unread_seconds = std::max(log_.unread_seconds, seconds);
  if (seconds > kUnreadPatience) unreadable_ = std::current_exception();
}

double Sampler::read_counter() {
  const double start = clock_.now();
  double joules = 0;
  try {
    joules = sensor_.joules();
  } catch (const Error&) {
    failing_since_ = failing_since_.value_or(start);
    note_unread(*failing_since_);
    return kRetryPause;
  }
  const double end = clock_.now();
  if (std::exchange(failing_since_, std::nullopt)) {
    const std::lock_guard lock(mutex_);
    unreadable_ = nullptr;
  }
  const double gap = start - std::exchange(read_at_, start);
  if (joules == counter_) {
    if (start - changed_at_ > kPatience) {
      fail(ErrorKind::cannot_measure,
           "the energy counter of {} stands still; use a card whose driver updates it",
           sensor_.board().name);
    }
    return std::max(kPollPause, start + read_spacing() - end);
  }
  record({.seconds = end, .read_seconds = end - start, .joules = joules, .gap_seconds = gap});
  counter_ = joules;
  changed_at_ = start;
  read_status();  // now, when the next tick is furthest off
  return std::max(kPollPause, start + rest_after_tick(gap) - clock_.now());
}

double Sampler::read_spacing() const {
  return period_ ? *period_ / kReadsInAPeriod : kFirstSpacing;
}

/// Rests until the next tick is near, and comes nearer as long as it keeps arriving before it.
double Sampler::rest_after_tick(double gap) {
  if (!period_) return read_spacing();
  const double period = *period_;
  // Without a read just before this one, the tick may have been long ago.
  const bool missed = gap > kLongestLead / 2 * period;
  const bool lost = std::exchange(missed_, missed) && missed;
  lead_ = missed ? kLongestLead : std::clamp(1.5 * gap / period, kLeadDecay * lead_, kLongestLead);
  if (lost || (missed && std::abs(gap - period) > kLongestLead / 2 * period)) return read_spacing();
  return (1 - lead_) * period;
}

void Sampler::record(const Reading& raw) {
  const std::lock_guard lock(mutex_);
  std::vector<Reading>& readings = log_.readings;
  double step = raw.joules - counter_;
  if (step < 0) {
    // What was drawn across a reset is lost; the power before it is the best guess.
    ++log_.resets;
    const auto before = recent(readings, 4);
    step = before.size() < 2 ? 0 : mean_watts(before) * (began(raw) - began(before.back()));
  }
  const double total = (readings.empty() ? counter_ : readings.back().joules) + step;
  readings.push_back({raw.seconds, raw.read_seconds, total, raw.gap_seconds});
  if (readings.size() > capacity_) {
    thin(readings, capacity_ / 2, std::ssize(readings) / 4);
    log_.thinned = true;
  }
  period_ = tick_period(recent(readings, kRecentReadings));
}

void Sampler::read_status() {
  const double now = clock_.now();
  if (now < status_due_) return;
  const Status status = sensor_.status();
  const double read = clock_.now();
  status_due_ = now + std::max({kStatusPause, status_spacing_, kPauseOverCost * (read - now)});
  std::optional<int> processes;
  if (now >= processes_due_) {
    processes = sensor_.process_count();
    processes_due_ = now + std::max(kProcessPause, 4 * kPauseOverCost * (clock_.now() - read));
  }

  const std::lock_guard lock(mutex_);
  log_.statuses.push_back({now, status});
  // Later statuses keep to the thinned spacing, or means would favour the end.
  if (log_.statuses.size() > capacity_) status_spacing_ = thin(log_.statuses, capacity_ / 2, 0);
  log_.most_processes = std::max(log_.most_processes, processes);
}

std::unique_lock<std::mutex> Sampler::lock_or_throw() const {
  if (process_ != getpid()) {
    fail(ErrorKind::cannot_measure,
         "a forked child cannot go on with its parent's measurement; start one of its own");
  }
  std::unique_lock lock(mutex_);
  if (failure_ || unreadable_) std::rethrow_exception(failure_ ? failure_ : unreadable_);
  return lock;
}

Log Sampler::log() const {
  Log log;
  {
    const auto lock = lock_or_throw();
    log = log_;
  }
  log.whole_module = counts_module(sensor_.board(), log);
  if (log.whole_module) {
    for (auto& [seconds, status] : log.statuses) status.power_watts = status.module_watts;
  }
  return log;
}

std::vector<TimedStatus> Sampler::statuses_since(double seconds) const {
  const auto lock = lock_or_throw();
  return {std::ranges::lower_bound(log_.statuses, seconds, {}, &TimedStatus::seconds),
          log_.statuses.end()};
}

std::vector<Reading> Sampler::readings() const {
  const std::lock_guard lock(mutex_);
  return log_.readings;
}

std::vector<Tick> Sampler::ticks_since(double seconds) const {
  std::vector<Reading> readings;
  {
    const auto lock = lock_or_throw();
    const auto first = std::ranges::lower_bound(log_.readings, seconds, {}, &Reading::seconds);
    const auto wanted = static_cast<std::size_t>(log_.readings.end() - first);
    const auto with_neighbours = recent(log_.readings, wanted + kRecentReadings / 4);
    readings.assign(with_neighbours.begin(), with_neighbours.end());
  }
  std::vector<Tick> ticks = fit_ticks(readings);
  std::erase_if(ticks, [&](const Tick& tick) { return tick.seconds < seconds; });
  return ticks;
}

double Sampler::period() const {
  const auto lock = lock_or_throw();
  return period_.value();
}

double Sampler::next_tick(double seconds) const {
  const auto lock = lock_or_throw();
  const double period = period_.value();
  // Readings can be late but hardly early, so the earliest of the last few has the beat.
  const double last = began(log_.readings.back());
  double beat = last;
  for (const Reading& reading : recent(log_.readings, 3)) {
    beat = std::min(beat, last + std::remainder(began(reading) - last, period));
  }
  return beat + std::ceil((seconds - beat) / period) * period;
}

std::vector<Tick> Sampler::await_ticks(double from, double seconds, std::size_t count,
                                       const std::function<void()>& meanwhile) const {
  while (true) {
    const double now = clock_.now();
    double pause = std::min(from + seconds - now, 0.05);
    if (pause <= 0) {
      std::vector<Tick> ticks = ticks_since(from);
      if (ticks.size() >= count &&
          ticks.back().seconds - ticks.front().seconds > seconds - period() / 2) {
        return ticks;
      }
      if (now > from + seconds + 2 * kPatience) fail(ErrorKind::cannot_measure, kReadsStall);
      pause = 0.01;
    }
    if (meanwhile) meanwhile();
    clock_.sleep(std::max(pause, kPollPause));
  }
}

}  // namespace tj::meter
