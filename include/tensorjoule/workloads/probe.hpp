#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensorjoule/meter/measurement.hpp"
#include "tensorjoule/record.hpp"
#include "tensorjoule/record/observer.hpp"

namespace tj {

struct ProbeOptions {
  /// Each selects the cases whose names hold all its words, as "wgmma/fp16" does. Without any, the
  /// default set runs.
  std::vector<std::string> filters;
  /// For every case that is metered. Without it, floors get Protocol::report() and the others
  /// Protocol::quick().
  std::optional<Protocol> protocol;
  /// Counts cycles and meters nothing, which needs no energy counter.
  bool cycles_only = false;
  /// Rows of an earlier run, whose cases are skipped.
  std::vector<Json> finished_rows;
};

/// The names of the cases that `filters` select, whatever the card. Needs no GPU.
std::vector<std::string> probe_names(const std::vector<std::string>& filters = {});

/// Measures the selected instructions and levels of memory that the current device has; see
/// docs/reference/probe.md. A wrong result or an impossible rate gives a row with `verified` false.
Record study_probe(const ProbeOptions& options = {}, const Observer& observer = {});

}  // namespace tj
