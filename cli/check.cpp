#include "tensorjoule/programs/check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "command.hpp"
#include "console.hpp"
#include "refuse.hpp"
#include "tensorjoule/core/files.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/render/document.hpp"
#include "tensorjoule/render/table.hpp"
#include "values.hpp"

namespace tj::cli {
namespace {

struct CheckArguments {
  std::string baseline;
  std::string current;
  std::string max_energy = "3%";
  std::string max_time = "3%";
  std::string max_accuracy_drop = "1%";
  std::string max_error_rise = "300%";
  std::string markdown;
  bool json = false;
};

std::vector<render::Column> check_columns() {
  using namespace render;
  const auto notes = [](const Json& row) {
    return fmt::format("{}", fmt::join(get(row, key::notes), "; "));
  };
  return {text_column("Measured work", key::label),
          text_column("Outcome", key::outcome),
          quantity_column("Time", key::seconds, "s"),
          ratio_column("× baseline", key::seconds_ratio),
          quantity_column("Energy", key::joules, "J"),
          ratio_column("× baseline", key::joules_ratio),
          power_column("Power"),
          {"Notes", notes, Align::left}};
}

void check_destination(const CheckArguments& arguments) {
  if (arguments.baseline == "-" && arguments.current == "-") {
    refuse("standard input holds one record; name a file for the other");
  }
  if (arguments.markdown.empty()) return;
  if (arguments.markdown == "-" && arguments.json) {
    refuse("--markdown - and --json both want standard output; write the summary to a file");
  }
  for (const std::string& record : {arguments.baseline, arguments.current}) {
    std::error_code absent;
    if (std::filesystem::is_regular_file(record, absent) &&
        std::filesystem::equivalent(record, arguments.markdown, absent)) {
      refuse("--markdown would replace the record '{}'; name another file", record);
    }
  }
  require_writable(arguments.markdown);
}

int run_check(const CheckArguments& arguments) {
  const CheckLimits limits{
      .energy = parse_percent(arguments.max_energy, "--max-energy"),
      .time = parse_percent(arguments.max_time, "--max-time"),
      .accuracy = parse_percent(arguments.max_accuracy_drop, "--max-accuracy-drop"),
      .error = parse_percent(arguments.max_error_rise, "--max-error-rise")};
  check_destination(arguments);
  const Record baseline = read_valid_record(arguments.baseline);
  const CheckResult result = study_check(baseline, read_valid_record(arguments.current), limits);

  const std::string verdict = fmt::format("tensorjoule check: {}", name(result.outcome));
  const std::string rule = fmt::format("Time may rise by {:g}% and gross energy by {:g}%.",
                                       100 * limits.time, 100 * limits.energy);
  const auto columns = render::fill_columns(result.record.rows, check_columns());
  if (!arguments.markdown.empty()) {
    write_file_atomically(
        arguments.markdown,
        render::markdown_text({.title = verdict,
                               .sections = {{.title = "Against the baseline",
                                             .introduction = rule,
                                             .tables = {{.groups = {{.columns = columns}}}}}}}));
  }
  if (arguments.json) {
    print(to_json_text(result.record));
  } else if (arguments.markdown != "-") {
    print(fmt::format("{}\n{}. {}\n", render::aligned(columns), verdict, rule));
  }
  if (result.outcome == CheckOutcome::pass) return 0;
  return static_cast<int>(result.outcome == CheckOutcome::regression ? ErrorKind::check_failed
                                                                     : ErrorKind::cannot_measure);
}

void define_check(Command command) {
  auto arguments = std::make_shared<CheckArguments>();
  command.option("BASELINE", arguments->baseline, "The record to hold to").required();
  command.option("NEW", arguments->current, "The record to judge; - is standard input").required();
  const auto limit = [&](const char* flag, std::string& value, const char* help) {
    command.option(flag, value, help).value_name("PERCENT").show_default();
  };
  limit("--max-energy", arguments->max_energy, "The rise allowed in gross energy");
  limit("--max-time", arguments->max_time, "The rise allowed in time");
  limit("--max-accuracy-drop", arguments->max_accuracy_drop,
        "The fall allowed in a network's accuracy, in points");
  limit("--max-error-rise", arguments->max_error_rise,
        "The rise allowed in a product's relative error");
  command
      .option("--markdown", arguments->markdown,
              "Write a summary; - prints it instead of the table")
      .optional_path();
  command.flag("--json", arguments->json, "Print the record instead of a table");
  command.example("tensorjoule check main.json branch.json --max-energy 2% --markdown summary.md");
  command.on_run([arguments] { return run_check(*arguments); });
}

const Registration kCheck("check",
                          "Hold a record to a baseline: exit 0 pass, 1 regression, 3 cannot tell",
                          define_check);

}  // namespace
}  // namespace tj::cli
