#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "cli/program.hpp"
#include "support/synthetic_record.hpp"

namespace tj {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using ReportCommand = Program;

/// Among the records after --from, it spares the search for the grid model's schedules.
constexpr const char* kRecorded = " '" TENSORJOULE_SOURCE_DIR "/results/h200.json'";

TEST_F(ReportCommand, WithoutAGpuShowsTheModelAndClaimsNoMeasurement) {
  const Outcome outcome = run("report --out 'mon dossier/été'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("Nothing was measured here"), HasSubstr("--tables")));
  EXPECT_LE(std::ranges::count(outcome.out, '\n'), 60);
  EXPECT_THAT(contents("mon dossier/été/report.html"),
              AllOf(HasSubstr("118,953,083,721,334"), HasSubstr("73.0343 mJ"), HasSubstr("15.76 J"),
                    HasSubstr("CACM")));
  EXPECT_THAT(contents("mon dossier/été/report.csv"), HasSubstr("1673597885020609"));
  for (const Json& row : read_record(folder / "mon dossier/été/report.json").rows) {
    EXPECT_EQ(row.contains("recorded"), row.at("evidence") == "measured");
  }
}

TEST_F(ReportCommand, OnlyPicksSections) {
  const Record gemm = parse_record(run("report --only GEMM --json").out, "output");
  ASSERT_FALSE(gemm.rows.empty());
  for (const Json& row : gemm.rows)
    EXPECT_THAT(row.at("workload").get<std::string>(), testing::AnyOf("gemm", "error"));

  EXPECT_EQ(run("report --only grid").status, 0);
  EXPECT_THAT(contents("report/report.html"),
              AllOf(HasSubstr(R"(id="grid")"), testing::Not(HasSubstr(R"(id="precision")"))));
  EXPECT_FALSE(std::filesystem::exists(folder / "report/report.svg")) << "a stale chart";
}

TEST_F(ReportCommand, FromSetsCardsSideBySideAndItsRecordRendersTheSameAgain) {
  write_record(synthetic::record("First"), folder / "a.json");
  Record slower = synthetic::record("Second");
  for (Json& row : slower.rows) row["net_joules"] = 2 * row["net_joules"].get<double>();
  slower.rows.back()["trusted"] = false;
  write_record(slower, folder / "b.json");

  EXPECT_EQ(run(std::string("report --from a.json b.json") + kRecorded).status, 0);
  const std::string page = contents("report/report.html");
  EXPECT_THAT(page, AllOf(HasSubstr("Recorded on the First, 2001-02-03"),
                          HasSubstr("takes the Second 2.00× the net joules")));
  EXPECT_EQ(run("report --from report/report.json").status, 0);
  EXPECT_EQ(contents("report/report.html"), page);
  EXPECT_TRUE(fails("report --from report/report.json --only grid", 2, "--out"));
}

TEST_F(ReportCommand, WithoutAGpuAnInterruptedRunIsKept) {
  write_record(synthetic::record(), folder / "report.partial.json");
  EXPECT_TRUE(fails("report --out . --resume", 3, "--from"));
  EXPECT_EQ(run("report --out .").status, 0);
  EXPECT_EQ(read_record(folder / "report.partial.json").rows, synthetic::record().rows);
}

TEST_F(ReportCommand, AnEarlierRunsMeasurementsAreKeptBesideTheNewReport) {
  write_record(synthetic::record(), folder / "report.json");
  const std::string measured = contents("report.json");
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(run("report --out . --only train").status, 0);
    EXPECT_EQ(contents("report.previous.json"), measured);
  }
}

TEST_F(ReportCommand, OnAFullDiskItSaysWhereTheRowsAre) {
  write_record(synthetic::full_record(), folder / "a.json");
  std::filesystem::create_symlink("/dev/full", folder / "report.html");
  EXPECT_TRUE(fails("report --from a.json --only train --out .", 2,
                    "No space left on device; the rows are safe in './report.json'"));
  EXPECT_EQ(read_record(folder / "report.json").rows.size(), 4);
}

TEST_F(ReportCommand, CtrlCNamesTheSavedRowsAndLeavesThemAlone) {
  write_record(synthetic::record(), folder / "report.partial.json");
  // The program waits for a record from this pipe, so the signal finds it at work.
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::string line = "cd '" + folder.string() +
                           "' && exec '" TENSORJOULE_PROGRAM "' report --from pipe --out . 2>.err";
  const pid_t program = fork();
  ASSERT_GE(program, 0);
  if (program == 0) {
    std::signal(SIGINT, SIG_DFL);
    execlp("sh", "sh", "-c", line.c_str(), nullptr);
    _exit(127);
  }
  const std::ofstream writer(folder / "pipe");
  // Under `timeout`, the signal comes more than once.
  for (int time = 0; time < 200; ++time) kill(program, SIGINT);
  int status = 0;
  waitpid(program, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) << status;
  EXPECT_THAT(contents(".err"), HasSubstr("interrupted; --resume continues"));
  EXPECT_EQ(read_record(folder / "report.partial.json").rows, synthetic::record().rows);
}

TEST_F(ReportCommand, ASchema1RecordAlwaysOpens) {
  const Outcome outcome = run(std::string("report --tables --from '" TENSORJOULE_SOURCE_DIR
                                          "/tests/record/schema_1.json'") +
                              kRecorded);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("Recorded on the Synthetic GPU"), HasSubstr("250 ± 5 J")));
}

