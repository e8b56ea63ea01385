#include "tensorjoule/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <set>

#include "console.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "refuse.hpp"
#include "tensorjoule/record/keys.hpp"
#include "tensorjoule/report/study.hpp"

namespace tj::cli {
namespace {

constexpr std::size_t kSummaryLines = 60;

struct ReportArguments {
  std::string folder = ReportOptions().folder;
  std::vector<std::string> sections;
  std::vector<std::string> from;
  std::string data;
  bool quick = false;
  bool thorough = false;
  bool resume = false;
  bool tables = false;
  bool json = false;

  [[nodiscard]] ReportOptions options() const {
    ReportOptions chosen = {.folder = folder,
                            .sections = sections,
                            .data = data,
                            .resume = resume,
                            .from = {from.begin(), from.end()}};
    if (quick) chosen.protocol = Protocol::quick();
    if (thorough) chosen.protocol = Protocol::thorough();
    return chosen;
  }
};

Record interruptible_report(const ReportOptions& options) {
  const InterruptWatch watch([&] {
    complain(std::filesystem::exists(options.folder / "report.partial.json")
                 ? fmt::format("interrupted; --resume continues from the rows saved in '{}'",
                               options.folder.string())
                 : "interrupted");
  });
  return study_report(options, {.on_progress = show_progress, .on_warning = warn_once});
}

void render_saved_report(const Record& record, const std::filesystem::path& folder) {
  try {
    write_renderings(record, folder);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}; the rows are safe in '{}', which --from renders",
                                          error.what(), (folder / "report.json").string()));
  }
}

/// Names the steps that failed, and gives the gravest status among them and the rows.
int report_status(const Record& record) {
  int status = exit_status(record);
  const Json& failures = field(record.environment, key::failed);
  std::set<std::string> reasons;  // a lost GPU fails every later step alike
  for (const Json& failure : failures) {
    if (const std::string reason = text_of(failure, key::reason); reasons.insert(reason).second) {
      complain(fmt::format("{} failed: {}", text_of(failure, key::step_name), reason));
    }
    const bool wrong =
        get(failure, key::failed_status) == static_cast<int>(ErrorKind::check_failed);
    if (wrong || status == 0) {
      status = static_cast<int>(wrong ? ErrorKind::check_failed : ErrorKind::cannot_measure);
    }
  }
  if (!failures.empty())
    complain(
        "the report has the rows that were finished, and lists each failure; --resume measures the "
        "rest");
  return status;
}

std::string summary_of(const Record& record, const ReportArguments& arguments) {
  const std::string wrote =
      fmt::format("\nWrote {}, with report.json, report.csv and report.md beside it.\n",
                  (std::filesystem::path(arguments.folder) / "report.html").string());
  if (arguments.tables) return to_summary(record) + wrote;
  const std::string ending = wrote + "The page has every table; --tables prints the main ones.\n";
  const auto taken = static_cast<std::size_t>(std::ranges::count(ending, '\n'));
  return to_brief(record, kSummaryLines - std::min(taken, kSummaryLines)) + ending;
}

int run_report(const ReportArguments& arguments) {
  if (arguments.folder == "-") {
    refuse("--out names a folder for several files; --json prints the record");
  }
  if (std::ranges::count(arguments.from, "-") > 1) {
    refuse("standard input holds one record; name files for the others");
  }
  const ReportOptions options = arguments.options();
  const Record record = interruptible_report(options);
  render_saved_report(record, options.folder);
  print(arguments.json ? to_json_text(record) : summary_of(record, arguments));
  if (has(record.environment, key::runs)) return 0;  // recorded doubts are not this run's
  print_warnings(record);
  return report_status(record);
}

void define_report(Command command) {
  auto arguments = std::make_shared<ReportArguments>();
  command.option("--out", arguments->folder, "Folder for the page and its record")
      .path("DIR")
      .show_default();
  command.option("--only", arguments->sections, "Any of " + report_section_names())
      .value_name("SECTION");
  const Option quick = command.flag("--quick", arguments->quick, "Short trials: rough, but soon");
  const Option thorough =
      command.flag("--thorough", arguments->thorough, "Five trials of five seconds")
          .excludes(quick);
  const Option resume =
      command.flag("--resume", arguments->resume, "Keep the rows of an earlier run in the folder");
  const Option data =
      command.option("--data", arguments->data, "MNIST's folder (default: a cached download)")
          .optional_path("DIR");
  command
      .option("--from", arguments->from,
              "Show these records, and measure nothing; - is standard input")
      .value_name("RECORD")
      .excludes(quick)
      .excludes(thorough)
      .excludes(resume)
      .excludes(data);
  const Option tables =
      command.flag("--tables", arguments->tables, "Print the main tables and every finding");
  command.flag("--json", arguments->json, "Print the record instead of the summary")
      .excludes(tables);
  command.example("tensorjoule report --quick --only gemm");
  command.example("tensorjoule report --from h100.json h200.json --out both");
  command.on_run([arguments] { return run_report(*arguments); });
}

const Registration kReport("report", "Run the energy study and write it up", define_report);

}  // namespace
}  // namespace tj::cli
