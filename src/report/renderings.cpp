#include "tensorjoule/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "report/sections.hpp"
#include "tensorjoule/core/files.hpp"
#include "tensorjoule/render/units.hpp"
#include "tensorjoule/report/profile.hpp"

namespace tj {
namespace report {
namespace {

std::string provenance_of(const Run& run) {
  const auto part = [&](std::string_view before, const Field& key) {
    const std::string text = text_of(run.environment, key);
    return text.empty() ? "" : fmt::format("{}{}", before, text);
  };
  const auto limit = number_of(run.environment, key::power_limit_watts);
  const std::string day = text_of(run.environment, key::date);
  std::string frameworks;
  if (const Json& versions = field(run.environment, key::frameworks); versions.is_object()) {
    for (const auto& item : versions.items()) {
      frameworks += fmt::format(" · {} {}", item.key(), text_of(versions, TextKey(item.key())));
    }
  }
  return fmt::format("{} on the {}{}{}{}{}{}{}", run.recorded ? "Recorded" : "Measured", run.name,
                     day.empty() ? "" : ", " + day.substr(0, day.find_first_of("T ")),
                     limit ? fmt::format(" · {} limit", quantity(*limit, "W")) : "",
                     part(" · driver ", key::driver), part(" · tensorjoule ", key::version),
                     part(" · commit ", key::commit), frameworks);
}

std::vector<std::string> notices_of(const Results& results, bool has_findings) {
  std::vector<std::string> notices;
  const auto say_if = [&](bool condition, std::string notice) {
    if (condition) notices.push_back(std::move(notice));
  };
  const auto any_run = [&](const Field& key) {
    return std::ranges::any_of(results.runs, [&](const Run& run) {
      return has(run.environment, key) && field(run.environment, key) != false;
    });
  };
  const auto any_row = [&](const Field& key, const char* text) {
    return !row_with(results.measured, key, text).is_null();
  };
  const std::string why = text_of(results.environment, key::not_measured);
  say_if(!why.empty(),
         fmt::format("Nothing was measured here: {}. {}", why,
                     results.measured.empty()
                         ? "Only the model and the literature are shown."
                         : "The measured figures are recorded ones, as dated above."));
  say_if(any_run(key::incomplete), "A run was interrupted; these are the rows that it finished.");
  say_if(
      any_row(key::energy_scope, "module"),
      "A counter here covers its whole module, so its joules include the CPU's and its memory's.");
  say_if(any_row(key::data, "synthetic"), "The network ran on synthetic images, not on MNIST.");
  // The probe's usual mix has some quick trials, as its table says.
  say_if(std::ranges::any_of(results.measured,
                             [&](const Json& row) {
                               const Json& run = results.runs[run_of(row)].environment;
                               // A profile opens with its intervals and its remainder.
                               if (text_of(row, key::workload) == "profile") return false;
                               const bool probe = text_of(row, key::workload) == "probe";
                               return (probe ? text_of(run, key::protocol_name)
                                             : text_of(row, key::protocol / key::name)) == "quick";
                             }),
         "Quick trials give rough figures.");
  say_if(std::ranges::any_of(results.measured, is_doubtful) ||
             std::ranges::any_of(results.own_models, is_doubtful),
         "Lines marked † failed their check or could not be trusted. They are left out of the "
         "findings, ratios and charts, and the page's Method section says why.");
  say_if(any_run(key::skipped), "Some work could not run; the page's Method section lists it.");
  say_if(any_run(key::failed),
         "Some steps failed, so rows are missing; the page's Method section says why.");
  say_if(results.runs.size() > 1 && has_findings,
         fmt::format("Findings are for the {} unless they name another.",
                     results.runs[results.lead_run].name));
  return notices;
}

/// For a chart that stands alone: each run's card and day.
std::vector<std::string> footnotes_of(const Document& document) {
  std::vector<std::string> footnotes;
  footnotes.reserve(document.provenance.size());
  for (const std::string& line : document.provenance) {
    footnotes.push_back(line.substr(0, line.find(" · ")));
  }
  return footnotes;
}

Document compose(const Record& record) {
  const Results results = sort_results(record);
  Document document{.title = results.own_work.empty() ? "What GPU work costs in time and joules"
                                                      : "What this work costs in time and joules"};
  std::vector<Section> study = study_sections(results);
  document.notices = notices_of(results, !study.front().findings.empty());
  for (const Json& row : rows_with(results.own_work, key::workload, "profile")) {
    Section& section = document.sections.emplace_back(profile_section(row));
    section.id += fmt::format("-{}", document.sections.size());
    if (is_doubtful(row)) {
      section.introduction += " None of this can be trusted; the Method section says why.";
    }
  }
  document.sections.push_back(own_work_section(results));
  if (!results.measured.empty()) {
    for (const Run& run : results.runs) document.provenance.push_back(provenance_of(run));
  }
  std::ranges::move(study, std::back_inserter(document.sections));
  for (const auto make : {others_section, method_section, sources_section}) {
    document.sections.push_back(make(results));
  }
  std::erase_if(document.sections, [](const Section& section) {
    return section.tables.empty() && section.lists.empty() && section.findings.empty();
  });
  return document;
}

/// The page's first chart as a file of its own; empty if it has none.
std::string first_chart(const Document& document) {
  const std::vector<std::string> footnotes = footnotes_of(document);
  for (const Section& section : document.sections) {
    if (!section.amounts.empty()) return svg_file(section.amounts.front(), footnotes);
    if (!section.charts.empty()) return svg_file(section.charts.front(), footnotes);
  }
  return "";
}

}  // namespace
}  // namespace report

std::string to_html(const Record& record) { return html_page(report::compose(record)); }

std::string to_markdown(const Record& record) { return markdown_text(report::compose(record)); }

std::string to_summary(const Record& record) { return terminal_text(report::compose(record)); }

std::string to_brief(const Record& record, std::size_t most_lines) {
  return terminal_brief(report::compose(record), most_lines);
}

void write_renderings(const Record& record, const std::filesystem::path& folder) {
  render::Document document = report::compose(record);
  document.has_files_beside = true;
  const std::string csv = to_csv(record);
  make_folder(folder);
  write_file_atomically(folder / "report.csv", csv);
  write_file_atomically(folder / "report.html", html_page(document));
  write_file_atomically(folder / "report.md", markdown_text(document));
  if (const std::string chart = report::first_chart(document); !chart.empty()) {
    write_file_atomically(folder / "report.svg", chart);
  } else {
    std::error_code there_was_none;
    std::filesystem::remove(folder / "report.svg", there_was_none);  // it showed another record
  }
}

}  // namespace tj
