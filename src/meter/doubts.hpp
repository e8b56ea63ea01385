#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "meter/board/sampler.hpp"

namespace tj::meter {

// Factors between the counter's power and the power sensor's.
inline constexpr double kSensorsDiffer = 1.2;
inline constexpr double kSensorsContradict = 1.5;

/// No card idles below this part of its power limit.
inline constexpr double kLeastIdleOfLimit = 0.005;

struct Doubts {
  bool trusted = true;
  std::vector<std::string> warnings;

  void warn(std::string warning) { warnings.push_back(std::move(warning)); }

  void distrust(std::string warning) {
    trusted = false;
    warn(std::move(warning));
  }

  /// Passes on those that are new to `result`, each after `prefix`.
  template <class Result>
  void add_to(Result& result, const std::string& prefix = "") const {
    result.trusted = result.trusted && trusted;
    for (const std::string& warning : warnings) {
      const std::string text = prefix + warning;
      if (std::ranges::count(result.warnings, text) == 0) result.warnings.push_back(text);
    }
  }

  void add(const Doubts& other) { other.add_to(*this); }
};

std::vector<std::string> throttle_names(std::uint64_t reasons);

/// What speaks against any figure from this board at this time.
Doubts doubts_about_board(const Board& board, const Log& log, int own_processes,
                          const Telemetry& telemetry, std::span<const IdleWindow> rests = {});

/// The windows are as mark_busy_windows() left them.
void add_doubts_about_rests(Doubts& doubts, std::span<const IdleWindow> rests);

void add_doubts_about_baseline(Doubts& doubts, double net_joules, const Interval& range);
void add_doubts_about_trials(Doubts& doubts, const Board& board, const Measurement& measurement);

/// Whether the power controller holds such a load back.
bool is_at_the_cap(const Board& board, const Telemetry& telemetry);

}  // namespace tj::meter
