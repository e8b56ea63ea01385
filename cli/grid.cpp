#include "tensorjoule/workloads/grid.hpp"

#include <memory>

#include "grid_programs.hpp"
#include "tensorjoule/core/text.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/render/table.hpp"

namespace tj::cli {
namespace {

using render::count_column;
using render::number_column;
using render::quantity_column;
using render::ratio_column;
using render::terminal_table;
using render::text_column;

std::string grid_plan_table(const Record& record) {
  const auto table = [&](std::vector<render::Column> columns) {
    columns.insert(columns.begin(),
                   {text_column("shape", key::shape), count_column("batch", key::batch),
                    text_column("schedule", key::schedule)});
    return terminal_table(record.rows, columns);
  };
  return "Modelled, at 1 fJ a grid step\n" +
         table({count_column("steps", key::steps), count_column("reads", key::reads),
                quantity_column("energy", key::joules, "J", 6),
                ratio_column("vs full batch", key::versus_full_batch),
                number_column("steps/read", key::steps_per_read, 4)}) +
         "\nLower bound for classical programs\n" +
         table({count_column("steps", key::lower_bound_steps),
                quantity_column("energy", key::lower_bound_joules, "J", 6),
                ratio_column("schedule over it", key::versus_lower_bound)}) +
         "\nSensitivities\n" +
         table({quantity_column("with small RAM", key::small_ram_joules, "J", 6),
                quantity_column("MAC-only", key::mac_only_joules, "J", 6),
                quantity_column("Dally's 160 fJ/MAC", key::dally_mac_joules, "J", 6),
                ratio_column("vs Dally", key::versus_dally)}) +
         "\nLayout\n" +
         table({count_column("cells", key::footprint_cells),
                count_column("rows at a time", key::rows_at_a_time),
                text_column("tiles", key::tiles)});
}

void add_schedule_option(Command command, std::vector<std::string>& schedules) {
  command
      .option("--schedule", schedules, "sa-cache (the study's, and the default), nested or naive")
      .comma_list()
      .value_name("LIST");
}

void define_grid_gemm(Command command) {
  struct Arguments {
    std::vector<std::string> shapes;
    GridGemmOptions options;
  };
  auto arguments = std::make_shared<Arguments>();
  command.option("SHAPE", arguments->shapes, "N or MxNxK").required();
  add_schedule_option(command, arguments->options.schedules);
  command
      .option("--tiles", arguments->options.tiles, "In place of a search: 8x4, or 'k2 i4 j16 k16'")
      .value_name("TILES");
  command.example("tensorjoule grid gemm 8192 --schedule sa-cache,nested");
  command.example("tensorjoule grid gemm 16 --schedule nested --emit product.ir");
  const auto study = [arguments](const std::string& emit, const Observer& observer) {
    GridGemmOptions options = arguments->options;
    options.emit = emit;
    for (const std::string& shape : arguments->shapes) options.shapes.push_back(parse_shape(shape));
    return study_grid_gemm(options, observer);
  };
  run_emitting_study(command, study, grid_plan_table);
}

void define_grid_mlp(Command command) {
  struct Arguments {
    GridMlpOptions options;
    std::string layers = layers_to_string(options.layers);
    std::string examples = std::to_string(options.examples);
    std::vector<std::string> batches;
  };
  auto arguments = std::make_shared<Arguments>();
  command.option("--layers", arguments->layers, "Widths, the input's first")
      .value_name("LIST")
      .show_default();
  command.option("--examples", arguments->examples, "Rows of input").value_name("N").show_default();
  command.option("--batch", arguments->batches, "Rows at a time (default: all, 64, 16, 4, 1)")
      .comma_list()
      .value_name("LIST");
  add_schedule_option(command, arguments->options.schedules);
  command.example("tensorjoule grid mlp --layers 784-500-10 --batch 256,16");
  const auto study = [arguments](const std::string& emit, const Observer& observer) {
    GridMlpOptions options = arguments->options;
    options.emit = emit;
    options.layers = parse_layers(arguments->layers);
    options.examples = parse_size(arguments->examples, "--examples");
    for (const std::string& batch : arguments->batches) {
      options.batches.push_back(means_all(batch) ? options.examples : parse_size(batch, "--batch"));
    }
    return study_grid_mlp(options, observer);
  };
  run_emitting_study(command, study, grid_plan_table);
}

void define_grid(Command command) {
  define_grid_gemm(command.subcommand("gemm", "Price a matrix product"));
  define_grid_mlp(command.subcommand("mlp", "Price a network's forward pass"));
  define_grid_score(command.subcommand("score", "Price, verify or run a program"));
  define_grid_optimize(command.subcommand("optimize", "Find a cheaper equivalent of a program"));
  command.example("tensorjoule grid gemm 8192 --schedule nested");
}

const Registration kGrid("grid", "Model the energy of data movement", define_grid);

}  // namespace
}  // namespace tj::cli
