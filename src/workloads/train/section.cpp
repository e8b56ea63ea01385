#include <fmt/core.h>

#include "page/parts.hpp"
#include "tensorjoule/render/units.hpp"
#include "workloads/train/chapter.hpp"

namespace tj::workloads::chapters {
namespace {

Chart accuracy_chart(const Rows& training, const Results& results) {
  constexpr std::array kMarkers = {Marker::disc, Marker::square, Marker::triangle, Marker::diamond};
  const Rows rows = first_run(training);
  if (rows.empty()) return {};
  Chart chart{
      .title = "Test accuracy against energy spent",
      .caption = fmt::format("Measured on the {}. Each point is the end of an epoch, at "
                             "the measured energy of one. Higher and further left is better.",
                             card_of(rows.front(), results)),
      .x = {.title = "Gross energy so far (logarithmic)", .unit = "J"},
      .y = {.title = "Test accuracy", .percent = true}};
  for (const Json& row : rows) {
    const std::size_t style = chart.series.size() % kMarkers.size();
    Series& series = chart.series.emplace_back(Series{
        text_of(row, added::format_label), kHues.at(style), kMarkers.at(style), Line::solid});
    for (const Json& epoch : field(row, key::history)) {
      series.points.push_back({{value_at(epoch, key::epoch) * value_at(row, key::joules)},
                               {value_at(epoch, key::test_accuracy)}});
    }
  }
  return chart;
}

Chart final_accuracy_chart(const Rows& rows) {
  const Placement by_cost = [](const Json& row) {
    return Point{coordinate(row, key::joules),
                 {value_at(row, key::test_accuracy)},
                 text_of(row, added::format_label)};
  };
  Chart chart{.title = "Final accuracy against energy",
              .caption =
                  "Measured, with one seed for each point. Another seed moves the accuracy too, so "
                  "small differences between precisions mean little.",
              .x = {.title = "Gross energy of an epoch (logarithmic)", .unit = "J"},
              .y = {.title = "Test accuracy", .percent = true}};
  for (const std::string& run : distinct(rows, key::run)) {
    const Rows own = rows_with(rows, key::run, run);
    const std::string card = text_of(own.front(), added::card);
    chart.series.push_back(placed({card.empty() ? "after the last epoch" : card,
                                   kHues.at(chart.series.size() % kHues.size())},
                                  own, by_cost));
  }
  return chart;
}

Columns training_identity() {
  const Column precision = {"Precision",
                            [](const Json& row) {
                              return text_of(row, added::format_label) +
                                     (get(row, key::sparse) == true ? ", fine-tuning 2:4" : "") +
                                     text_of(row, added::distinction) + doubt_mark(row);
                            },
                            Align::left};
  const Column products = {"Products",
                           [](const Json& row) { return format_label(text_of(row, key::format)); },
                           Align::left};
  return {.columns = {precision, products, text_column("Card", added::card)}};
}

Column epochs_to_target_column() {
  return {"Epochs", [](const Json& row) -> std::string {
            if (!has(row, key::target_accuracy)) return "";
            return number_of(row, key::epochs_to_target) ? text_of(row, key::epochs_to_target)
                                                         : "not met";
          }};
}

}  // namespace

Section training_section(const Results& results) {
  Section section{
      .id = "training",
      .title = "Training",
      .introduction =
          "One network, trained from the same start in each precision. Fewer bits save joules, and "
          "the test set shows what they lose."};
  const Rows comparable = comparable_training(results);
  add_chart(section, accuracy_chart(comparable, results));
  add_chart(section, final_accuracy_chart(comparable));
  add_table(
      section,
      {"Accuracy and its cost",
       "The cost of an epoch is measured by repeating the first. “As INT8” is the accuracy "
       "of the trained network once it is quantised for inference.",
       Prominence::main},
      results.measured_of("train"),
      {training_identity(),
       {"Test accuracy",
        Evidence::measured,
        {percentage_column("Final", key::test_accuracy, 2),
         percentage_column("As INT8", key::int8_test_accuracy, 2)}},
       {"An epoch",
        Evidence::measured,
        {quantity_column("Time", key::seconds, "s"), quantity_column("Gross", key::joules, "J"),
         quantity_column("Net", key::net_joules, "J"), power_column("Power")}},
       {"To the target",
        Evidence::measured,
        {percentage_column("Target", key::target_accuracy, 2), epochs_to_target_column(),
         quantity_column("Time", key::seconds_to_target, "s"),
         quantity_column("Gross", key::joules_to_target, "J")}}});
  add_table(section, {"How each was trained", "", Prominence::detail}, results.measured_of("train"),
            {training_identity(),
             {.columns = {text_column("Layers", key::layers), text_column("Data", key::data),
                          count_column("Epochs", key::epochs), count_column("Batch", key::batch),
                          text_column("Optimiser", key::optimiser), text_column("Seed", key::seed),
                          count_column("Skipped steps", key::skipped_steps),
                          text_column("Stopped", key::stopped)}}});
  return section;
}

}  // namespace tj::workloads::chapters
