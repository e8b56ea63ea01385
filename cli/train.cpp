#include "tensorjoule/workloads/train.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "output.hpp"
#include "protocol_options.hpp"
#include "refuse.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"
#include "values.hpp"

namespace tj::cli {
namespace {

/// The options as they were typed.
struct TrainArguments {
  TrainStudyOptions options;
  ProtocolOptions protocol;
  std::vector<std::string> precisions = {"fp16"};
  std::vector<std::string> seeds = {"1"};
  std::string layers = layers_to_string(options.layers);
  std::string optimiser{name(options.training.optimiser)};
  std::string target = "98%";
  double rate = 0;
  std::string model;
  std::string data;
  std::string labels;
  std::string test_data;
  std::string test_labels;
  std::string save;
  std::string save_int8;
  bool no_loss_scaling = false;
  bool no_master_weights = false;
  bool no_int8 = false;
  bool no_meter = false;
};

std::uint64_t parse_train_seed(std::string_view typed) {
  const std::string_view text = trimmed(typed);
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error == std::errc() && end == text.data() + text.size()) return seed;
  refuse("--seed takes whole numbers of 0 or more, not {:?}", typed);
}

TrainStudyOptions parsed_train_options(const TrainArguments& arguments, bool rate_given) {
  TrainStudyOptions options = arguments.options;
  options.precisions.clear();
  for (const std::string& precision : arguments.precisions) {
    options.precisions.push_back(parse_precision(precision));
  }
  options.seeds.clear();
  for (const std::string& seed : arguments.seeds) options.seeds.push_back(parse_train_seed(seed));
  options.layers = parse_layers(arguments.layers);
  options.target_accuracy = parse_percent(arguments.target, "--target");
  options.training.optimiser = parse_optimiser(arguments.optimiser);
  if (rate_given) options.training.rate = arguments.rate;
  options.training.loss_scaling = !arguments.no_loss_scaling;
  options.training.master_weights = !arguments.no_master_weights;
  options.model = arguments.model;
  options.data = arguments.data;
  options.labels = arguments.labels;
  options.test_data = arguments.test_data;
  options.test_labels = arguments.test_labels;
  options.save = arguments.save;
  options.save_int8 = arguments.save_int8;
  options.int8 = !arguments.no_int8;
  options.protocol = arguments.protocol.protocol();
  if (arguments.no_meter) options.protocol.reset();
  return options;
}

render::Column loss_scale_column() {
  return {"loss scale", [](const Json& row) {
            const auto scale = number_of(row, key::loss_scale);
            return scale ? render::significant(*scale, 1) : "";
          }};
}

std::string epochs_table(const Json& row) {
  using namespace render;
  const auto history = field(row, key::history).get<std::vector<Json>>();
  if (history.empty()) return "";
  return terminal_table(history,
                        {count_column("epoch", key::epoch), number_column("loss", key::loss),
                         number_column("test loss", key::test_loss),
                         percentage_column("accuracy", key::test_accuracy, 2),
                         count_column("skipped", key::skipped_steps), loss_scale_column(),
                         percentage_column("underflow", key::gradient_underflow, 2),
                         quantity_column("time", key::seconds, "s")}) +
         "\n";
}

/// A row for each precision that was trained from several seeds, with their mean accuracies.
std::vector<Json> means_over_seeds(const std::vector<Json>& rows) {
  std::vector<Json> means;
  for (const Json& first : rows) {
    if (field(first, key::seed) != field(rows.front(), key::seed)) continue;
    Json mean = object({key::precision(text_of(first, key::precision))});
    slot(mean, key::seed) = "mean";
    for (const NumberKey& key :
         {key::test_accuracy, key::int8_test_accuracy, key::dense_test_accuracy,
          key::dense_int8_test_accuracy, key::pruned_test_accuracy}) {
      double sum = 0;
      int count = 0;
      for (const Json& row : rows) {
        if (field(row, key::precision) != field(first, key::precision) || !has(row, key)) continue;
        sum += value_at(row, key);
        ++count;
      }
      if (count > 1) set(mean, key, sum / count);
    }
    if (has(mean, key::test_accuracy)) means.push_back(std::move(mean));
  }
  return means;
}

std::string train_tables(const Record& record) {
  using namespace render;
  if (record.rows.empty()) return "";
  const Json& first = record.rows.front();
  const auto table = [&](const std::vector<Json>& rows, std::vector<Column> columns) {
    columns.insert(columns.begin(),
                   {text_column("precision", key::precision), text_column("seed", key::seed)});
    return terminal_table(rows, columns);
  };
  std::vector<Json> outcomes = record.rows;
  for (Json& mean : means_over_seeds(record.rows)) outcomes.push_back(std::move(mean));
  std::string text =
      printable(fmt::format("Measured: {} {} on {} examples ({}), {} at a time, with {}",
                            has(first, key::sparse) ? "fine-tuning 2:4" : "training",
                            text_of(first, key::layers), grouped(text_of(first, key::examples)),
                            text_of(first, key::data), text_of(first, key::batch),
                            text_of(first, key::optimiser))) +
      "\n" + (record.rows.size() == 1 ? epochs_table(first) : "") +
      table(outcomes, {count_column("epochs", key::epochs), number_column("loss", key::loss),
                       percentage_column("accuracy", key::test_accuracy, 2),
                       percentage_column("in int8", key::int8_test_accuracy, 2),
                       count_column("skipped", key::skipped_steps), loss_scale_column(),
                       percentage_column("underflow", key::gradient_underflow, 2),
                       text_column("stopped", key::stopped)});
  if (has(first, key::pruned_test_accuracy)) {
    text += "\nWhat pruning costs in accuracy\n" +
            table(outcomes, {percentage_column("dense", key::dense_test_accuracy, 2),
                             percentage_column("pruned", key::pruned_test_accuracy, 2),
                             percentage_column("fine-tuned", key::test_accuracy, 2),
                             percentage_column("dense int8", key::dense_int8_test_accuracy, 2),
                             percentage_column("sparse int8", key::int8_test_accuracy, 2)});
  }

  std::vector<Json> costs = record.rows;
  std::erase_if(costs, [](const Json& row) { return !has(row, key::seconds); });
  if (costs.empty()) return text;
  const Column to_target{
      fmt::format("epochs to {:g}%", 100 * value_at(first, key::target_accuracy)),
      [](const Json& row) {
        return has(row, key::epochs_to_target) ? text_of(row, key::epochs_to_target)
                                               : "not reached";
      }};
  return text + "\n" +
         table(costs, {quantity_column("an epoch", key::seconds, "s"),
                       quantity_column("energy", key::joules, "J"),
                       quantity_column("net of idle", key::net_joules, "J"), power_column("power"),
                       to_target, quantity_column("time", key::seconds_to_target, "s"),
                       quantity_column("energy", key::joules_to_target, "J")});
}

void define_train(Command command) {
  auto arguments = std::make_shared<TrainArguments>();
  TrainStudyOptions& options = arguments->options;
  TrainingOptions& training = options.training;
  const auto path = [&](const char* name, std::string& value, const char* help) {
    return command.option(name, value, help).path("PATH");
  };

  command
      .option("--precision", arguments->precisions,
              "Any of fp32, tf32, bf16, fp16 and fp8 (default: fp16)")
      .comma_list();
  command.option("--epochs", options.epochs, "Passes over the examples").show_default();
  command.option("--seed", arguments->seeds, "For the weights and the examples' order (default: 1)")
      .comma_list();
  const Option layers = command.option("--layers", arguments->layers, "Widths, the input's first")
                            .value_name("LIST")
                            .show_default();
  path("--model", arguments->model, "Start from these weights instead").excludes(layers);
  command.option("--layer-order", options.layer_order, "Its layers' names, first to last")
      .comma_list();
  path("--data", arguments->data, "IDX, NPY, NPZ or their folder (default: MNIST)");
  path("--labels", arguments->labels, "Its labels (default: found beside it)");
  path("--test-data", arguments->test_data, "Images to test on (default: found beside --data)");
  path("--test-labels", arguments->test_labels, "Their labels (default: found beside them)");
  command.option("--mean", training.mean, "Subtract this from the inputs");
  command.option("--std", training.deviation, "Then divide them by this");
  command.option("--batch", training.batch, "Examples in a step").show_default();
  command.option("--optimiser,--optimizer", arguments->optimiser, "sgd or adam")
      .value_name("NAME")
      .show_default();
  const Option rate = command.option("--rate,--lr", arguments->rate,
                                     "Learning rate (default: 0.05, or 0.001 for adam)");
  command.option("--decay", training.rate_decay, "Multiplies the rate after each epoch")
      .show_default();
  command.option("--momentum", training.momentum, "For adam, its first beta").show_default();
  command.option("--loss-scale", training.initial_scale, "The scale that fp16 starts at")
      .show_default();
  command.option("--growth-interval", training.growth_interval, "Clean steps that double the scale")
      .show_default();
  command.flag("--no-loss-scaling", arguments->no_loss_scaling, "Leave fp16 gradients unscaled");
  command.flag("--no-master-weights", arguments->no_master_weights,
               "Round the weights to fp16 or bf16 after every step");
  command.flag("--sparse", training.sparse,
               "Prune the trained network, or --model, to 2:4, and fine-tune it for --epochs");
  command.option("--target", arguments->target, "The test accuracy whose cost is reported")
      .value_name("PERCENT")
      .show_default();
  path("--save", arguments->save, "Write the weights here, and a checkpoint beside them");
  command.option("--save-every", options.save_every, "Epochs between saves").show_default();
  command.flag("--resume", options.resume, "Carry on from --save's checkpoint, if there is one");
  path("--save-int8", arguments->save_int8, "Write the quantised network here, for mlp --model");
  command.flag("--no-int8", arguments->no_int8, "Do not quantise the trained network");
  command.flag("--no-meter", arguments->no_meter, "Do not measure energy");
  arguments->protocol.add_to(command);
  command.example("tensorjoule train --precision fp32,tf32,bf16,fp16 --seed 1,2,3");
  command.example("tensorjoule train --data digits/ --layers 64-128-10 --optimiser adam");
  command.example("tensorjoule train --sparse --save-int8 pruned.safetensors");
  command.example("tensorjoule train --save net.safetensors --resume --save-int8 int8.safetensors");

  const auto study = [arguments, rate](const Observer& observer) {
    return study_train(parsed_train_options(*arguments, rate.given()), observer);
  };
  run_study(command, study, train_tables);
}

const Registration kTrain("train", "Train a network, and measure what its accuracy costs",
                          define_train);

}  // namespace
}  // namespace tj::cli
