#include <fmt/core.h>

#include <utility>

#include "page/parts.hpp"
#include "predict/floors.hpp"
#include "tensorjoule/formats/format.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/explain/split.hpp"
#include "workloads/gemm/chapter.hpp"
#include "workloads/probe/chapter.hpp"
#include "workloads/probe/floors.hpp"

namespace tj::workloads::chapters {
namespace {

constexpr double kPerPicojoule = 1e12;

/// What sets a case apart from a dense one on random operands in shared memory.
std::string variant_of(const Json& row) {
  std::string words;
  const auto add_if = [&](bool condition, const std::string& word) {
    if (condition) words += (words.empty() ? "" : ", ") + word;
  };
  add_if(get(row, key::sparse) == true, "2:4 sparse");
  add_if(text_of(row, key::api) == "wgmma" && text_of(row, key::a_from) == "registers",
         "A in registers");
  add_if(text_of(row, key::fill) == "zeros", "zeros");
  add_if(get(row, key::emulated) == true, "emulated");
  return words;
}

Column instruction_column() {
  return {"Instruction",
          [](const Json& row) {
            return fmt::format("{} {}{}", text_of(row, key::api), text_of(row, key::shape),
                               doubt_mark(row));
          },
          Align::left};
}

std::vector<Column> cycle_columns() {
  return {number_column("Latency, cycles", key::latency_cycles),
          number_column("MAC/cycle/SM", key::macs_per_cycle_per_sm, 4),
          {"Of ceiling", [](const Json& row) {
             return percentage(value_at(row, key::macs_per_cycle_per_sm) /
                               value_at(row, key::ceiling_macs_per_cycle_per_sm));
           }}};
}

/// `rows`, with those that share the text at `key` brought together.
Rows grouped_by(const Rows& rows, const Field& key) {
  Rows lines;
  for (const std::string& text : distinct(rows, key)) {
    std::ranges::move(rows_with(rows, key, text), std::back_inserter(lines));
  }
  return lines;
}

/// Places a row's picojoules at `key` on the line of its text at `category`.
Placement on_line_of(const std::vector<std::string>& lines, TextKey category, NumberKey cost) {
  return [=](const Json& row) -> std::optional<Point> {
    const auto line = std::ranges::find(lines, text_of(row, category));
    if (line == lines.end()) return std::nullopt;
    return Point{coordinate(row, cost, kPerPicojoule), {static_cast<double>(line - lines.begin())}};
  };
}

Chart mac_chart(const Rows& metered, const Results& results) {
  const Rows rows = rows_where(first_run(metered), is_sound);
  if (rows.empty()) return {};
  Chart chart{.title = "Energy of a MAC, by instruction",
              .caption = fmt::format("Measured on the {}. Each point is the cheapest case of its "
                                     "kind; all but the zeros ran on random operands.",
                                     card_of(rows.front(), results)),
              .x = {.title = "Net energy (logarithmic)", .unit = "J"},
              .y = {.categories = distinct(rows, added::format_label)}};
  const auto add = [&](Series series, const Rows& cases) {
    chart.series.push_back(
        placed(std::move(series), predict::cheapest_by_format(cases),
               on_line_of(chart.y.categories, added::format_label, key::picojoules_per_mac)));
  };
  const Rows dense = predict::dense_random_cases(rows);
  const Rows random = rows_with(rows, key::fill, "random");
  add({"wgmma", kHues[0], Marker::disc}, rows_with(dense, key::api, "wgmma"));
  add({"mma.sync", kHues[1], Marker::square}, rows_with(dense, key::api, "mma.sync"));
  add({"WMMA", kHues[2], Marker::triangle}, rows_with(dense, key::api, "wmma"));
  add({"FMA", kHues[3], Marker::diamond}, rows_with(dense, key::api, "fma"));
  add({"emulated", kHues[4], Marker::square}, rows_with(random, key::emulated, "true"));
  add({"2:4 sparse", kHues[0], Marker::ring}, rows_with(random, key::sparse, "true"));
  add({"dense, on zeros", kHues[4], Marker::ring},
      rows_with(rows_with(rows, key::fill, "zeros"), key::sparse, "false"));
  return chart;
}

Chart byte_chart(const Rows& memory, const Results& results) {
  const Rows rows = rows_where(first_run(memory), is_sound);
  if (rows.empty()) return {};
  Chart chart{.title = "Energy of a byte, by where it lives",
              .caption = fmt::format("Measured on the {}, all the way to the SM. Dally's figures "
                                     "are rules of thumb for chips in general.",
                                     card_of(rows.front(), results)),
              .x = {.title = "Net energy (logarithmic)", .unit = "J"},
              .y = {.categories = distinct(rows, added::level_label)}};
  const Placement place =
      on_line_of(chart.y.categories, added::level_label, key::picojoules_per_byte);
  const Rows zeros = rows_with(rows, key::fill, "zeros");
  const Rows random =
      rows_where(rows, [](const Json& row) { return text_of(row, key::fill) != "zeros"; });
  chart.series = {
      placed({"read", kHues[0], Marker::disc}, rows_with(random, key::direction, "read"), place),
      placed({"write", kHues[1], Marker::square}, rows_with(random, key::direction, "write"),
             place),
      placed({"on zeros", kHues[4], Marker::ring}, zeros, place),
      placed({"Dally (literature)", kLiteratureColour, Marker::ring}, results.operations, place)};
  return chart;
}

void add_mac_table(Section& section, const Rows& metered, const Results& results) {
  std::vector<Column> costs = cycle_columns();
  costs.push_back(quantity_column("Rate", key::macs_per_second, "MAC/s"));
  costs.push_back(estimate_column("Net pJ/MAC", key::picojoules_per_mac));
  add_table(section,
            {"What an instruction costs",
             "Cycles are counted inside the kernel. The rate and the energy are the whole board's "
             "under sustained load, where the power limit can lower the clock. A sparse "
             "instruction counts "
             "the zeros that it skips. Many cases get only quick trials, so mind the intervals.",
             Prominence::main},
            grouped_by(metered, key::format),
            {{.columns = {text_column("Format", added::format_label),
                          text_column("Card", added::card),
                          instruction_column(),
                          {"Variant", variant_of, Align::left}}},
             {sole_card(results), Evidence::measured, std::move(costs)}});
}

void add_byte_table(Section& section, const Rows& memory, const Results& results) {
  Rows lines = grouped_by(memory, key::level);
  std::string level;
  for (Json& line : lines) {
    slot(line, added::leads) =
        std::exchange(level, text_of(line, key::level)) != text_of(line, key::level);
    slot(line, added::dally) = row_with(results.operations, key::level, level);
  }
  const Column access = {
      "Access", [](const Json& row) { return text_of(row, key::direction) + doubt_mark(row); },
      Align::left};
  add_table(section,
            {"What a byte costs",
             "A measured byte includes every level on its way to the SM. Dally gives no figure for "
             "a large cache, and his small RAM leaves out the wires to it.",
             Prominence::main},
            lines,
            {{.columns = {text_column("Memory", added::level_label),
                          text_column("Card", added::card),
                          access,
                          {"Variant", variant_of, Align::left}}},
             {sole_card(results),
              Evidence::measured,
              {number_column("B/cycle/SM", key::bytes_per_cycle_per_sm),
               quantity_column("Rate", key::bytes_per_second, "B/s"),
               estimate_column("Net pJ/B", key::picojoules_per_byte)}},
             {"Dally",
              Evidence::literature,
              {once(number_column("pJ/B", added::dally / key::picojoules_per_byte, 2)),
               once(text_column("From", added::dally / key::operation))}}});
}

Bars floor_bars(const Subject& product, const Results& results) {
  const Rows own = first_run(rows_with(with_floors(product, results), key::impl, "own"));
  if (own.empty()) return {};
  Bars bars{.title = fmt::format("The {} product and its floor", product.title),
            .caption = fmt::format("Measured on the {}. Each bar is the net energy of "
                                   "tensorjoule's kernel, and ends with its ratio to the floor.",
                                   card_of(own.front(), results)),
            .parts = {{"The floor: the instruction alone", "#74b3f0"}, {"The rest", "#b4bac6"}}};
  for (const Json& row : own) {
    const double ratio =
        value_at(row, key::net_joules) / value_at(row, added::floor / key::net_joules);
    const double share = 1 / std::max(ratio, 1.0);
    bars.bars.push_back({text_of(row, added::format_label), times(ratio), {share, 1 - share}});
  }
  return bars;
}

void add_floor_table(Section& section, std::string title, const Rows& lines, Columns identity) {
  add_table(
      section,
      {std::move(title),
       "The floor is the product's MACs at the cost of the cheapest dense instruction, looping on "
       "random operands that are already in the SM; or reading its cold weights, if that costs "
       "more. It is a measurement, not a proof: a kernel "
       "that the power limit holds at a lower voltage can come under it.",
       Prominence::main},
      lines,
      {std::move(identity),
       {"The kernel",
        Evidence::measured,
        {quantity_column("Time", key::seconds, "s"), quantity_column("Net", key::net_joules, "J")}},
       {"Its floor",
        Evidence::measured,
        {text_column("Instruction", added::floor / key::instruction),
         quantity_column("Time", added::floor / key::seconds, "s"),
         quantity_column("Net", added::floor / key::net_joules, "J")}},
       {"Kernel over floor",
        Evidence::measured,
        {quotient_column("Time", key::seconds, added::floor / key::seconds),
         quotient_column("Net", key::net_joules, added::floor / key::net_joules)}}});
}

void add_floor_tables(Section& section, const Results& results) {
  const Column card = text_column("Card", added::card);
  for (const Subject* product : plain_products(results)) {
    add_floor_table(section, "Distance from the floor at " + product->title,
                    grouped_by(with_floors(*product, results), key::format),
                    {.columns = {text_column("Format", added::format_label), card,
                                 text_column("Kernel", added::impl_label)}});
  }
  add_floor_table(section, "Distance from the floor with weights in fewer bits",
                  with_floors({.measured = recipe_rows(results)}, results),
                  {.columns = {{"Product", row_label, Align::left}, card}});
}

void add_case_table(Section& section, const Rows& cases, const Results& results) {
  const Column name = {"Case", row_label, Align::left};
  add_table(section, {"Every instruction that was timed", "", Prominence::detail}, cases,
            {{.columns = {name, text_column("Card", added::card)}},
             {sole_card(results), Evidence::measured, cycle_columns()},
             {.columns = {text_column("As PTX spells it", key::instruction)}}});
}

}  // namespace

Section instructions_section(const Results& results) {
  Section section{
      .id = "instructions",
      .title = "Instructions",
      .introduction =
          "Loops of one instruction, or of one kind of memory access, give the price of a MAC and "
          "of a byte. Each loop's result is checked against the CPU. The prices set a floor under "
          "each matrix product, and a model built on them predicts where its joules go."};
  const Rows memory = rows_with(results.measured_of("probe"), key::api, "memory");
  const Rows cases = rows_where(results.measured_of("probe"),
                                [](const Json& row) { return text_of(row, key::api) != "memory"; });
  Rows metered = rows_where(cases, [](const Json& row) {
    return has(row, key::picojoules_per_mac) && get(row, key::question) != true;
  });
  std::ranges::stable_sort(metered, {}, [](const Json& row) {
    return std::ranges::find(kFormats, text_of(row, key::format), &FormatTraits::name);
  });
  add_chart(section, mac_chart(metered, results));
  add_chart(section, byte_chart(memory, results));
  add_mac_table(section, metered, results);
  add_byte_table(section, memory, results);
  if (!results.products.empty()) {
    section.bars = {floor_bars(results.products.front(), results),
                    split_bars(results.products.front())};
    std::erase_if(section.bars, [](const Bars& bars) { return bars.bars.empty(); });
  }
  add_floor_tables(section, results);
  for (const Subject& product : results.products) add_prediction_table(section, product);
  add_case_table(section, cases, results);
  return section;
}

}  // namespace tj::workloads::chapters
