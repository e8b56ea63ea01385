#include <gtest/gtest.h>

#include "core/fail.hpp"
#include "study/report_rows.hpp"
#include "study/report_run.hpp"
#include "support/refuses.hpp"
#include "support/scratch_folder.hpp"
#include "support/synthetic_record.hpp"

namespace tj::study {
namespace {

class ReportSteps : public ScratchFolder {
 protected:
  /// Measures one made-up row, unless it is among the finished ones.
  ReportStep measuring(const char* format, bool trusted = true) {
    return {format, [=, this](const std::vector<Json>& finished, const Observer& observer) {
              for (const Json& row : finished) {
                if (row.at("format") == format) return;
              }
              measured.emplace_back(format);
              Json row = synthetic::gemm_row(format, "own", 1, 0);
              row["trusted"] = trusted;
              observer.on_row(row);
            }};
  }

  static ReportStep failing(ErrorKind kind, std::vector<ReportStep> pieces = {}) {
    return {"step", [kind](const auto&, const auto&) { fail(kind, "cause"); }, std::move(pieces)};
  }

  Record run(const std::vector<ReportStep>& steps, bool resume = false, const char* gpu = "A") {
    measured.clear();
    return run_report_steps(steps, {{"gpu", gpu}}, folder, resume, {});
  }

  std::vector<std::string> measured;
};

TEST_F(ReportSteps, ALostGpuLeavesTheFinishedRowsAndResumeMeasuresTheRest) {
  EXPECT_THROW(run({measuring("fp16"), failing(ErrorKind::cannot_measure), measuring("b1")}),
               Error);
  const Record saved = read_record(partial_record_path(folder));
  EXPECT_EQ(saved.rows.size(), 1);
  EXPECT_EQ(saved.environment.at("incomplete"), true);

  const Record whole = run({measuring("fp16"), measuring("b1")}, true);
  EXPECT_EQ(measured, std::vector<std::string>{"b1"});
  EXPECT_EQ(whole.rows.size(), 2);
  EXPECT_FALSE(whole.environment.contains("incomplete"));

  run({measuring("fp16"), measuring("b1")});
  EXPECT_EQ(measured.size(), 2) << "without --resume, everything is measured";
}

TEST_F(ReportSteps, ResumeMeasuresDoubtfulRowsAgain) {
  run({measuring("fp16", false), measuring("b1")});
  EXPECT_EQ(run({measuring("fp16"), measuring("b1")}, true).rows.size(), 2);
  EXPECT_EQ(measured, std::vector<std::string>{"fp16"});
}

TEST_F(ReportSteps, ResumeDoesNotMixCards) {
  run({measuring("fp16")});
  EXPECT_TRUE(refuses([&] { run({measuring("b1")}, true, "B"); }, {"gpu", "\"A\"", "\"B\""}));
}

TEST_F(ReportSteps, WhatTheCardRefusesIsNotedAndTheRestIsMeasured) {
  const ReportStep refused = failing(ErrorKind::bad_input);
  const Record record =
      run({failing(ErrorKind::bad_input, {refused, measuring("fp16")}), measuring("b1")});
  EXPECT_EQ(record.rows.size(), 2);
  EXPECT_EQ(record.environment.at("skipped"), Json::array({"step: cause"}));
}

TEST_F(ReportSteps, AFailureToSaveIsNotTakenForARefusal) {
  std::filesystem::create_directory(partial_record_path(folder));
  EXPECT_TRUE(refuses([&] { run({measuring("fp16"), measuring("b1")}); }, {"cannot write"}));
  EXPECT_EQ(measured.size(), 1);
}

TEST(ReportRows, MergingAMergedRecordKeepsEachRowsCard) {
  const Record two = merge_records({synthetic::record("A"), synthetic::record("B")}, {});
  const Record three = merge_records({synthetic::record("C"), two}, {});
  const Json& runs = three.environment.at("runs");
  ASSERT_EQ(runs.size(), 3);
  const std::size_t each = synthetic::record().rows.size();
  ASSERT_EQ(three.rows.size(), 3 * each);
  for (std::size_t i = 0; i < three.rows.size(); ++i) {
    const std::string card(1, "CAB"[i / each]);
    EXPECT_EQ(three.rows[i].at("gpu"), card);
    EXPECT_EQ(runs.at(three.rows[i].at("run").get<std::size_t>()).at("gpu"), card);
  }
}

TEST(ReportRows, ReferenceRowsAreAddedOnce) {
  Record record;
  add_reference_rows(record, {});
  const Record once = record;
  add_reference_rows(record, {});
  EXPECT_EQ(record.rows, once.rows);
  EXPECT_EQ(merge_records({once, once}, {}).rows, once.rows);
}

TEST(ReportRows, TheLiteratureGivesTheRatiosThatTheStudyPrinted) {
  const std::vector<Json> rows = literature_rows();
  const auto net = [&](const char* key, const Json& value) {
    const auto row = std::ranges::find_if(
        rows, [&](const Json& candidate) { return candidate.value(key, Json()) == value; });
    return row->at("net_joules").get<double>();
  };
  EXPECT_NEAR(net("format", "fp32") / net("format", "fp16"), 11.0, 0.06);
  EXPECT_NEAR(net("format", "fp32") / net("format", "int8"), 17.4, 0.05);
  EXPECT_NEAR(net("format", "fp32") / net("format", "b1"), 24.3, 0.05);
  EXPECT_NEAR(net("batch", 16) / net("batch", 60000), 4.71, 0.005);
  for (const Json& row : rows) {
    EXPECT_EQ(row.at("evidence"), "literature");
    EXPECT_GT(row.at("source").get<std::string>().size(), 20);
  }
}

}  // namespace
}  // namespace tj::study
