#include "grid_programs.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <bit>
#include <cmath>
#include <csignal>
#include <memory>
#include <sstream>

#include "refuse.hpp"
#include "tensorjoule/core/sizes.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"
#include "tensorjoule/workloads/grid.hpp"

namespace tj::cli {
namespace {

/// Past a screenful, the distances up to each power of two share a line.
std::string distance_table(const Json& row) {
  const Json& rings = field(row, key::by_distance);
  constexpr TextKey kShare{"share"};
  const bool merged = rings.size() > 32;
  std::vector<Json> lines;
  for (std::size_t i = 0; i < rings.size();) {
    const auto first = field(rings[i], key::distance).get<std::uint64_t>();
    const std::uint64_t limit = merged ? std::bit_ceil(first) : first;
    std::uint64_t last = first;
    std::uint64_t cells = 0;
    std::uint64_t reads = 0;
    grid::Count steps = 0;
    for (; i < rings.size() && field(rings[i], key::distance) <= limit; ++i) {
      last = field(rings[i], key::distance);
      const std::uint64_t ring_reads = std::stoull(text_of(rings[i], key::reads));
      cells += std::stoull(text_of(rings[i], key::cells));
      reads += ring_reads;
      steps += grid::Count{last} * ring_reads;
    }
    lines.push_back(object(
        {key::label(last == first ? fmt::to_string(first) : fmt::format("{}-{}", first, last)),
         key::cells(cells), key::reads(reads), key::steps(grid::to_string(steps)),
         kShare(fmt::format("{:.1f}%", 100 * grid::joules(steps) / value_at(row, key::joules)))}));
  }
  using namespace render;
  return terminal_table(lines,
                        {count_column("distance", key::label), count_column("cells", key::cells),
                         count_column("reads", key::reads), count_column("steps", key::steps),
                         count_column("share", kShare)});
}

std::string proof_words(const Json& claim) {
  const double chance = 1.05 * value_at(claim, key::error_probability);  // so as to round up
  return "by " + field(claim, key::proof).get<std::string>() +
         (chance > 0 ? fmt::format("; a wrong program passes with a chance under {:.1e}", chance)
                     : "");
}

std::string grid_program_table(const Record& record) {
  using namespace render;
  const Json& row = record.rows.at(0);
  std::string text =
      "Modelled, at 1 fJ a grid step\n" +
      terminal_table(record.rows,
                     {text_column("set", key::instruction_set),
                      count_column("instructions", key::instructions),
                      count_column("steps before", key::original / key::steps),
                      count_column("steps", key::steps), count_column("reads", key::reads),
                      quantity_column("energy", key::joules, "J", 6),
                      count_column("cells", key::footprint_cells),
                      count_column("classical lower bound", key::lower_bound_steps)}) +
      "\n";
  if (has(row, key::original)) {
    text += fmt::format("Found by --seed {} --rounds {}. It equals the original, {}.\n",
                        text_of(row, key::seed), text_of(row, key::rounds),
                        proof_words(field(row, key::original)));
  } else {
    text += distance_table(row) + (has(row, key::verified) || has(row, key::outputs) ? "\n" : "");
  }
  if (has(row, key::proof)) {
    text += fmt::format("It computes the {} product for all inputs, {}.\n",
                        text_of(row, key::shape), proof_words(row));
  } else if (has(row, key::verified)) {
    text += fmt::format("It does not compute the {} product.\n", text_of(row, key::shape));
  }
  if (has(row, key::outputs))
    text += fmt::format("Outputs: {}\n", fmt::join(strings_of(row, key::outputs), ","));
  return text;
}

Option add_verify_option(Command command, std::string& shape) {
  return command.option("--verify", shape, "Check that it computes this product, for all inputs")
      .value_name("SHAPE");
}

std::atomic<bool> search_interrupted = false;

/// The first Ctrl-C ends the search and keeps its best program; a second ends the process.
bool interrupt_ends_search() {
  static const bool installed = [] {
    struct sigaction action {};
    sigaction(SIGINT, nullptr, &action);
    if (action.sa_handler == SIG_IGN) return false;  // a background job
    action.sa_handler = [](int /*signal*/) { search_interrupted = true; };
    return sigaction(SIGINT, &action, nullptr) == 0;
  }();
  return installed && search_interrupted;
}

}  // namespace

Option run_emitting_study(Command command,
                          std::function<Record(const std::string& emit, const Observer&)> study,
                          Renderer render) {
  auto emit = std::make_shared<std::string>();
  auto json = std::make_shared<Option>(nullptr);
  const Option option =
      command.option("--emit", *emit, "Write the program here; - is standard output").path();
  const auto checked = [=, study = std::move(study)](const Observer& observer) {
    if (*emit == "-" && json->given())
      refuse("--emit - and --json both want standard output; emit to a file");
    return study(*emit, observer);
  };
  *json = run_study(command, checked, [emit, render = std::move(render)](const Record& record) {
    return *emit == "-" ? std::string() : render(record);
  });
  return option;
}

void define_grid_score(Command command) {
  struct Arguments {
    std::string file, verify, values, values_file;
    std::string cells = "unbounded";
  };
  auto arguments = std::make_shared<Arguments>();
  command.option("FILE", arguments->file, "The program; - or nothing is standard input");
  const Option verify = add_verify_option(command, arguments->verify);
  const Option run =
      command.option("--run", arguments->values, "Run it on these integers").value_name("LIST");
  command.option("--run-from", arguments->values_file, "Run it on the integers in a file")
      .optional_path()
      .excludes(run);
  command.option("--cells", arguments->cells, "unbounded, or int8 for cells that wrap")
      .value_name("KIND")
      .show_default();
  command.example("tensorjoule grid score product.ir --verify 16");
  command.example("echo '1,2;mul 3,1,2;3' | tensorjoule grid score --run 6,7");
  const auto study = [=](const Observer& observer) {
    GridScoreOptions options{.file = arguments->file.empty() ? "-" : arguments->file,
                             .score = {.width = grid::parse_cell_width(arguments->cells)},
                             .inputs_file = arguments->values_file};
    if (verify.given()) options.score.verify = parse_shape(arguments->verify);
    if (run.given()) {
      std::istringstream values(arguments->values);
      options.score.inputs = grid::read_values(values, "--run");
    }
    return study_grid_score(options, observer);
  };
  run_study(command, study, grid_program_table);
}

void define_grid_optimize(Command command) {
  struct Arguments {
    std::string file, verify, rounds;
    grid::OptimizeOptions search;
  };
  auto arguments = std::make_shared<Arguments>();
  command.option("FILE", arguments->file, "The program; - is standard input").required();
  const Option seconds =
      command.option("--seconds", arguments->search.seconds, "Time limit of the search")
          .value_name("S")
          .show_default();
  const Option rounds = command
                            .option("--rounds", arguments->rounds,
                                    "Stop after so many; alone, it lifts the time limit")
                            .value_name("N");
  command.option("--seed", arguments->search.seed, "Of the search").value_name("N").show_default();
  const Option verify = add_verify_option(command, arguments->verify);
  command.example("tensorjoule grid optimize product.ir --emit better.ir --seconds 60");
  const auto study = [=](const std::string& emit, const Observer& observer) {
    GridOptimizeOptions options{.file = arguments->file, .emit = emit, .search = arguments->search};
    options.search.stop = interrupt_ends_search;
    if (rounds.given()) options.search.rounds = parse_count(arguments->rounds, "--rounds");
    if (rounds.given() && !seconds.given()) options.search.seconds = HUGE_VAL;
    if (verify.given()) options.verify = parse_shape(arguments->verify);
    return study_grid_optimize(options, observer);
  };
  run_emitting_study(command, study, grid_program_table).required();
}

}  // namespace tj::cli
