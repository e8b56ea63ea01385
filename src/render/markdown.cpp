#include <fmt/core.h>

#include "tensorjoule/render/document.hpp"

namespace tj::render {
namespace {

std::string markdown_escaped(std::string_view text) {
  constexpr std::string_view kMarkup = "\\`*_[]<>|~&$#@";
  std::string safe;
  const std::string plain = printable(text);
  const std::size_t after_digits = plain.find_first_not_of(" 0123456789");
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const std::string_view rest = std::string_view(plain).substr(i);
    const bool makes_link = rest.starts_with("://") || (rest[0] == '.' && safe.ends_with("www"));
    const bool makes_list =
        i == after_digits &&
        (rest.starts_with("- ") || rest.starts_with("--") || rest.starts_with("+ ") ||
         rest.starts_with(". ") || rest.starts_with(") "));
    if (makes_link || makes_list || kMarkup.find(rest[0]) != std::string_view::npos) safe += '\\';
    safe += rest[0];
  }
  return safe;
}

std::string markdown_block(std::string_view prefix, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{}\n\n", prefix, markdown_escaped(text));
}

std::string markdown_table(const Table& table) {
  std::vector<std::string> lines(table.groups.front().columns.front().cells.size() + 2, "|");
  for (const ColumnGroup& group : table.groups) {
    for (const FilledColumn& column : group.columns) {
      std::string heading = column.heading;
      if (group.evidence) {
        heading += fmt::format(" ({}{}{})", group.heading, group.heading.empty() ? "" : ", ",
                               name(*group.evidence));
      }
      lines[0] += " " + markdown_escaped(heading) + " |";
      lines[1] += column.align == Align::left ? "---|" : "--:|";
      for (std::size_t i = 0; i < column.cells.size(); ++i) {
        lines[i + 2] += " " + markdown_escaped(column.cells[i]) + " |";
      }
    }
  }
  std::string text = markdown_block("### ", table.title);
  for (const std::string& line : lines) text += line + "\n";
  return text + "\n" + markdown_block("", table.note);
}

std::string markdown_section(const Section& section) {
  std::string text =
      markdown_block("## ", section.title) + markdown_block("", section.introduction);
  for (const Finding& finding : section.findings) text += markdown_block("- ", finding.text());
  for (const Table& table : section.tables) text += markdown_table(table);
  for (const List& list : section.lists) {
    text += markdown_block("### ", list.title);
    for (const std::string& item : list.items) text += "- " + markdown_escaped(item) + "\n";
    text += "\n";
  }
  return text;
}

}  // namespace

std::string markdown_text(const Document& document) {
  std::string text = markdown_block("# ", document.title);
  for (const std::string& line : document.provenance) text += markdown_block("", line);
  for (const std::string& notice : document.notices) text += markdown_block("> ", notice);
  for (const Section& section : document.sections) text += markdown_section(section);
  return text;
}

}  // namespace tj::render
