#include <fmt/core.h>

#include "core/embedded.hpp"
#include "render/markup.hpp"
#include "render/table_width.hpp"
#include "tensorjoule/render/document.hpp"

namespace tj::render {
namespace {

std::string element(std::string_view tag, std::string_view text, std::string_view classes = "") {
  if (text.empty()) return "";
  const std::string attribute = classes.empty() ? "" : fmt::format(R"( class="{}")", classes);
  return fmt::format("<{0}{1}>{2}</{0}>\n", tag, attribute, escaped(text));
}

/// With a no-break space between each number and its joules or seconds.
std::string with_units_attached(std::string text) {
  for (auto space = text.find(' ', 1); space != std::string::npos;
       space = text.find(' ', space + 1)) {
    const std::string word =
        text.substr(space + 1, text.find_first_of(" .,;", space + 1) - space - 1);
    const bool is_unit = word.ends_with('J') || word == "s" || word == "ms" || word == "µs";
    if (is_unit && text[space - 1] >= '0' && text[space - 1] <= '9')
      text.replace(space, 1, "\u00A0");
  }
  return text;
}

std::string badge(Evidence evidence) {
  return fmt::format(R"(<span class="badge {0}">{0}</span>)", name(evidence));
}

std::string html_cell(std::string_view tag, const ColumnGroup& group, const FilledColumn& column,
                      std::string_view text) {
  std::string classes = column.align == Align::left ? "text" : "number";
  if (&column == &group.columns.front()) classes += " edge";
  const Breaks breaks = breaks_of(text, tag == "th" ? Align::left : column.align);
  if (breaks != Breaks::never) classes += breaks == Breaks::anywhere ? " long" : " wraps";
  std::string content = escaped(text);
  if (const auto margin = content.find(" ± "); margin != std::string::npos) {
    const auto end = content.find_first_not_of("0123456789.", margin + std::size(" ± ") - 1);
    content.insert(std::min(end, content.size()), "</small>").insert(margin, "<small>");
  }
  return fmt::format(R"(<{0} class="{1}">{2}</{0}>)", tag, classes, content);
}

std::string html_table_head(const std::vector<const ColumnGroup*>& groups) {
  std::string origins;
  std::string headings;
  for (const ColumnGroup* group : groups) {
    origins +=
        fmt::format(R"(<th class="origin edge" colspan="{}">{}{}</th>)", group->columns.size(),
                    group->evidence ? badge(*group->evidence) : "", element("div", group->heading));
    for (const FilledColumn& column : group->columns) {
      headings += html_cell("th", *group, column, column.heading);
    }
  }
  return fmt::format("<thead><tr>{}</tr><tr>{}</tr></thead>\n", origins, headings);
}

std::string html_table_body(const std::vector<const ColumnGroup*>& groups) {
  const std::vector<std::string>& keys = groups.front()->columns.front().cells;
  std::string body;
  for (std::size_t line = 0; line < keys.size(); ++line) {
    body += line > 0 && keys[line] == keys[line - 1] ? R"(<tr class="ditto">)" : "<tr>";
    for (const ColumnGroup* group : groups) {
      for (const FilledColumn& column : group->columns) {
        body += html_cell("td", *group, column, column.cells[line]);
      }
    }
    body += "</tr>\n";
  }
  return "<tbody>" + body + "</tbody>";
}

std::string html_table(const Table& table) {
  std::string content;
  for (const auto& groups : groups_that_fit(table)) {
    content +=
        fmt::format(R"(<div class="scroll" tabindex="0"><table aria-label="{}">{}{}</table></div>)",
                    escaped(table.title), html_table_head(groups), html_table_body(groups));
  }
  content += element("p", table.note, "note");
  if (table.prominence != Prominence::detail) return element("h3", table.title) + content;
  return "<details>" + element("summary", table.title) + content + "</details>\n";
}

std::string badges_of(const Finding& finding) {
  std::string badges;
  for (const Evidence evidence : finding.evidence) badges += badge(evidence) + " ";
  return badges;
}

std::string finding_card(const Finding& finding) {
  const std::string link = finding.section_id.empty() ? ""
                                                      : fmt::format(R"(<a href="#{}">Details</a>)",
                                                                    escaped(finding.section_id));
  return fmt::format("<li><header>{}{}</header>{}<div>{}{}</div></li>\n",
                     element("strong", finding.figure), element("h3", finding.topic),
                     element("p", with_units_attached(finding.sentence)), badges_of(finding), link);
}

std::string finding_line(const Finding& finding) {
  return fmt::format("<li>{} {}</li>\n", escaped(with_units_attached(finding.sentence)),
                     badges_of(finding));
}

std::string html_findings(const Section& section) {
  if (section.findings.empty()) return "";
  std::string items;
  for (const Finding& finding : section.findings) {
    items += section.opens ? finding_card(finding) : finding_line(finding);
  }
  return fmt::format(R"(<ul class="{}">{}</ul>)", section.opens ? "findings" : "remarks", items);
}

/// A section's words and drawings. A lone figure would leave half of a row empty, so it stands
/// beside the words.
std::string html_words_and_figures(const Section& section) {
  std::string words = element("p", section.introduction) + html_findings(section);
  for (const Flame& flame : section.flames) {
    words += R"(<figure class="flame"><div tabindex="0">)" + svg_element(flame) + "</div>" +
             element("figcaption", flame.caption) + "</figure>\n";
  }
  std::string figures;
  std::size_t count = 0;
  const auto add_figures = [&](const auto& drawings) {
    for (const auto& drawing : drawings) {
      figures +=
          "<figure>" + svg_element(drawing) + element("figcaption", drawing.caption) + "</figure>";
    }
    count += drawings.size();
  };
  add_figures(section.amounts);
  add_figures(section.charts);
  add_figures(section.bars);
  add_figures(section.planes);
  if (count == 0) return words;
  figures = R"(<div class="pair">)" + figures + "</div>\n";
  if (count > 1 || section.opens || !section.flames.empty()) return words + figures;
  return R"(<div class="beside"><div>)" + words + "</div>" + figures + "</div>\n";
}

std::string html_section(const Section& section) {
  std::string html = fmt::format(R"(<section id="{}">)", section.id) +
                     element("h2", section.title) + html_words_and_figures(section);
  for (const Table& table : section.tables) html += html_table(table);
  std::string lists;
  for (const List& list : section.lists) {
    lists += "<div>" + element("h3", list.title) + "<ul>";
    for (const std::string& item : list.items) lists += element("li", item);
    lists += "</ul></div>\n";
  }
  if (!lists.empty()) html += R"(<div class="lists">)" + lists + "</div>\n";
  return html + "</section>\n";
}

std::string html_header(const Document& document) {
  std::string html =
      "<header>" + element("p", "tensorjoule", "brand") + element("h1", document.title);
  for (const std::string& line : document.provenance) html += element("p", line, "provenance");
  html += "<nav>";
  for (const Section& section : document.sections) {
    html += fmt::format(R"(<a href="#{}">{}</a>)", section.id, escaped(section.title));
  }
  html += "</nav>";
  for (const std::string& notice : document.notices) html += element("p", notice, "notice");
  return html + "</header>\n";
}

}  // namespace

std::string html_page(const Document& document) {
  constexpr std::string_view kFooter =
      R"(<footer>Every row behind this page is in <a href="report.json">report.json</a>, raw trials
included, and in <a href="report.csv">report.csv</a>.</footer>
)";
  std::string main;
  for (const Section& section : document.sections) main += html_section(section);
  return fmt::format(R"(<!doctype html>
<html lang="en-GB">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{} · tensorjoule</title>
<style>
{}</style>
</head>
<body>
{}<main>
{}</main>
{}</body>
</html>
)",
                     escaped(document.title), embedded_styles().front().text, html_header(document),
                     main, document.has_files_beside ? kFooter : "");
}

}  // namespace tj::render