TEST_F(ReportCommand, AUsersRecordFromStandardInputBringsNoneOfTheStudy) {
  Record record = {.rows = {synthetic::gemm_row("fp16", "own", 1, 0)}};
  record.rows.front()["shape"] = "64x64x64";
  record.rows.emplace_back(record.rows.front()).update({{"workload", "run"}, {"label", "mine"}});
  write_record(record, folder / "mine.json");
  const Outcome outcome = run("report --from - --json < mine.json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(parse_record(outcome.out, "output").rows.size(), 3) << "theirs, and its whole error";
  EXPECT_THAT(contents("report/report.svg"), HasSubstr("mine"));
  EXPECT_TRUE(fails("report --from mine.json --out -", 2, "--json"));
}

TEST_F(ReportCommand, RecordsPastALimitAreRefusedBeforeTheOldReportIsReplaced) {
  write_file_atomically(folder / "report.json", "the old report");
  const Json row = {{"evidence", "measured"}, {"workload", "run"}};
  write_record({.rows = std::vector(5001, row)}, folder / "long.json");
  write_record({{{"runs", std::vector(9, Json::object())}},
                [&] {
                  std::vector rows(9, row);
                  for (int i = 0; i < 9; ++i) rows[i]["run"] = i;
                  return rows;
                }()},
               folder / "nine.json");
  Record wide = {.rows = {row, row}};
  for (int i = 0; i < 1200; ++i) wide.rows[i % 2][std::to_string(i)] = 1;
  write_record(wide, folder / "wide.json");
  Record negative = {.rows = {row}};
  negative.rows[0]["joules"] = -1;
  write_record(negative, folder / "negative.json");

  EXPECT_TRUE(fails("report --out . --from long.json", 2, "5000 rows"));
  EXPECT_TRUE(fails("report --out . --from nine.json nine.json", 2, "16 runs"));
  EXPECT_TRUE(fails("report --out . --from wide.json", 2, "1000 different keys"));
  EXPECT_TRUE(fails("report --out . --from negative.json", 2, "row 1 has \"joules\": -1"));
  EXPECT_EQ(contents("report.json"), "the old report");
}

TEST_F(ReportCommand, BadInputIsRefusedBeforeAnythingIsWritten) {
  write_file_atomically(folder / "new.json", R"({"schema": 7, "rows": []})");
  write_record({.rows = {Json{{"evidence", "Measured"}}}}, folder / "edited.json");
  EXPECT_TRUE(fails("report --from edited.json", 2, "row 1 needs \"evidence\""));
  EXPECT_TRUE(
      fails("report --only gem", 2, "choose from gemm, sparse, conv, mlp, grid, probe and train"));
  EXPECT_TRUE(fails("report --tables --json", 2, "--tables"));
  EXPECT_TRUE(fails("report --quick --thorough", 2, "--thorough"));
  EXPECT_TRUE(fails("report --from absent.json", 2, "absent.json"));
  EXPECT_TRUE(fails("report --from new.json", 2, "schema 7"));
  EXPECT_TRUE(fails("report --data nowhere", 2, "nowhere"));
  EXPECT_TRUE(fails("report --out new.json", 2, "new.json"));
  EXPECT_FALSE(std::filesystem::exists(folder / "report"));
}

}  // namespace
}  // namespace tj
