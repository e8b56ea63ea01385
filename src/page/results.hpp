#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "page/keys.hpp"
#include "record/rows.hpp"
#include "tensorjoule/render/document.hpp"

namespace tj::page {

using namespace record;
using namespace render;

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
  Rows modelled;   ///< by the grid model
  Rows predicted;  ///< by `explain`
};

/// A record's rows, sorted by what they are about. They gain the labels of page/keys.hpp, measured
/// ones a valid `run`, and a published cost of bytes its `picojoules_per_byte`. A row loses its
/// `versus` if its baseline is in doubt.
struct Results {
  Json environment;
  std::vector<Run> runs;
  std::size_t lead_run = 0;  ///< the first to measure a product or network; findings are about it
  std::vector<Subject> products;  ///< the one with the most rows first, as for networks
  std::vector<Subject> networks;
  std::vector<Subject> sparse_products;
  std::vector<Subject> predicted_layers;                 ///< convolutions
  std::map<std::string, Rows, std::less<>> by_workload;  ///< the other sections' measured rows
  Rows operations;                                       ///< published costs of single operations
  Rows whole_errors;                                     ///< modelled, of a shape in a format
  Rows own_work;                                         ///< the user's, which opens the page
  Rows own_models;  ///< the user's modelled rows, such as shares by time
  Rows others;
  Rows measured;  ///< every measured row above
  std::vector<std::string> sources;

  [[nodiscard]] const Rows& measured_of(std::string_view workload) const;

  /// Whether any row belongs to one of the study's sections.
  [[nodiscard]] bool has_study() const;
};

/// Refuses a record of more rows or runs than a page can hold.
void check_page_limits(const Record& record);

Results sort_results(const Record& record);

/// The one that the charts and findings are about; an empty one if there is none.
const Subject& first_of(const std::vector<Subject>& subjects);

bool is_of(const Json& row, std::string_view workload);

/// "FP32 split", "1-bit".
std::string format_label(std::string_view format);

/// "cuBLASLt", "library, eager".
std::string impl_label(std::string_view impl);

/// "16×28672×4096 (w4a16, cold)". Rows share it only if they are of the same product but for its
/// format, so that no figure is set against one for a different amount of work.
std::string product_label(const Json& row);

/// Such as "8192³ FP16, own" or "Batch 16, own".
std::string row_label(const Json& row);

/// Whether the row failed its check, is not trusted, or is of a command that failed.
bool is_doubtful(const Json& row);

/// " †" for such a row.
const char* doubt_mark(const Json& row);

/// Whether a finding or a chart may rest on this measured row's costs.
bool is_sound(const Json& row);

// These take measured rows.
std::size_t run_of(const Json& row);
const std::string& card_of(const Json& row, const Results& results);
Rows rows_of_run(const Rows& rows, std::size_t run);
Rows sound_rows(const Rows& rows, std::size_t run);
/// Those from the same run as the first.
Rows first_run(const Rows& rows);

/// The card's name if there is only one run, and otherwise nothing.
std::string sole_card(const Results& results);

/// "a, b and c".
std::string listed(const std::vector<std::string>& items);

}  // namespace tj::page
