#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "meter/board/clock.hpp"
#include "meter/track/timeline.hpp"
#include "tensorjoule/meter/track.hpp"

namespace tj::meter {

/// Names are numbered in the order of their first use.
using NameId = int;
inline constexpr NameId kRunName = 0;

/// A thread's use of a stream. Spans of one lane nest or follow each other, and never run abreast.
using Lane = std::uint64_t;

/// The start or the end of a span.
struct Edge {
  NameId name = kRunName;
  Lane lane = 0;
  bool opens = false;
  Counts counts;       ///< of an end
  double seconds = 0;  ///< on the host's clock; until it is placed, the earliest that it can be
};

/// Holds edges until the device has reached them, and then places them on the host's clock.
class EdgeQueue {
 public:
  EdgeQueue(Clock& clock, Timeline* timeline) : clock_(clock), timeline_(timeline) {}

  /// From any thread. It turns down a start on a stream that is being captured.
  bool push(Edge edge, Stream stream);

  /// The edges reached since the last call, in order of time, and none earlier than those before.
  /// Any that remain will be later than the moment of the call.
  std::vector<Edge> take_reached();

 private:
  struct Waiting {
    Edge edge;
    Timeline::Mark mark = nullptr;
    bool prompt = false;  ///< the stream was idle, so the mark is reached at once
    std::optional<double> device_seconds;
  };

  std::vector<Waiting> remove_reached();
  void align_clocks(const std::vector<Waiting>& reached);

  Clock& clock_;
  Timeline* timeline_;

  std::atomic<double> prompt_mark_due_ = -HUGE_VAL;
  std::mutex mutex_;
  std::vector<Waiting> arrivals_;

  // The taking thread's own.
  std::vector<Waiting> waiting_;
  std::optional<double> offset_;  // of the host's clock from the device's
  double last_prompt_ = 0;
  double latest_ = 0;
};

}  // namespace tj::meter
