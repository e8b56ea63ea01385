#include "meter/track/tracking.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

#include "core/fail.hpp"
#include "meter/launcher.hpp"
#include "meter/summary.hpp"

namespace tj::meter {
namespace {

constexpr std::size_t kMostNames = 1000;
constexpr std::size_t kMostUnits = 16;
constexpr std::size_t kLongestName = 200;
constexpr std::string_view kFoldedNames = "other spans";
constexpr double kBookingPause = 0.01;
constexpr double kQueueingSeconds = 0.001;  // from an edge's time to its place in the queue
constexpr double kReviewPause = 1;
constexpr double kLongestSilence = 60;  // of the counter, and after stop():
constexpr double kLongestLastSilence = 4;
constexpr double kWaitForRest = 1.2;
constexpr double kRoughMargin = 0.1;
constexpr double kNotableOverlap = 0.01;

// Every span asks, and in a sandbox a system call takes microseconds.
pid_t this_process() {
  static pid_t process = [] {
    pthread_atfork(nullptr, nullptr, [] { process = getpid(); });
    return getpid();
  }();
  return process;
}

Lane lane_of(Stream stream) {
  return 31 * std::hash<std::thread::id>()(std::this_thread::get_id()) +
         std::hash<Stream>()(stream);
}

void check_name(std::string_view name, const char* of) {
  if (name.empty() || name.size() > kLongestName) {
    refuse("the name of {} must have 1 to {} bytes, not {}", of, kLongestName, name.size());
  }
}

double unix_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void add_doubts_about_energy(Doubts& doubts, const SpanEnergy& energy) {
  const auto [low, high] = energy.joules_interval;
  if (energy.modelled) {
    doubts.warn(fmt::format(
        "the counter cannot tell these spans from the work around them, so their energy is "
        "modelled as a share by time; it may be from {:.0f}% to {:.0f}% of that. Make them longer, "
        "or use `measure` or `profile` on this work",
        100 * low / energy.joules, 100 * high / energy.joules));
  } else if (high - low > 2 * kRoughMargin * energy.joules) {
    doubts.warn(fmt::format("the energy is known only to ±{:.0f}%; make the spans longer",
                            50 * (high - low) / energy.joules));
  }
}

}  // namespace

Tracking::Tracking(std::shared_ptr<Sensor> sensor, Clock& clock, const TrackOptions& options,
                   std::shared_ptr<Timeline> timeline)
    : sensor_(std::move(sensor)),
      clock_(clock),
      timeline_(std::move(timeline)),
      process_(this_process()),
      own_processes_(current_launch().value_or(Launch()).local_ranks),
      unix_offset_(unix_now() - clock.now()),
      edges_(clock, timeline_.get()),
      books_(sensor_->board(), options),
      windows_(std::in_place, *sensor_, clock),
      start_(clock.now()),
      last_window_(start_) {
  name_of(Tracker::kWholeRun);
  edges_.push({.opens = true}, nullptr);
  task_ = clock.repeat([this] { return poll(); });
}

bool Tracking::is_inherited() const { return process_ != this_process(); }

Tracking::Name& Tracking::name_of(std::string_view name) {
  if (const auto known = names_.find(name); known != names_.end()) return known->second;
  const Name next{.id = static_cast<NameId>(names_.size())};
  return names_.emplace(names_.size() > kMostNames ? kFoldedNames : name, next).first->second;
}

void Tracking::admit(std::string_view unit, double count) {
  if (!std::isfinite(count) || count < 0) {
    refuse("a span's count of {} must be finite and not negative, not {}", unit, count);
  }
  if (is_inherited()) return;
  const std::lock_guard lock(names_mutex_);
  if (units_.contains(unit)) return;
  check_name(unit, "a count");
  if (units_.size() == kMostUnits) refuse("a run may count at most {} things", kMostUnits);
  units_.emplace(unit);
}

std::optional<Tracking::Opened> Tracking::open(std::string_view name, Stream stream) {
  check_name(name, "a span");
  if (name == Tracker::kWholeRun) refuse("'{}' is the run's own name; choose another", name);
  if (is_inherited()) return std::nullopt;
  if (stopped_) refuse("this run has stopped, so it takes no span '{}'; start another", name);
  std::unique_lock lock(names_mutex_);
  Name& own = name_of(name);
  const Opened span{own.id, lane_of(stream), stream};
  lock.unlock();
  const bool begun = push({.name = span.name, .lane = span.lane, .opens = true}, stream);
  lock.lock();
  if (begun) ++own.begun;
  if (!begun && !over_) ++own.captured;
  return begun ? std::optional(span) : std::nullopt;
}

void Tracking::close(const Opened& span, Counts counts) noexcept {
  if (is_inherited() || stopped_) return;
  push({.name = span.name, .lane = span.lane, .counts = std::move(counts)}, span.stream);
}

/// The user's work meets a failure of the device for itself, and must not be ended by ours.
bool Tracking::push(Edge edge, Stream stream) noexcept {
  try {
    return !over_ && edges_.push(std::move(edge), stream);
  } catch (const std::exception& error) {
    give_up(error.what());
    return false;
  }
}

void Tracking::give_up(const std::string& cause) {
  const std::lock_guard lock(books_mutex_);
  if (over_) return;
  failure_.distrust(fmt::format("tracking ended after {:.1f} s, and the rest is missing: {}",
                                std::max(0.0, books_.ledger().total(kRunName).when.high - start_),
                                cause));
  ++revision_;
  over_ = true;
}

void Tracking::stop(Stream stream) {
  if (!is_inherited() && !stopped_.exchange(true)) push({}, stream);
}

void Tracking::wait(const std::function<void()>& meanwhile) const {
  if (is_inherited()) {
    fail(ErrorKind::cannot_measure,
         "a forked child cannot read its parent's run; track one of its own");
  }
  while (stopped_ && !over_) {
    if (meanwhile) meanwhile();
    clock_.sleep(kBookingPause);
  }
}

void Tracking::abandon() {
  task_.reset();
  windows_.reset();
  give_up("the tracker was abandoned");
}

double Tracking::poll() {
  try {
    if (!over_) keep_books();
  } catch (const std::exception& error) {
    give_up(error.what());
  }
  if (!over_) return kBookingPause;
  windows_.reset();
  return 3600;
}

void Tracking::keep_books() {
  const double now = clock_.now();
  std::vector<Edge> reached = edges_.take_reached();
  std::vector<Window> windows;
  try {
    windows = windows_->take_until(now - kQueueingSeconds);
  } catch (const Error& error) {
    read_error_ = error.what();  // the counter is cumulative, so nothing is lost if it comes back
  }
  {
    const std::lock_guard lock(books_mutex_);
    books_.add(std::move(reached));
    for (const Window& window : windows) books_.add(window);
  }
  if (windows.empty()) {
    if (now - last_window_ < (stopped_ ? kLongestLastSilence : kLongestSilence)) return;
    return give_up(read_error_.empty() ? kReadsStall : read_error_);
  }
  last_window_ = windows.back().end;
  read_error_.clear();
  const bool complete = is_complete();
  if (complete || now >= review_due_) {
    review_board();
    review_due_ = now + kReviewPause;
  }
  ++revision_;
  if (complete) over_ = true;
}

/// A run that never rested has its idle power read afterwards, if the GPU is left alone.
bool Tracking::is_complete() const {
  const std::optional<double> end = books_.end();
  return end && (books_.idle() || last_window_ > *end + kWaitForRest);
}

void Tracking::review_board() {
  const Log log = windows_->log();
  const std::lock_guard lock(books_mutex_);
  const Balance run = books_.ledger().total(kRunName);
  Telemetry& telemetry = details_.telemetry;
  telemetry = telemetry_of(log.statuses, [&](double seconds) { return seconds < run.when.high; });
  if (run.sums[Sums::seconds] > 0) {
    telemetry.power_watts = run.sums[Sums::by_time] / run.sums[Sums::seconds];
  }
  telemetry.idle_watts = books_.idle().value_or(IdlePower()).watts;
  telemetry.whole_module = log.whole_module;
  details_.counter_at_start = windows_->counter_at_start();
  board_doubts_ = doubts_about_board(board(), log, own_processes_, telemetry);
  if (timeline_ && !timeline_->doubt().empty()) board_doubts_.distrust(timeline_->doubt());
  double paused = 0;
  for (const Pause& pause : pauses_.pauses()) paused += pause.seconds();
  if (paused > 0) {
    board_doubts_.warn(fmt::format(
        "a region or a measurement paused the run for {:.1f} s, which the spans around it include",
        paused));
  }
}

Doubts Tracking::doubts_about(const Name& name, const SpanTotal& total, const Sums& sums) const {
  Doubts doubts = board_doubts_;
  doubts.add(failure_);
  if (total.energy) add_doubts_about_energy(doubts, *total.energy);
  if (total.energy && !total.energy->net_joules && over_) {
    doubts.warn("the GPU was never seen at rest, so there are no net joules; give idle_watts");
  }
  if (sums[Sums::abreast] > kNotableOverlap * total.seconds) {
    doubts.warn(fmt::format(
        "for {:.0f}% of their time, spans of another name ran in another thread or stream; that "
        "energy is in both totals, so do not add them",
        100 * sums[Sums::abreast] / total.seconds));
  }
  if (name.captured > 0) {
    doubts.warn(fmt::format(
        "{} opened while a CUDA graph was being captured, when no work runs, and are left out; put "
        "the span around the graph's replay",
        name.captured));
  }
  if (const auto unfinished = name.begun - books_.ledger().total(name.id).count;
      unfinished > 0 && books_.end()) {
    doubts.warn(fmt::format("{} had not ended when the run did, and are left out", unfinished));
  }
  if (total.name == kFoldedNames) {
    doubts.warn(
        fmt::format("these are the spans of all names after the first {}; keep numbers out "
                    "of the names",
                    kMostNames));
  }
  return doubts;
}

SpanTotal Tracking::total(std::string_view name, std::optional<double> seconds) const {
  std::optional<Name> own;
  {
    const std::lock_guard lock(names_mutex_);
    if (const auto known = names_.find(name); known != names_.end()) own = known->second;
  }
  SpanTotal total{.name = std::string(name)};
  if (!own && stopped_) {
    std::vector<std::string> known = names();
    known.resize(std::min<std::size_t>(known.size(), 20));
    refuse("this run had no span named {:?}; it has {:?}", name,
           fmt::format("{}", fmt::join(known, ", ")));
  }
  if (!own) return total;

  const std::lock_guard lock(books_mutex_);
  const Ledger& ledger = books_.ledger();
  const Balance balance = seconds ? ledger.latest(own->id, *seconds) : ledger.total(own->id);
  total.seconds = std::max(0.0, balance.sums[Sums::seconds]);
  total.count = own->id == kRunName ? static_cast<int>(total.seconds > 0) : balance.count;
  total.counts = balance.counts;
  if (total.seconds > 0) total.energy = books_.energy_of(own->id, balance.sums);
  total.unix_seconds = {balance.when.low + unix_offset_, balance.when.high + unix_offset_};
  if (total.count == 0) total.unix_seconds = {start_ + unix_offset_, start_ + unix_offset_};
  doubts_about(*own, total, balance.sums).add_to(total);
  return total;
}

std::vector<std::string> Tracking::names() const {
  const std::lock_guard lock(names_mutex_);
  std::vector<std::string> ordered(names_.size());
  for (const auto& [text, name] : names_) ordered.at(static_cast<std::size_t>(name.id)) = text;
  return ordered;
}

RunDetails Tracking::details() const {
  const std::lock_guard lock(books_mutex_);
  RunDetails details = details_;
  details.trace = books_.trace();
  return details;
}

}  // namespace tj::meter
