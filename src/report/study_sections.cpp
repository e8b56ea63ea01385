// The chapters' sections, and the opening that takes their plainest findings and first chart.

#include <algorithm>

#include "report/rivals.hpp"
#include "report/sections.hpp"
#include "workloads/chapter.hpp"

namespace tj::report {
namespace {

constexpr std::size_t kOpeningFindings = 6;
constexpr int kRankOfRivals = 20;

/// A finding, and the section that it stays in unless it opens the page.
struct Candidate {
  RankedFinding ranked;
  std::size_t home = 0;
};

Section cards_section(const Results& results) {
  Section section{
      .id = "cards",
      .title = "Cards side by side",
      .introduction =
          "The cheapest kernel of each card, and its energy over the first card's. The runs did "
          "not take turns, so room temperature, drivers and versions are part of the difference."};
  for (const auto& chapter : workloads::chapters::all()) {
    if (chapter.compare_cards != nullptr) chapter.compare_cards(section, results);
  }
  return section;
}

/// Moves the best ranked into the first section, and each of the others into its own.
void deal_findings(std::vector<Candidate> candidates, std::vector<Section>& sections) {
  std::erase_if(candidates, [](const Candidate& each) { return !each.ranked.finding; });
  std::ranges::stable_sort(candidates, {}, [](const Candidate& each) {
    return std::pair(!each.ranked.rank, each.ranked.rank);
  });
  std::vector<Finding>& opening = sections.front().findings;
  for (auto& [ranked, home] : candidates) {
    Section& section = sections.at(home);
    if (ranked.rank && opening.size() < kOpeningFindings) {
      if (home != 0 && !section.tables.empty()) ranked.finding->section_id = section.id;
      opening.push_back(std::move(*ranked.finding));
    } else {
      section.findings.push_back(std::move(*ranked.finding));
    }
  }
}

void lift_first_chart(std::vector<Section>& sections) {
  const auto source =
      std::ranges::find_if(sections, [](const Section& each) { return !each.charts.empty(); });
  if (source == sections.end()) return;
  sections.front().charts.push_back(std::move(source->charts.front()));
  source->charts.erase(source->charts.begin());
}

}  // namespace

std::vector<Section> study_sections(const Results& results) {
  std::vector<Section> sections = {
      {.id = "findings",
       .title = "Findings",
       .introduction =
           "Gross energy is all that the board drew. Net energy is that less what it draws when "
           "idle, and is meant unless a finding says gross. A ratio under 1× is a saving.",
       .opens = true}};
  std::vector<Candidate> candidates = {{{rivals_finding(results), kRankOfRivals}}};
  const auto add = [&](Section section, std::vector<RankedFinding> findings) {
    for (RankedFinding& each : findings) candidates.push_back({std::move(each), sections.size()});
    sections.push_back(std::move(section));
  };
  std::vector<RankedFinding> of_later_cards;
  for (const auto& chapter : workloads::chapters::all()) {
    if (chapter.section != nullptr) {
      add(chapter.section(results),
          chapter.findings != nullptr ? chapter.findings(results) : std::vector<RankedFinding>());
    }
    if (chapter.later_cards != nullptr) {
      std::ranges::move(chapter.later_cards(results), std::back_inserter(of_later_cards));
    }
  }
  add(cards_section(results), std::move(of_later_cards));

  deal_findings(std::move(candidates), sections);
  if (!sections.front().findings.empty()) {
    lift_first_chart(sections);
    add_rivals_table(sections.front(), results);
  }
  return sections;
}

}  // namespace tj::report
