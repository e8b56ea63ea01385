#include <fmt/core.h>

#include <algorithm>

#include "tensorjoule/render/document.hpp"

namespace tj::render {
namespace {

constexpr std::size_t kProseWidth = 100;

/// Each group's kind of evidence, and then its origin, stand over its first column.
std::string terminal_groups(const Table& table) {
  std::vector<FilledColumn> blocks;
  for (const ColumnGroup& group : table.groups) {
    FilledColumn block{group.evidence ? fmt::format("[{}]", name(*group.evidence)) : "",
                       Align::left,
                       {group.heading}};
    const std::string lines = aligned(group.columns);
    for (std::size_t start = 0; start < lines.size();) {
      const std::size_t end = lines.find('\n', start);
      block.cells.push_back(lines.substr(start, end - start));
      start = end + 1;
    }
    blocks.push_back(std::move(block));
  }
  return aligned(blocks);
}

std::string terminal_titled(const Table& table) {
  return "\n" + printable(table.title) + "\n" + terminal_groups(table);
}

std::string terminal_provenance(const Document& document) {
  std::string text = wrapped(document.title, kProseWidth, "");
  for (const std::string& line : document.provenance) text += wrapped(line, kProseWidth, "  ");
  return text;
}

std::string terminal_notices(const Document& document) {
  std::string text;
  for (const std::string& notice : document.notices) {
    text += wrapped("Note: " + notice, kProseWidth, "  ");
  }
  return text;
}

std::size_t line_count(std::string_view text) { return std::ranges::count(text, '\n'); }

/// If `text` has more than `most` lines, the last that is kept says how many are not.
std::string clipped(std::string text, std::size_t most) {
  const std::size_t lines = line_count(text);
  if (lines <= most) return text;
  if (most == 0) return "";
  std::size_t end = 0;
  for (std::size_t line = 1; line < most; ++line) end = text.find('\n', end) + 1;
  return fmt::format("{}… and {} more lines\n", text.substr(0, end), lines - most + 1);
}

std::string brief_findings(const Document& document) {
  std::string text;
  for (const Section& section : document.sections) {
    if (!section.opens || section.findings.empty()) continue;
    text += "\n" + wrapped(section.title, kProseWidth, "  ") +
            wrapped(section.introduction, kProseWidth, "");
    for (const Finding& finding : section.findings) {
      text += wrapped(fmt::format("- {} {}", finding.figure, finding.topic), kProseWidth, "  ") +
              "  " + wrapped(finding.text(), kProseWidth - 2, "  ");
    }
  }
  return text;
}

std::vector<const Table*> main_tables(const Document& document, bool opening) {
  std::vector<const Table*> tables;
  for (const Section& section : document.sections) {
    for (const Table& table : section.tables) {
      if (section.opens == opening && table.prominence == Prominence::main) {
        tables.push_back(&table);
      }
    }
  }
  return tables;
}

}  // namespace

std::string terminal_text(const Document& document) {
  std::string text = terminal_provenance(document) + terminal_notices(document);
  for (const bool opening : {true, false}) {
    for (const Table* table : main_tables(document, opening)) text += terminal_titled(*table);
  }
  std::string findings;
  for (const Section& section : document.sections) {
    for (const Finding& finding : section.findings) {
      findings += wrapped("- " + finding.text(), kProseWidth, "  ");
    }
  }
  return findings.empty() ? text : text + "\nFindings\n" + findings;
}

std::string terminal_brief(const Document& document, std::size_t most_lines) {
  constexpr std::size_t kLeastTableLines = 8;  // its headings take five
  // Many runs or notices must not crowd out the findings.
  std::string text = clipped(terminal_provenance(document), most_lines / 8) +
                     clipped(terminal_notices(document), most_lines / 4);
  const auto room = [&] { return most_lines - line_count(text); };
  text += clipped(brief_findings(document), room());
  std::vector<const Table*> tables = main_tables(document, true);
  if (tables.empty()) tables = main_tables(document, false);
  for (const Table* table : tables) {
    const std::string lines = terminal_titled(*table);
    if (room() < std::min(line_count(lines), kLeastTableLines)) break;
    text += clipped(lines, room());
  }
  return text;
}

}  // namespace tj::render
