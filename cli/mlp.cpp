#include "tensorjoule/workloads/mlp.hpp"

#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "output.hpp"
#include "protocol_options.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"

namespace tj::cli {
namespace {

/// The options as they were typed.
struct MlpArguments {
  MlpStudyOptions options;
  ProtocolOptions protocol;
  std::string layers = layers_to_string(options.layers);
  std::string model;
  std::string format;
  std::string data;
  std::string labels;
  std::string examples;
  std::vector<std::string> batches = {"all", "16"};
  std::vector<std::string> impls = {"own", "eager", "graph"};
  std::string kernel{name(options.kernel)};
};

MlpStudyOptions parsed_mlp_options(const MlpArguments& arguments) {
  MlpStudyOptions options = arguments.options;
  options.layers = parse_layers(arguments.layers);
  options.model = arguments.model;
  options.data = arguments.data;
  options.labels = arguments.labels;
  if (!arguments.format.empty()) options.format = parse_format(arguments.format);
  if (!arguments.examples.empty()) options.examples = parse_size(arguments.examples, "--examples");
  options.kernel = parse_mlp_kernel(arguments.kernel);
  options.protocol = arguments.protocol.protocol();

  std::vector<MlpImpl> impls;
  impls.reserve(arguments.impls.size());
  for (const std::string& impl : arguments.impls) impls.push_back(parse_mlp_impl(impl));
  options.batches.clear();
  for (const std::string& batch : arguments.batches) {
    options.batches.push_back({means_all(batch) ? 0 : parse_size(batch, "--batch"), impls});
  }
  return options;
}

/// A pass's `key`, shared out among its batches or its examples.
render::Column mlp_share_column(const char* heading, const Field& key, const char* unit,
                                bool per_batch) {
  return {heading, [=](const Json& row) {
            const auto total = number_of(row, key);
            const double rows = per_batch ? number_of(row, key::batch).value_or(1) : 1;
            const double shares = std::ceil(number_of(row, key::examples).value_or(1) / rows);
            return total ? render::quantity(*total / shares, unit) : "";
          }};
}

std::string mlp_table(const Record& record) {
  using namespace render;
  if (record.rows.empty()) return "";
  const Json& first = record.rows.front();
  const auto table = [&](std::vector<Column> columns) {
    columns.insert(columns.begin(),
                   {count_column("batch", key::batch), text_column("impl", key::impl)});
    return terminal_table(record.rows, columns);
  };
  const std::string title =
      fmt::format("Measured: a pass of {} in {} over {} examples ({}), {} logical MACs",
                  text_of(first, key::layers), text_of(first, key::format),
                  grouped(text_of(first, key::examples)), text_of(first, key::data),
                  grouped(text_of(first, key::logical_macs)));
  return printable(title) + "\n" +
         table({quantity_column("time", key::seconds, "s"),
                quantity_column("energy", key::joules, "J"),
                quantity_column("net of idle", key::net_joules, "J"), power_column("power"),
                text_column("versus", key::versus / key::impl),
                ratio_column("time ratio", key::versus / key::seconds_ratio),
                ratio_column("energy ratio", key::versus / key::joules_ratio)}) +
         "\n" +
         table({mlp_share_column("per batch", key::seconds, "s", true),
                mlp_share_column("per example", key::joules, "J", false),
                percentage_column("accuracy", key::accuracy, 2),
                count_column("launches", key::launches),
                count_column("physical MACs", key::physical_macs),
                quantity_column("memory", key::device_bytes, "B"),
                text_column("kernel", key::kernel)});
}

void define_mlp(Command command) {
  auto arguments = std::make_shared<MlpArguments>();
  MlpStudyOptions& options = arguments->options;
  const Option layers =
      command.option("--layers", arguments->layers, "Widths of a seeded network, the input's first")
          .value_name("LIST")
          .show_default();
  command.option("--model", arguments->model, "Safetensors of an nn.Sequential of Linear layers")
      .path()
      .excludes(layers);
  command.option("--layer-order", options.layer_order, "Its layers' names, first to last")
      .comma_list();
  command
      .option("--format", arguments->format, "int8, fp16 or bf16 (default: int8, or the model's)")
      .value_name("NAME");
  command.flag("--scaled", options.scaled, "Give a seeded int8 network per-channel scales");
  command.option("--seed", options.seed, "For the network and for synthetic images").show_default();
  command.option("--data", arguments->data, "IDX, NPY, NPZ or their folder (default: MNIST)")
      .path("PATH");
  command.option("--labels", arguments->labels, "Its labels, or none (default: found beside it)")
      .path("PATH");
  command.option("--examples", arguments->examples, "Take only the first N").value_name("N");
  command.option("--mean", options.mean, "Subtract this from a float network's inputs");
  command.option("--std", options.deviation, "Then divide them by this");
  command.option("--batch", arguments->batches, "Examples at a time (default: all,16)")
      .comma_list()
      .value_name("LIST");
  command
      .option("--impl", arguments->impls,
              "Any of own, eager and graph (the default), and dense, which skips no zeros")
      .comma_list()
      .value_name("LIST");
  command.option("--kernel", arguments->kernel, "For own: auto, layered, persistent or chained")
      .value_name("NAME");
  arguments->protocol.add_to(command);
  command.example("tensorjoule mlp --batch all,64,16 --impl own,graph");
  command.example("tensorjoule mlp --model pruned.safetensors --batch all --impl own,dense");
  command.example(
      "tensorjoule mlp --model net.safetensors --data mnist --mean 0.1307 --std 0.3081");

  const auto study = [arguments](const Observer& observer) {
    return study_mlp(parsed_mlp_options(*arguments), observer);
  };
  run_study(command, study, mlp_table);
}

const Registration kMlp("mlp", "Measure a network's forward pass", define_mlp);

}  // namespace
}  // namespace tj::cli
