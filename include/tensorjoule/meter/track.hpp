#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/core/stream.hpp"
#include "tensorjoule/meter.hpp"
#include "tensorjoule/record.hpp"

// Following a run without pausing it; docs/internals/meter.md explains the method.
//
//   Tracker run = track();
//   for (const Batch& batch : batches) {
//     const Span span = run.span("step", {{"samples", batch.size}}, stream);
//     step(batch, stream);
//   }
//   run.stop(stream);
//   const SpanTotal steps = run.total("step");
namespace tj {

namespace meter {
class Timeline;
class Tracking;
}  // namespace meter

struct SpanEnergy {
  double joules = 0;
  Interval joules_interval;
  std::optional<double> net_joules;  ///< absent until idle power is known
  Interval net_joules_interval;
  /// The counter cannot tell these spans from the work around them, so the figures are a share by
  /// time. The intervals are then the least and the most that the readings allow.
  bool modelled = false;
};

/// The finished spans of one name, together. Where two overlap, their time and joules count once.
struct SpanTotal {
  std::string name;
  std::int64_t count = 0;
  double seconds = 0;  ///< on the GPU's timeline
  Counts counts;
  std::optional<SpanEnergy> energy;  ///< absent until the counter has passed the end of a span
  bool trusted = true;
  std::vector<std::string> warnings;
  /// From the first span's start, or for latest() the end of the one before, to the last one's end.
  Interval unix_seconds;

  /// The joules for each of a count's units. Refuses a count that these spans lack.
  [[nodiscard]] double per(std::string_view unit) const;
};

struct TrackOptions {
  /// For net joules. Without it, idle power is read whenever the GPU happens to rest.
  std::optional<double> idle_watts;
};

/// Lasts until end() or the end of its scope, and shows as an NVTX range. One that an exception
/// ends keeps its time and joules, and loses its counts.
class Span {
 public:
  Span(Span&&) noexcept;
  Span& operator=(Span&&) = delete;
  ~Span();

  /// For what is known only once the work is under way.
  void add(std::string_view unit, double count);

  /// Later calls do nothing.
  void end(bool completed = true) noexcept;

 private:
  friend class Tracker;
  struct State;
  explicit Span(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Reads one board's counter in the background, from its construction on, in bounded memory. Any
/// thread may use it. If the board fails, the run goes on and its totals say so.
class Tracker {
 public:
  /// The name of the span that lasts from the start to stop().
  static constexpr std::string_view kWholeRun = "whole run";
  static constexpr double kLongestLatest = 15;

  /// Without a timeline, spans are placed by the host's clock, which suits work that blocks.
  explicit Tracker(const Meter& meter, const TrackOptions& options = {},
                   std::shared_ptr<meter::Timeline> timeline = nullptr);
  Tracker(Tracker&&) noexcept = default;
  Tracker& operator=(Tracker&&) = delete;
  ~Tracker();

  /// Begins when `stream` gets this far, and ends likewise. It waits for nothing. While the stream
  /// is being captured into a graph no work runs, and the span is left out.
  [[nodiscard]] Span span(std::string_view name, Counts counts = {}, Stream stream = nullptr);

  /// Ends the run when `stream` and every span get this far. It does not wait for that.
  void stop(Stream stream = nullptr);

  /// After stop(), waits for the last readings: at most about a second after the work's end.
  /// `meanwhile` may throw to give up. The methods below wait for themselves.
  void wait(const std::function<void()>& meanwhile = {}) const;

  /// Ends the background work at once, as the destructor does. The totals stay as far as they got.
  void abandon();

  /// During the run, it trails the GPU by a tick or two of the counter.
  [[nodiscard]] SpanTotal total(std::string_view name = kWholeRun) const;

  /// The same for the spans of the last `seconds` or so, and for one at least.
  [[nodiscard]] SpanTotal latest(std::string_view name = kWholeRun, double seconds = 5) const;

  /// Rises whenever totals may have changed.
  [[nodiscard]] std::int64_t revision() const;

  /// A row for the whole run, and one for each name with the mean costs of a span.
  [[nodiscard]] Record record() const;

  /// A record that holds only `total`, and is no part of a job.
  [[nodiscard]] Record record(const SpanTotal& total) const;

 private:
  std::shared_ptr<meter::Tracking> tracking_;
};

/// A tracker of the calling thread's CUDA device, whose spans are placed by CUDA events.
[[nodiscard]] Tracker track(const TrackOptions& options = {});

/// Where this process keeps its own record: under a launcher, "run.json" becomes "run.rank0.json".
std::filesystem::path path_of_this_rank(const std::filesystem::path& path);

/// Whether a tracker made this record.
bool is_tracked(const Record& record);

/// One record for the ranks of a job, in which each board counts once and counts add up.
Record merge_tracked(std::span<const Record> ranks);

}  // namespace tj
