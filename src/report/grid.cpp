#include <algorithm>
#include <iterator>

#include "report/fields.hpp"
#include "report/parts.hpp"
#include "report/sections.hpp"

namespace tj::report {
namespace {

/// The model is exact, so its figures keep as many digits as the A100 study printed.
Column model_joules(std::string heading, std::string key) {
  return quantity_column(std::move(heading), std::move(key), "J", 6);
}

Rows modelled_lines(const std::vector<Subject>& subjects) {
  Rows lines;
  for (const Subject& subject : subjects) {
    for (Json row : subject.modelled) {
      const std::string batch = text_of(row, "batch_label");
      row["work"] = batch.empty() ? subject.title + " product" : "Batch " + batch;
      lines.push_back(std::move(row));
    }
  }
  return lines;
}

void add_movement_table(Section& section, std::string title, Column identity, const Rows& rows) {
  add_table(
      section, {std::move(title), "", Prominence::main}, rows,
      {{.columns = {std::move(identity), text_column("Schedule", "schedule")}},
       {"Movement",
        Evidence::modelled,
        {model_joules("Energy", "joules"), ratio_column("Over full batch", "versus_full_batch"),
         number_column("Steps per read", "steps_per_read", 4),
         count_column("Cells", "footprint_cells"),
         model_joules("Lower bound", "lower_bound_joules")}},
       {"What if", Evidence::modelled, {model_joules("Small RAM", "small_ram_joules")}}});
}

}  // namespace

Section grid_section(const Results& results) {
  Section section{
      .id = "grid",
      .title = "The grid model",
      .introduction =
          "Values lie on a plane around one processor, and a read costs the distance to its cell. "
          "Arithmetic, writes, bit width, launches and time are all free, so this is the price of "
          "movement alone under one schedule, and no prediction of what a board will draw."};
  const Column work = text_column("Work", "work");
  Rows all = modelled_lines(results.products);
  add_movement_table(section, "Matrix products on the grid", work, all);
  for (const Subject& network : results.networks) {
    add_movement_table(section, network.title + ", on the grid",
                       text_column("Batch", "batch_label"), network.modelled);
  }

  std::ranges::move(modelled_lines(results.networks), std::back_inserter(all));
  const Columns identity = {.columns = {work, text_column("Schedule", "schedule")}};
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
        {model_joules("Energy", "joules"), model_joules("MAC-only", "mac_only_joules")}},
       {"At Dally's price of a MAC",
        Evidence::modelled,
        {model_joules("Energy", "dally_mac_joules"),
         quotient_column("Grid over it", "joules", "dally_mac_joules")}}});
  add_table(section, {"Exact counts and tiles", "", Prominence::detail}, all,
            {identity,
             {"",
              Evidence::modelled,
              {count_column("Steps", "steps"), count_column("Reads", "reads"),
               text_column("Tiles", "tiles")}}});
  add_table(section,
            {"Dally's rules of thumb",
             "These are round figures for chips in general, and belong to no card measured here.",
             Prominence::detail},
            results.operations,
            {{.columns = {text_column("Operation", "operation")}},
             {"",
              Evidence::literature,
              {quantity_column("Energy", "joules", "J", 2),
               quantity_column("Time", "seconds", "s", 2), text_column("Source", "source")}}});
  return section;
}

}  // namespace tj::report
