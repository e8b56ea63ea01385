#include "tensorjoule/report.hpp"

#include <fmt/core.h>

#include <atomic>
#include <memory>

#include "console.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "tensorjoule/study/report.hpp"

namespace tj::cli {
namespace {

struct ReportArguments {
  std::string folder = ReportOptions().folder;
  std::vector<std::string> sections;
  std::vector<std::string> from;
  std::string data;
  bool quick = false;
  bool thorough = false;
  bool resume = false;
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
  std::atomic<bool> saved_rows = false;
  const InterruptWatch watch([&] {
    complain(saved_rows ? fmt::format("interrupted; --resume continues from the rows saved in '{}'",
                                      options.folder.string())
                        : "interrupted");
  });
  return study_report(
      options, {.on_progress = show_progress, .on_row = [&](const Json&) { saved_rows = true; }});
}

int run_report(const ReportArguments& arguments) {
  const ReportOptions options = arguments.options();
  const Record record = interruptible_report(options);
  write_renderings(record, options.folder);
  if (arguments.json) {
    print(to_json_text(record));
  } else {
    print(fmt::format("{}\nWrote {}, with report.json, report.csv and report.md beside it.\n",
                      to_summary(record), (options.folder / "report.html").string()));
  }
  if (record.environment.contains("runs")) return 0;  // recorded doubts are not this run's
  print_warnings(record);
  return exit_status(record);
}

void define_report(Command command) {
  auto arguments = std::make_shared<ReportArguments>();
  command.option("--out", arguments->folder, "Folder for the page and its record")
      .value_name("DIR")
      .show_default();
  command.option("--only", arguments->sections, "Any of gemm, mlp and grid").value_name("SECTION");
  const Option quick = command.flag("--quick", arguments->quick, "Short trials: rough, but soon");
  const Option thorough =
      command.flag("--thorough", arguments->thorough, "Five trials of five seconds")
          .excludes(quick);
  const Option resume =
      command.flag("--resume", arguments->resume, "Keep the rows of an earlier run in the folder");
  const Option data =
      command.option("--data", arguments->data, "MNIST's folder (default: a cached download)")
          .value_name("DIR");
  command.option("--from", arguments->from, "Show these records side by side; measure nothing")
      .value_name("RECORD")
      .excludes(quick)
      .excludes(thorough)
      .excludes(resume)
      .excludes(data);
  command.flag("--json", arguments->json, "Print the record instead of the summary");
  command.example("tensorjoule report --quick --only gemm");
  command.example("tensorjoule report --from h100.json h200.json --out both");
  command.on_run([arguments] { return run_report(*arguments); });
}

const Registration kReport("report", "Run the energy study and write it up", define_report);

}  // namespace
}  // namespace tj::cli
