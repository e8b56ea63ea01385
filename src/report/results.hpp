#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/record.hpp"

namespace tj::report {

using Rows = std::vector<Json>;

/// One occasion of measuring, on one card.
struct Run {
  Json environment;
  std::string name;  ///< the card's, made unique
  bool recorded = false;
};

/// All that a record says about one matrix product or one network.
struct Subject {
  std::string title;
  Rows measured;
  Rows study;      ///< the A100 study's measurements
  Rows estimates;  ///< those that it derives from other papers
  Rows modelled;
};

/// A record's rows, sorted by what they are about. Measured rows gain a valid `run`, and its name
/// as `card` when there are several. Rows that have a format, batch or implementation gain a
/// `format_label`, `batch_label` or `impl_label`.
struct Results {
  Json environment;
  std::vector<Run> runs;
  std::vector<Subject> products;  ///< the one with the most rows first, as for networks
  std::vector<Subject> networks;
  Rows operations;  ///< published costs of single operations
  Rows others;      ///< workloads without a section of their own
  Rows measured;    ///< every measured row above
  std::vector<std::string> sources;
};

Results sort_results(const Record& record);

/// "FP32 split", "1-bit".
std::string format_label(std::string_view format);

/// "cuBLASLt", "library, eager".
std::string impl_label(std::string_view impl);

/// Such as "8192³ FP16, own" or "Batch 16, own".
std::string row_label(const Json& row);

/// Whether a finding or a chart may rest on this measured row.
bool is_sound(const Json& row);

std::size_t run_of(const Json& row);

/// The first row that has `text` at `key`, or null.
const Json& row_with(const Rows& rows, std::string_view key, std::string_view text);

/// The texts at `key`, each once, in the order of their first rows.
std::vector<std::string> distinct(const Rows& rows, std::string_view key);

/// "a, b and c".
std::string listed(const std::vector<std::string>& items);

}  // namespace tj::report
