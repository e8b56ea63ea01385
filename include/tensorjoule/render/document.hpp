#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensorjoule/render/amounts.hpp"
#include "tensorjoule/render/bars.hpp"
#include "tensorjoule/render/cells.hpp"
#include "tensorjoule/render/chart.hpp"
#include "tensorjoule/render/flame.hpp"
#include "tensorjoule/render/plane.hpp"

// What a report says, as plain text and numbers, before it takes any one form.
namespace tj::render {

enum class Evidence : std::uint8_t { measured, modelled, literature };

/// As records spell it.
constexpr std::string_view name(Evidence evidence) {
  if (evidence == Evidence::measured) return "measured";
  return evidence == Evidence::modelled ? "modelled" : "literature";
}

/// Neighbouring columns with one origin. Those that only identify a line have no evidence.
struct ColumnGroup {
  std::string heading;
  std::optional<Evidence> evidence;
  std::vector<FilledColumn> columns;
};

enum class Prominence : std::uint8_t {
  main,       ///< also in the terminal
  secondary,  ///< on the page
  detail      ///< on the page, folded away
};

struct Table {
  std::string title;
  std::string note;
  Prominence prominence = Prominence::secondary;
  std::vector<ColumnGroup> groups;
};

struct Finding {
  std::string figure;  ///< the sentence's main number, such as "187×"
  std::string topic;   ///< what that number is
  std::string sentence;
  std::vector<Evidence> evidence;
  std::string section_id;  ///< of another section that has its details

  /// The sentence and, in brackets, the kinds of evidence in it.
  [[nodiscard]] std::string text() const {
    std::string kinds;
    for (const Evidence kind : evidence) kinds.append(kinds.empty() ? "" : ", ").append(name(kind));
    return sentence + " (" + kinds + ")";
  }
};

struct List {
  std::string title;
  std::vector<std::string> items;
};

struct Section {
  std::string id;
  std::string title;
  std::string introduction;
  std::vector<Chart> charts;
  std::vector<Bars> bars;
  std::vector<Plane> planes;
  std::vector<Table> tables;
  std::vector<List> lists;
  std::vector<Amounts> amounts;
  std::vector<Finding> findings;  ///< its own, which it starts with
  bool opens = false;             ///< is read first: its findings are cards, and a brief has it
  std::vector<Flame> flames;      ///< drawn first
};

struct Document {
  std::string title;
  std::vector<std::string> provenance;  ///< a line for each run
  std::vector<std::string> notices;     ///< what a reader must know before believing the figures
  std::vector<Section> sections;
  bool has_files_beside = false;  ///< report.json and report.csv, to which the page then links
};

std::string html_page(const Document& document);
std::string markdown_text(const Document& document);

/// The main tables, and every finding.
std::string terminal_text(const Document& document);

/// The findings and main tables of the sections that open the page, in at most `most_lines`. If
/// those have no such table, the other sections' take the room.
std::string terminal_brief(const Document& document, std::size_t most_lines);

}  // namespace tj::render
