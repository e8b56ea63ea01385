#include <gmock/gmock.h>

#include "cli/program.hpp"
#include "support/synthetic_record.hpp"

namespace tj {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using ReportCommand = Program;

TEST_F(ReportCommand, WithoutAGpuShowsTheModelAndClaimsNoMeasurement) {
  const Outcome outcome = run("report --out 'mon dossier/été'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("Nothing was measured here"));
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
  for (const Json& row : gemm.rows) EXPECT_EQ(row.at("workload"), "gemm");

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

  EXPECT_EQ(run("report --from a.json b.json").status, 0);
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

TEST_F(ReportCommand, BadInputIsRefusedBeforeAnythingIsWritten) {
  write_file_atomically(folder / "new.json", R"({"schema": 7, "rows": []})");
  write_record({.rows = {Json{{"evidence", "Measured"}}}}, folder / "edited.json");
  EXPECT_TRUE(fails("report --from edited.json", 2, "row 1 needs \"evidence\""));
  EXPECT_TRUE(fails("report --only gem", 2, "choose from gemm, mlp and grid"));
  EXPECT_TRUE(fails("report --quick --thorough", 2, "--thorough"));
  EXPECT_TRUE(fails("report --from absent.json", 2, "absent.json"));
  EXPECT_TRUE(fails("report --from new.json", 2, "schema 7"));
  EXPECT_TRUE(fails("report --data nowhere", 2, "nowhere"));
  EXPECT_TRUE(fails("report --out new.json", 2, "new.json"));
  EXPECT_FALSE(std::filesystem::exists(folder / "report"));
}

}  // namespace
}  // namespace tj
