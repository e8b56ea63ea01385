#pragma once

#include <CLI/CLI.hpp>

#include <optional>

#include "tensorjoule/measurement.hpp"

namespace tj::cli {

/// The options that every command which measures shares.
struct ProtocolOptions {
  bool quick = false;
  bool thorough = false;
  std::optional<int> trials;
  std::optional<double> seconds;

  /// Adds --quick, --thorough, --trials and --seconds. This object must outlive the parse.
  void add_to(CLI::App& command) {
    auto* quick_flag = command.add_flag("--quick", quick, "Short trials: a rough answer, soon");
    command.add_flag("--thorough", thorough, "Five trials of five seconds")->excludes(quick_flag);
    command.add_option("--trials", trials, "Trials of each contender");
    command.add_option("--seconds", seconds, "Length of a trial");
  }

  /// What the user asked for; `usual` applies without --quick or --thorough.
  [[nodiscard]] Protocol protocol(const Protocol& usual = {}) const {
    Protocol chosen = usual;
    if (quick) chosen = Protocol::quick();
    if (thorough) chosen = Protocol::thorough();
    if (trials || seconds) chosen.name = "custom";
    chosen.trials = trials.value_or(chosen.trials);
    chosen.trial_seconds = seconds.value_or(chosen.trial_seconds);
    chosen.validate();
    return chosen;
  }
};

}  // namespace tj::cli
