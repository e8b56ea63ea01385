#include "page/parts.hpp"

#include <fmt/core.h>

#include <array>
#include <map>

#include "tensorjoule/render/units.hpp"

namespace tj::page {
namespace {

// One for each card.
constexpr std::array<const char*, 4> kOwnColours = {"#2f6df0", "#d6336c", "#0b9bb5", "#7c9a12"};
constexpr std::array<const char*, 4> kLibraryColours = {"#7b8496", "#b98a9c", "#7aa5ad", "#a3a878"};
constexpr std::array<const char*, 4> kEagerColours = {"#a45be0", "#e8803f", "#6a6ad6", "#b59b00"};

constexpr std::array<const char*, 2> kModelColours = {"#10a37a", "#74b816"};

Series series_for(const Json& row, Line line) {
  const std::string impl = text_of(row, key::impl);
  const std::string card = text_of(row, added::card);
  const std::size_t shade = run_of(row) % kOwnColours.size();
  std::string label =
      (impl == "own" ? "tensorjoule" : impl_label(impl)) + (card.empty() ? "" : " on " + card);
  if (impl == "own") return {std::move(label), kOwnColours.at(shade), Marker::disc, line};
  if (impl == "eager") return {std::move(label), kEagerColours.at(shade), Marker::triangle, line};
  if (impl == "dense") return {std::move(label), kEagerColours.at(shade), Marker::diamond, line};
  return {std::move(label), kLibraryColours.at(shade), Marker::square, line};
}

void add_point(Series& series, const Json& row, const Placement& place) {
  if (auto point = place(row)) series.points.push_back(std::move(*point));
}

/// The schedule's row at this batch; a product has one figure for all formats.
Json modelled_match(const Subject& subject, const Field& key, const std::string& value,
                    std::string_view schedule) {
  for (const Json& row : subject.modelled) {
    const bool matches = !has(row, key) || text_of(row, key) == value;
    if (matches && text_of(row, key::schedule) == schedule) return row;
  }
  return nullptr;
}

}  // namespace

void add_table(Section& section, Table table, const Rows& rows,
               const std::vector<Columns>& groups) {
  for (const Columns& group : groups) {
    std::vector<FilledColumn> filled = fill_columns(rows, group.columns);
    if (!filled.empty()) table.groups.push_back({group.heading, group.evidence, std::move(filled)});
  }
  if (table.groups.size() > 1) section.tables.push_back(std::move(table));
}

void add_chart(Section& section, Chart chart) {
  chart = drawable(std::move(chart));
  if (!chart.series.empty()) section.charts.push_back(std::move(chart));
}

Rows side_by_side(const Subject& subject, const Field& key,
                  const std::vector<std::string>& values) {
  std::map<std::string, Rows> measured;
  for (const Json& row : subject.measured) measured[text_of(row, key)].push_back(row);
  Rows lines;
  for (const std::string& value : values) {
    const Json& study = row_with(subject.study, key, value);
    const Json grid = modelled_match(subject, key, value, "sa-cache");
    const Json nested = modelled_match(subject, key, value, "nested");
    Rows& rows = measured[value];
    if (rows.empty()) {
      rows.push_back(object({{key, value},
                             added::format_label(format_label(value)),
                             added::batch_label(grouped(value))}));
    }
    for (Json& row : rows) {
      slot(row, added::leads) = &row == &rows.front();
      slot(row, added::study) = study;
      slot(row, added::grid) = grid;
      slot(row, added::nested) = nested;
    }
    lines.insert(lines.end(), rows.begin(), rows.end());
  }
  return lines;
}

Column once(Column column) {
  column.cell = [cell = std::move(column.cell)](const Json& line) {
    return get(line, added::leads) == true ? cell(line) : "";
  };
  return column;
}

Columns cost_columns(const Results& results) {
  return {sole_card(results),
          Evidence::measured,
          {text_column("Card", added::card), text_column("Kernel", added::impl_label),
           quantity_column("Time", key::seconds, "s"), quantity_column("Gross", key::joules, "J"),
           quantity_column("Net", key::net_joules, "J"), power_column("Power")}};
}

Columns study_columns() {
  return {"A100 study",
          Evidence::literature,
          {once(quantity_column("Time", added::study / key::seconds, "s")),
           once(quantity_column("Net", added::study / key::net_joules, "J"))}};
}

Columns grid_columns() {
  return {"Grid",
          Evidence::modelled,
          {once(quantity_column("sa-cache", added::grid / key::joules, "J")),
           once(quantity_column("Nested", added::nested / key::joules, "J")),
           once(quantity_column("Bound", added::grid / key::lower_bound_joules, "J"))}};
}

std::vector<Columns> ratio_columns(Column identity) {
  const Column baseline = {
      "Baseline",
      [](const Json& row) {
        const std::string format = text_of(row, key::versus / key::format);
        const std::string impl = impl_label(text_of(row, key::versus / key::impl));
        const bool same = format.empty() || format == text_of(row, key::format);
        return same ? impl : impl + " " + format_label(format);
      },
      Align::left};
  return {{.columns = {std::move(identity), text_column("Card", added::card),
                       text_column("Kernel", added::impl_label)}},
          {"Over its baseline",
           Evidence::measured,
           {baseline, ratio_column("Time", key::versus / key::seconds_ratio),
            ratio_column("Gross", key::versus / key::joules_ratio),
            ratio_column("Net", key::versus / key::net_joules_ratio)}},
          {"Over the A100's",
           Evidence::literature,
           {quotient_column("Time", key::seconds, added::study / key::seconds),
            quotient_column("Net", key::net_joules, added::study / key::net_joules)}},
          {"Over the grid's",
           Evidence::modelled,
           {quotient_column("Net, sa-cache", key::net_joules, added::grid / key::joules),
            quotient_column("Net, nested", key::net_joules, added::nested / key::joules)}}};
}

Columns versus_columns(std::string heading, const ObjectKey& versus) {
  return {std::move(heading),
          Evidence::measured,
          {ratio_column("Time", versus / key::seconds_ratio),
           ratio_column("Net", versus / key::net_joules_ratio)}};
}

Column error_column(std::string heading, const Field& key) {
  return {std::move(heading), [key](const Json& row) { return error_text(number_of(row, key)); }};
}

Column range_column(std::string heading, RangeKey key, std::string unit, int digits) {
  return {std::move(heading),
          [key, unit = std::move(unit), digits](const Json& row) -> std::string {
            const auto range = range_of(row, key);
            if (!range) return "";
            return fmt::format("{} to {}", quantity(range->low, unit, digits),
                               quantity(range->high, unit, digits));
          }};
}

Coordinate coordinate(const Json& row, const Field& key, double per) {
  const double value = number_of(row, key).value_or(-1);  // no axis has a place for that
  const double sd = sd_of(row, key).value_or(0);
  const Range bar = interval_of(row, key).value_or(Range{value - sd, value + sd});
  return {value / per, bar.low / per, bar.high / per};
}

Series placed(Series series, const Rows& rows, const Placement& place) {
  for (const Json& row : rows) add_point(series, row, place);
  return series;
}

std::vector<Series> measured_series(const Rows& rows, Line line, const Placement& place) {
  std::map<std::tuple<std::size_t, bool, std::string>, Series> own_first;
  for (const Json& row : rows) {
    if (!is_sound(row)) continue;
    const std::string impl = text_of(row, key::impl);
    const auto entry =
        own_first.try_emplace({run_of(row), impl != "own", impl}, series_for(row, line)).first;
    add_point(entry->second, row, place);
  }
  std::vector<Series> all;
  all.reserve(own_first.size());
  for (auto& [order, series] : own_first) all.push_back(std::move(series));
  return all;
}

Series study_series(const Rows& rows, const Placement& place) {
  return placed({"A100 study (literature)", kLiteratureColour, Marker::ring}, rows, place);
}

std::vector<Series> modelled_series(const Rows& rows, const Placement& place) {
  std::vector<Series> all;
  for (const std::string& schedule : distinct(rows, key::schedule)) {
    Series series{fmt::format("grid, {} (modelled)", schedule),
                  kModelColours.at(all.size() % kModelColours.size()), Marker::none, Line::dashed};
    for (const Json& row : rows) {
      if (text_of(row, key::schedule) == schedule) add_point(series, row, place);
    }
    all.push_back(std::move(series));
  }
  return all;
}

}  // namespace tj::page
