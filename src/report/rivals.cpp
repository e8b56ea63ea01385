#include "report/rivals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "workloads/chapter.hpp"

namespace tj::report {
namespace {

using namespace page;

constexpr std::size_t kLossesNamed = 2;

enum class Standing : std::uint8_t { won, level, lost };

double ratio_to_rival(const Json& row, const key::Cost& cost) {
  return value_at(row, key::versus / cost.ratio);
}

Standing standing_of(const Json& row, const key::Cost& cost) {
  const auto interval = range_of(row, key::versus / cost.ratio_interval);
  if (interval && interval->high < 1) return Standing::won;
  return interval && interval->low > 1 ? Standing::lost : Standing::level;
}

std::size_t count_standing(const Rows& rows, Standing standing) {
  return std::ranges::count(rows, standing,
                            [](const Json& row) { return standing_of(row, key::kNetEnergy); });
}

/// A sparse network's baseline can be our own dense one.
bool is_contested(const Json& row) {
  return text_of(row, key::impl) == "own" && text_of(row, key::versus / key::impl) != "dense" &&
         is_sound(row) && ratio_to_rival(row, key::kNetEnergy) > 0;
}

/// Each has the contested rows of one run, and at least one.
std::vector<Rivalry> rivalries_by_run(const Results& results) {
  std::vector<Rivalry> found;
  for (const auto& chapter : workloads::chapters::all()) {
    if (chapter.rivalries == nullptr) continue;
    for (const Rivalry& rivalry : chapter.rivalries(results)) {
      const Rows contested = rows_where(rivalry.rows, is_contested);
      for (std::size_t run = 0; run < results.runs.size(); ++run) {
        Rows rows = rows_of_run(contested, run);
        if (rows.empty()) continue;
        found.push_back({rivalry.work, rivalry.library, std::move(rows), rivalry.name_case});
      }
    }
  }
  return found;
}

/// The cases that lose in `cost`, the worst first; empty if there are none. One that loses in
/// energy is not named again for its time.
std::string losses_in(const key::Cost& cost, const std::vector<Rivalry>& rivalries,
                      const Results& results) {
  std::vector<std::pair<double, std::string>> losses;
  for (const Rivalry& rivalry : rivalries) {
    for (const Json& row : rivalry.rows) {
      const double ratio = ratio_to_rival(row, cost);
      if (standing_of(row, cost) != Standing::lost || !(ratio > 0)) continue;
      if (&cost == &key::kTime && standing_of(row, key::kNetEnergy) == Standing::lost) continue;
      losses.emplace_back(
          ratio, fmt::format("{}{} ({} {}'s)", rivalry.name_case(row), on_other_card(row, results),
                             times(ratio), rivalry.library));
    }
  }
  std::ranges::sort(losses, std::greater());
  std::vector<std::string> items;
  for (auto& [ratio, text] : losses) {
    if (items.size() < kLossesNamed) items.push_back(std::move(text));
  }
  if (const std::size_t more = losses.size() - items.size(); more > 0) {
    items.push_back(fmt::format("{} more {}", more, more == 1 ? "case" : "cases"));
  }
  return listed(items);
}

/// "0.95× to 1.02×".
std::string ratio_span(const Rows& rows, const key::Cost& cost) {
  std::vector<double> ratios;
  for (const Json& row : rows) {
    if (const double ratio = ratio_to_rival(row, cost); ratio > 0) ratios.push_back(ratio);
  }
  if (ratios.empty()) return "";
  const auto [low, high] = std::ranges::minmax(ratios);
  return times(low) == times(high) ? times(low) : times(low) + " to " + times(high);
}

}  // namespace

MaybeFinding rivals_finding(const Results& results) {
  const std::vector<Rivalry> rivalries = rivalries_by_run(results);
  if (rivalries.empty()) return std::nullopt;
  std::size_t cases = 0;
  std::size_t won = 0;
  std::size_t lost = 0;
  std::set<std::size_t> runs;
  for (const Rivalry& rivalry : rivalries) {
    cases += rivalry.rows.size();
    won += count_standing(rivalry.rows, Standing::won);
    lost += count_standing(rivalry.rows, Standing::lost);
    runs.insert(run_of(rivalry.rows.front()));
  }
  std::string sentence = fmt::format(
      "Against NVIDIA's libraries{}, tensorjoule's kernels spend less energy in {} of {} {}, and "
      "more in {}{}.",
      runs.size() > 1 ? fmt::format(", over {} runs", runs.size())
                      : on_other_card(rivalries.front().rows.front(), results),
      won, cases, cases == 1 ? "case" : "cases", lost == 0 ? "none" : std::to_string(lost),
      won + lost < cases ? "; in the rest it is too close to call" : "");
  const std::string dearer = losses_in(key::kNetEnergy, rivalries, results);
  const std::string slower = losses_in(key::kTime, rivalries, results);
  if (!dearer.empty()) sentence += fmt::format(" They lose in energy on {}.", dearer);
  if (!slower.empty()) sentence += fmt::format(" They lose only in time on {}.", slower);
  if (dearer.empty()) sentence += " On other shapes they can lose.";
  return Finding{fmt::format("{} won, {} lost", won, lost),
                 "in energy, against NVIDIA's libraries",
                 sentence,
                 {Evidence::measured}};
}

void add_rivals_table(Section& section, const Results& results) {
  const std::vector<Rivalry> rivalries = rivalries_by_run(results);
  if (rivalries.empty()) return;
  const auto column = [&](std::string heading, Align align, const auto& cell) {
    FilledColumn filled{std::move(heading), align};
    for (const Rivalry& rivalry : rivalries) filled.cells.push_back(cell(rivalry));
    return filled;
  };
  const auto count = [&](std::string heading, Standing standing) {
    return column(std::move(heading), Align::right, [&](const Rivalry& rivalry) {
      return std::to_string(count_standing(rivalry.rows, standing));
    });
  };
  const auto span = [&](std::string heading, const key::Cost& cost) {
    return column(std::move(heading), Align::right,
                  [&](const Rivalry& rivalry) { return ratio_span(rivalry.rows, cost); });
  };
  ColumnGroup identity{.columns = {column("Work", Align::left, std::mem_fn(&Rivalry::work)),
                                   column("Library", Align::left, std::mem_fn(&Rivalry::library))}};
  if (results.runs.size() > 1) {
    identity.columns.push_back(column("Card", Align::left, [&](const Rivalry& rivalry) {
      return card_of(rivalry.rows.front(), results);
    }));
  }
  section.tables.push_back(
      {"tensorjoule against NVIDIA's libraries",
       "A case is won or lost only if the whole confidence interval of its ratio lies on one side "
       "of 1×. Split formats are set against the strict format that they stand in for, and narrow "
       "weights against weights at full width. The sections below list every case.",
       Prominence::main,
       {std::move(identity),
        {"Ours over theirs",
         Evidence::measured,
         {span("Net energy", key::kNetEnergy), span("Time", key::kTime)}},
        {"Cases, by energy",
         Evidence::measured,
         {count("Won", Standing::won), count("Level", Standing::level),
          count("Lost", Standing::lost)}}}});
}

}  // namespace tj::report
