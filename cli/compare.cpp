#include "tensorjoule/programs/compare.hpp"

#include <fmt/core.h>

#include <memory>

#include "output.hpp"
#include "protocol_options.hpp"
#include "tensorjoule/record/keys.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"
#include "values.hpp"

namespace tj::cli {
namespace {

struct CompareArguments {
  CompareOptions given;
  ProtocolOptions protocol;
  std::vector<std::string> scans;  // name, first, last
  std::vector<std::string> lists;  // name, values
  std::string step = "1";
  std::string margin = "1%";
  std::string precision;
  bool no_context = false;

  [[nodiscard]] CompareOptions options() const {
    CompareOptions chosen = given;
    chosen.margin = parse_percent(margin, "--margin");
    chosen.protocol = protocol.protocol(Protocol::decisive(chosen.margin));
    if (chosen.protocol.name == "custom") chosen.protocol.decide_within.reset();
    if (!precision.empty()) chosen.protocol.precision = parse_percent(precision, "--precision");
    chosen.hold_context = !no_context;
    for (std::size_t i = 0; i + 2 < scans.size(); i += 3) {
      chosen.parameters.push_back(scan_parameter(scans[i], scans[i + 1], scans[i + 2], step));
    }
    for (std::size_t i = 0; i + 1 < lists.size(); i += 2) {
      chosen.parameters.push_back(list_parameter(lists[i], lists[i + 1]));
    }
    return chosen;
  }
};

std::string command_name(const Json& row) {
  return render::printable(text_of(row, has(row, key::label) ? key::label : key::command));
}

std::string verdict_line(const Json& row, const key::Cost& cost) {
  const std::string verdict = text_of(row, key::versus / cost.verdict);
  const auto interval = range_of(row, key::versus / cost.ratio_interval);
  if (!interval) return "";
  const double margin = 100 * number_of(row, key::versus / key::margin).value_or(0);
  const double ratio = number_of(row, key::versus / cost.ratio).value_or(0);
  const auto spelled = [ratio](double value) {
    return ratio > 0 && ratio < 0.1 ? render::significant(value) : fmt::format("{:.3f}", value);
  };
  return fmt::format("  {:<11} {}× (95%: {} to {})  {}\n", cost.noun, spelled(ratio),
                     spelled(interval->low), spelled(interval->high),
                     verdict == "same" ? fmt::format("same within {:g}%", margin) : verdict);
}

std::string compare_table(const Record& record) {
  using namespace render;
  std::string text =
      terminal_table(record.rows, {{"Command", command_name, Align::left},
                                   quantity_column("Time", key::seconds, "s"),
                                   quantity_column("Gross, measured", key::joules, "J"),
                                   quantity_column("Net of idle", key::net_joules, "J"),
                                   power_column("Power")});
  for (const Json& row : record.rows) {
    if (!has(row, key::versus)) continue;
    text += fmt::format("\n{} against {}\n", command_name(row), command_name(record.rows.front()));
    for (const key::Cost& cost : key::kCosts) text += verdict_line(row, cost);
  }
  return text;
}

void define_compare(Command command) {
  auto arguments = std::make_shared<CompareArguments>();
  CompareOptions& given = arguments->given;
  command.option("COMMAND", given.commands, "Each in quotes; the first is the baseline").required();
  command.option("-n,--command-name", given.labels, "A name for the next command")
      .arity(1)
      .value_name("NAME");
  command.option("-P,--parameter-scan", arguments->scans, "Put numbers in the place of {NAME}")
      .arity(3)
      .value_name("NAME FIRST LAST");
  command.option("-D,--parameter-step-size", arguments->step, "Step of a scan")
      .value_name("STEP")
      .show_default();
  command.option("-L,--parameter-list", arguments->lists, "Put these in the place of {NAME}")
      .arity(2)
      .value_name("NAME A,B,…");
  command.option("--margin", arguments->margin, "Costs this close are the same")
      .value_name("PERCENT")
      .show_default();
  command.option("--precision", arguments->precision, "Add trials until the costs are this sure")
      .value_name("PERCENT");
  command.option("-w,--warmup", given.warmup_runs, "Unmeasured runs of each").show_default();
  command.flag("--show-output", given.show_output, "Show the commands' output on standard error");
  command.flag("--no-context", arguments->no_context,
               "Hold no CUDA context, which takes GPU memory");
  arguments->protocol.add_to(command);
  command.example("tensorjoule compare 'python old.py' 'python new.py'");
  command.example("tensorjoule compare -L batch 16,64,256 './infer --batch {batch}'");
  run_study(
      command,
      [arguments](const Observer& observer) {
        return study_compare(arguments->options(), observer);
      },
      compare_table);
}

const Registration kCompare("compare", "Say which of several programs is cheaper", define_compare);

}  // namespace
}  // namespace tj::cli
