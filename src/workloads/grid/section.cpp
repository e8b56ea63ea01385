#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/grid/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

/// The model is exact, so its figures keep as many digits as the A100 study printed.
Column model_joules(std::string heading, NumberKey key) {
  return quantity_column(std::move(heading), key, "J", 6);
}

Rows modelled_lines(const std::vector<Subject>& subjects) {
  Rows lines;
  for (const Subject& subject : subjects) {
    for (Json row : subject.modelled) {
      const std::string batch = text_of(row, added::batch_label);
      slot(row, added::work) = batch.empty() ? subject.title + " product" : "Batch " + batch;
      lines.push_back(std::move(row));
    }
  }
  return lines;
}

void add_movement_table(Section& section, std::string title, Column identity, const Rows& rows) {
  add_table(section, {std::move(title), "", Prominence::main}, rows,
            {{.columns = {std::move(identity), text_column("Schedule", key::schedule)}},
             {"Movement",
              Evidence::modelled,
              {model_joules("Energy", key::joules),
               ratio_column("Over full batch", key::versus_full_batch),
               number_column("Steps per read", key::steps_per_read, 4),
               count_column("Cells", key::footprint_cells)}},
             {"Lower bound",
              Evidence::modelled,
              {model_joules("Energy", key::lower_bound_joules),
               ratio_column("Schedule over it", key::versus_lower_bound)}},
             {"What if", Evidence::modelled, {model_joules("Small RAM", key::small_ram_joules)}}});
}

/// One for each schedule.
std::vector<Plane> planes_of(const Subject& product) {
  std::vector<Plane> planes;
  for (const Json& row : product.modelled) {
    Plane plane{.title = fmt::format("Reads of each cell: {}, {}", product.title,
                                     text_of(row, key::schedule))};
    double cells = 0;
    for (const Json& band : field(row, key::layout)) {
      const double count = number_of(band, key::cells).value_or(0);
      if (count < 1 || count > 1e20) continue;
      cells += count;
      plane.bands.push_back(
          {std::sqrt(cells),
           std::clamp(number_of(band, key::reads_per_cell).value_or(1), 1.0, 1e30)});
    }
    if (plane.bands.empty()) continue;
    plane.caption = fmt::format(
        "Modelled. The processor is at the middle of the base, and the cells at one distance from "
        "it lie on a roof. Distance is on a logarithmic scale. The average read travels {} steps.",
        significant(number_of(row, key::steps_per_read).value_or(0)));
    planes.push_back(std::move(plane));
  }
  return planes;
}

}  // namespace

Section grid_section(const Results& results) {
  Section section{
      .id = "grid",
      .title = "The grid model",
      .introduction =
          "Values lie on a plane around one processor, and a read costs the distance to its cell. "
          "Arithmetic, writes, bit width, launches and time are all free, so this is the price of "
          "movement alone under one schedule, and no prediction of what a board will draw. "
          "The schedule named sa-cache is the A100 study's."};
  if (!results.products.empty()) section.planes = planes_of(results.products.front());
  const Column work = text_column("Work", added::work);
  Rows all = modelled_lines(results.products);
  add_movement_table(section, "Matrix products on the grid", work, all);
  for (const Subject& network : results.networks) {
    add_movement_table(section, network.title + ", on the grid",
                       text_column("Batch", added::batch_label), network.modelled);
  }

  std::ranges::move(modelled_lines(results.networks), std::back_inserter(all));
  const Columns identity = {.columns = {work, text_column("Schedule", key::schedule)}};
  add_table(
      section,
      {"Cross-checks",
       "MAC-only charges every MAC the large product's average, whatever the shape. The small "
       "RAM column above adds Dally's price of a byte's access to every read. Both are "
       "what-ifs, and agreement with his price of a MAC is only a check of magnitude."},
      all,
      {identity,
       {"Grid",
        Evidence::modelled,
        {model_joules("Energy", key::joules), model_joules("MAC-only", key::mac_only_joules)}},
       {"At Dally's price of a MAC",
        Evidence::modelled,
        {model_joules("Energy", key::dally_mac_joules),
         quotient_column("Grid over it", key::joules, key::dally_mac_joules)}}});
  add_table(section, {"Exact counts and tiles", "", Prominence::detail}, all,
            {identity,
             {"",
              Evidence::modelled,
              {count_column("Steps", key::steps), count_column("Reads", key::reads),
               text_column("Tiles", key::tiles)}}});
  add_table(
      section,
      {"Dally's rules of thumb",
       "These are round figures for chips in general, and belong to no card measured here.",
       Prominence::detail},
      results.operations,
      {{.columns = {text_column("Operation", key::operation)}},
       {"",
        Evidence::literature,
        {quantity_column("Energy", key::joules, "J", 2),
         quantity_column("Time", key::seconds, "s", 2), text_column("Source", key::source)}}});
  return section;
}

}  // namespace tj::workloads::chapters
