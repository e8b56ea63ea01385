#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "page/findings.hpp"
#include "page/results.hpp"
#include "tensorjoule/core/shape.hpp"
#include "tensorjoule/meter/measurement.hpp"
#include "tensorjoule/record/observer.hpp"

// All that the report knows of a workload. One that the report should measure, or show in a section
// of its own, defines `Chapter NAME_chapter()` in NAME/chapter.cpp.
namespace tj::workloads::chapters {

using namespace page;

inline constexpr Shape kStudyShape = {8192, 8192, 8192};

/// A part of the report that measures.
struct ReportStep {
  std::string name;  ///< without a colon
  /// Passes the observer a row for whatever `finished` does not cover yet.
  std::function<void(const std::vector<Json>& finished, const Observer&)> measure;
  /// Tried in its place if it is refused or fails, to save what can be saved.
  std::vector<ReportStep> pieces;
};

/// The step that runs `study`, whose options have `finished_rows`.
template <class Options>
ReportStep study_step(std::string name, Record (*study)(const Options&, const Observer&),
                      const std::type_identity_t<Options>& chosen) {
  return {std::move(name),
          [study, chosen](const std::vector<Json>& finished, const Observer& observer) {
            Options options = chosen;
            options.finished_rows = finished;
            study(options, observer);
          }};
}

struct StepOptions {
  Protocol protocol = Protocol::report();
  std::filesystem::path data;
};

using RowFilter = std::function<bool(const Json& row)>;

/// Any member may be left out.
struct Chapter {
  std::string_view name;     ///< what --only takes
  std::string_view heading;  ///< another word that it takes
  int place = 100;           ///< lower ones are measured and shown first

  /// Whether --only with this name keeps the row.
  bool (*covers)(const Json& row) = nullptr;
  /// Refuses now what would otherwise fail after minutes of measuring.
  void (*check_inputs)(const StepOptions&) = nullptr;
  std::vector<ReportStep> (*steps)(const StepOptions&) = nullptr;
  /// Appends rows that follow from the measured ones.
  void (*derive_rows)(Record&) = nullptr;
  /// Rows that need no GPU, for the measured ones to stand beside. Unwanted ones may be left out.
  Rows (*reference_rows)(const RowFilter& wanted) = nullptr;

  /// Without tables or lists if the record lacks its rows.
  Section (*section)(const Results&) = nullptr;
  /// About the lead run. They need a section.
  std::vector<RankedFinding> (*findings)(const Results&) = nullptr;
  /// For the opening's count of wins and losses.
  std::vector<Rivalry> (*rivalries)(const Results&) = nullptr;
  /// Adds tables to "Cards side by side".
  void (*compare_cards)(Section&, const Results&) = nullptr;
  /// Findings that compare the later runs with that one.
  std::vector<RankedFinding> (*later_cards)(const Results&) = nullptr;
};

/// In the order of the page.
const std::vector<Chapter>& all();

}  // namespace tj::workloads::chapters
