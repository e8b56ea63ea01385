#include "workloads/train/chapter.hpp"
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <future>
#include <set>

#include "core/fail.hpp"
#include "page/findings.hpp"
#include "page/parts.hpp"
#include "tensorjoule/data.hpp"
#include "tensorjoule/record/kinds.hpp"
#include "tensorjoule/render/units.hpp"
#include "tensorjoule/workloads/train.hpp"

namespace tj::workloads::chapters {
namespace {

std::vector<ReportStep> train_steps(const StepOptions& report) {
  constexpr std::int64_t kQuickEpochs = 5;
  TrainStudyOptions chosen = {
      .precisions = {Format::fp32, Format::tf32, Format::bf16, Format::fp16},
      .data = report.data,
      .protocol = report.protocol};
  if (report.protocol.name == Protocol::quick().name) chosen.epochs = kQuickEpochs;
  // Being offline is a reason to skip, and is found out once.
  const std::shared_future<std::string> why_no_data = std::async(
      std::launch::deferred,
      [named = !report.data.empty()] { return named ? std::string() : cached_mnist().why_not; });
  const auto training_in = [&](const std::vector<Format>& precisions) {
    return [chosen, precisions, why_no_data](const std::vector<Json>& finished,
                                             const Observer& observer) {
      if (!why_no_data.get().empty()) refuse("{}", why_no_data.get());
      TrainStudyOptions options = chosen;
      options.precisions = precisions;
      options.finished_rows = finished;
      study_train(options, observer);
    };
  };
  ReportStep step = {"training", training_in(chosen.precisions)};
  for (const Format precision : chosen.precisions) {
    step.pieces.push_back({fmt::format("{} training", name(precision)), training_in({precision})});
  }
  return {step};
}

MaybeFinding price_of_accuracy(const Results& results) {
  const Rows rows = first_run(rows_where(comparable_training(results), [](const Json& row) {
    return !percentage(value_at(row, key::test_accuracy)).empty();
  }));
  if (rows.size() < 2) return std::nullopt;
  const auto [cheap, dear] = std::ranges::minmax(rows, {}, gross_of);
  const auto accuracy = [](const Json& row) {
    return percentage(value_at(row, key::test_accuracy), 2);
  };
  std::string sentence = fmt::format(
      "For a neural network{0}, an epoch of training draws {1} in {2} and {3} in {4}, gross. Test "
      "accuracy ends at {5} "
      "in {2} and {6} in {4}.",
      on_other_card(cheap, results), in_joules(gross_of(cheap)),
      text_of(cheap, added::format_label), in_joules(gross_of(dear)),
      text_of(dear, added::format_label), accuracy(cheap), accuracy(dear));
  if (const Json best = least(rows, key::joules_to_target);
      value_at(best, key::target_accuracy) > 0) {
    sentence += fmt::format(
        " The cheapest way to {} is {}, at {}.", percentage(value_at(best, key::target_accuracy)),
        text_of(best, added::format_label), in_joules(value_at(best, key::joules_to_target)));
  }
  return Finding{times(gross_of(cheap) / gross_of(dear)),
                 fmt::format("{}'s energy, to train in {}", text_of(dear, added::format_label),
                             text_of(cheap, added::format_label)),
                 sentence,
                 {Evidence::measured}};
}

void compare_cards_on_training(Section& section, const Results& results) {
  add_cards_table(
      section, {"An epoch of training"}, comparable_training(results),
      text_column("Precision", added::format_label), key::precision, key::joules,
      {quantity_column("Time", key::seconds, "s"), quantity_column("Gross", key::joules, "J")},
      results);
}

/// `row` without its seed, its precision and the settings that follow from that.
Json way_of_training(Json row) {
  for (const Field& key :
       std::to_array<Field>({key::seed, key::precision, key::format, key::master_weights,
                             key::loss_scaling, key::initial_scale, key::growth_interval})) {
    erase(row, key);
  }
  return row;
}

}  // namespace

Rows comparable_training(const Results& results) {
  const Rows rows = rows_where(results.measured_of("train"), [](const Json& row) {
    return is_sound(row) && get(row, key::sparse) != true;  // which leaves out its dense epochs
  });
  if (rows.empty()) return {};
  const Json way = way_of_training(rows.front());
  std::set<std::pair<std::size_t, std::string>> seen;
  return rows_where(rows, [&](const Json& row) {
    return same_work(way, way_of_training(row)) &&
           seen.emplace(run_of(row), text_of(row, key::precision)).second;
  });
}

Chapter train_chapter() {
  return {.name = "train",
          .heading = "training",
          .place = 50,
          .covers = [](const Json& row) { return is_of(row, "train"); },
          .steps = train_steps,
          .section = training_section,
          .findings =
              [](const Results& results) {
                return std::vector<RankedFinding>{{price_of_accuracy(results), 60}};
              },
          .compare_cards = compare_cards_on_training};
}

}  // namespace tj::workloads::chapters
