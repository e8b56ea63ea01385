#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tensorjoule/core/stream.hpp"

namespace tj::meter {

/// A device's queues of work, in which marks can be left. No method waits for the device.
class Timeline {
 public:
  using Mark = void*;
  enum class StreamState : std::uint8_t { idle, busy, captured };

  virtual ~Timeline() = default;

  /// Any thread may call this, and `mark`.
  virtual StreamState state_of(Stream stream) = 0;

  /// The stream must not be being captured.
  virtual Mark mark(Stream stream) = 0;

  /// When the device reached the mark, in seconds on a clock of its own. A mark that has given its
  /// time is spent. Only one thread calls it.
  virtual std::optional<double> reached(Mark mark) = 0;

  /// Why the marks may not be where the work is, if there is reason to think so.
  [[nodiscard]] virtual std::string doubt() const { return {}; }
};

}  // namespace tj::meter
