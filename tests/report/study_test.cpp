#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <set>

#include "core/fail.hpp"
#include "record/published.hpp"
#include "report/rows.hpp"
#include "report/run.hpp"
#include "support/refuses.hpp"
#include "support/scratch_folder.hpp"
#include "support/synthetic_record.hpp"

namespace tj::report {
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

TEST_F(ReportSteps, CtrlCLeavesTheFinishedRowsAndResumeMeasuresTheRest) {
  const ReportStep interrupted = {"step", [](const auto&, const auto&) {
                                    std::signal(SIGINT, SIG_DFL);
                                    std::raise(SIGINT);
                                  }};
  EXPECT_EXIT(run({measuring("fp16"), interrupted, measuring("b1")}),
              testing::KilledBySignal(SIGINT), "");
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

TEST_F(ReportSteps, AStepThatRunsOutOfMemoryOrThrowsAnythingCostsOnlyItsOwnRows) {
  const ReportStep broken = {"broken", [](const auto&, const auto&) { throw std::bad_alloc(); }};
  const Record record = run({measuring("fp16"), failing(ErrorKind::cannot_measure), broken,
                             failing(ErrorKind::check_failed), measuring("b1")});
  EXPECT_EQ(record.rows.size(), 2);
  const Json& failed = record.environment.at("failed");
  ASSERT_EQ(failed.size(), 3);
  EXPECT_EQ(failed[0], Json({{"step", "step"}, {"reason", "cause"}, {"status", 3}}));
  EXPECT_EQ(failed[1].at("step"), "broken");
  EXPECT_EQ(failed[2].at("status"), 1);
}

TEST_F(ReportSteps, AFailedStepIsTriedInPiecesWithoutTheRowsThatItLeftUnmetered) {
  const ReportStep broken = {"broken",
                             [](const auto&, const Observer& observer) {
                               Json row = synthetic::gemm_row("fp16", "own", 1, 0);
                               row.erase("trusted");
                               observer.on_row(row);
                               fail(ErrorKind::cannot_measure, "cause");
                             },
                             {failing(ErrorKind::cannot_measure), measuring("fp16")}};
  const Record record = run({broken});
  ASSERT_EQ(record.rows.size(), 1);
  EXPECT_EQ(record.rows[0].at("trusted"), true);
  EXPECT_EQ(record.environment.at("failed").size(), 2);
}

TEST_F(ReportSteps, ALostGpuLeavesTheFinishedRowsAndEachGapUntilItIsFilled) {
  ReportStep first = failing(ErrorKind::cannot_measure);
  ReportStep second = first;
  first.name = "int8";
  second.name = "b1";
  save_report(run({measuring("fp16"), first, second}), folder);
  EXPECT_EQ(read_record(report_record_path(folder)).rows.size(), 1);

  const Record more = run({measuring("b1")}, true);
  EXPECT_EQ(more.environment.at("failed").size(), 1);
  save_report(more, folder);
  const Record whole = run({measuring("fp16"), measuring("int8"), measuring("b1")}, true);
  EXPECT_EQ(measured, std::vector<std::string>{"int8"});
  EXPECT_FALSE(whole.environment.contains("failed"));
}

TEST_F(ReportSteps, AGpuLostAtTheStartIsAnErrorAndNoReport) {
  EXPECT_THROW(run({failing(ErrorKind::cannot_measure)}), Error);
}

TEST_F(ReportSteps, AFullDiskEndsTheRunAndLeavesTheSavedRowsWhole) {
  rlimit room{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &room), 0);
  const ReportStep fill_disk = {"fill", [&](const auto&, const auto&) {
                                  const rlimit full = {
                                      std::filesystem::file_size(partial_record_path(folder)),
                                      room.rlim_max};
                                  setrlimit(RLIMIT_FSIZE, &full);
                                }};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const auto refused = refuses(
      [&] {
        run({measuring("fp16"), fill_disk, measuring("int8"), measuring("b1")});
      },
      {"cannot write", "report.partial.json", "--resume"});
  setrlimit(RLIMIT_FSIZE, &room);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(refused);
  EXPECT_EQ(measured.size(), 2);
  EXPECT_EQ(read_record(partial_record_path(folder)).rows.size(), 1);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1) << "a draft is left";
}

TEST_F(ReportSteps, ResumeKeepsRowsThatWereTimedButNotMetered) {
  const Json timed = {{"evidence", "measured"}, {"workload", "probe"}, {"verified", true}};
  const ReportStep probing = {"probe", [&](const auto&, const Observer& observer) {
                                for (const char* name : {"one", "another"}) {
                                  Json row = timed;
                                  row["name"] = name;
                                  observer.on_row(row);
                                }
                              }};
  run({probing});
  EXPECT_EQ(run({}, true).rows.size(), 2);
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

TEST_F(ReportSteps, ARunThatIsResumedOnAnotherBoardNamesNone) {
  int warnings = 0;
  const auto on = [&](const char* board, const char* format) {
    return run_report_steps({measuring(format)}, {{"gpu", "A"}, {"gpu_uuid", board}}, folder, true,
                            {.on_warning = [&](std::string_view /*text*/) { ++warnings; }});
  };
  on("first", "fp16");
  EXPECT_EQ(on("first", "b1").environment.at("gpu_uuid"), "first");
  EXPECT_EQ(warnings, 0);
  EXPECT_FALSE(on("second", "int8").environment.contains("gpu_uuid"));
  EXPECT_FALSE(on("second", "bf16").environment.contains("gpu_uuid"));
  EXPECT_EQ(warnings, 2);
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

TEST(ReportRows, MergingLosesNoRowOfOtherWorkAndNoBoardsCard) {
  const Json rows = Json::parse(R"([
      {"evidence": "modelled", "workload": "program", "file": "a", "steps": "5"},
      {"evidence": "modelled", "workload": "program", "file": "b", "steps": "5"},
      {"evidence": "modelled", "workload": "mine", "joules": 1},
      {"evidence": "modelled", "workload": "mine", "joules": 2},
      {"evidence": "measured", "workload": "run", "gpu": "Second card"}])");
  const Record record = {{{"gpu", "First card"}, {"not_measured", "no GPU"}},
                         {rows.begin(), rows.end()}};
  const Record merged = merge_records({record}, {});
  ASSERT_EQ(merged.rows.size(), 5);
  EXPECT_EQ(merged.rows.back().at("gpu"), "Second card");
  EXPECT_EQ(merged.environment.at("runs").at(0).at("not_measured"), "no GPU");
}

TEST(ReportRows, PredictionsStayWithTheirRun) {
  const Record two = merge_records({synthetic::full_record("A"), synthetic::full_record("B")}, {});
  std::vector<int> runs;
  for (const Json& row : two.rows) {
    if (row.at("workload") == "explain") runs.push_back(row.at("run"));
  }
  EXPECT_EQ(runs, std::vector({0, 0, 1, 1}));
}

TEST(ReportRows, EachProbedCardIsPredictedOnceOrSaysWhyNot) {
  std::vector<Record> records = {synthetic::full_record("Unknown"), synthetic::full_record("H100")};
  const auto is_prediction = [](const Json& row) { return row.at("workload") == "explain"; };
  for (Record& record : records) std::erase_if(record.rows, is_prediction);
  Record merged = merge_records(records, {});
  add_derived_rows(merged);
  EXPECT_TRUE(merged.environment.at("runs").at(0).contains("not_predicted"));
  EXPECT_FALSE(merged.environment.at("runs").at(1).contains("not_predicted"));
  ASSERT_TRUE(is_prediction(merged.rows.back()));
  EXPECT_EQ(merged.rows.back().at("run"), 1);
  EXPECT_GT(merged.rows.back().at("joules_split").at("arithmetic"), 0);

  const Record once = merged;
  add_derived_rows(merged);
  EXPECT_EQ(merged.rows, once.rows);

  add_derived_rows(records.back());
  EXPECT_EQ(records.back().rows.back().at("joules"), merged.rows.back().at("joules"));
}

TEST(ReportRows, MeasuredSparseKernelsArePredictedOnce) {
  Record record = synthetic::full_record("H100");
  record.rows.push_back(synthetic::mac_row("wgmma", "e4m3", 0.4, {{"sparse", true}}));
  std::erase_if(record.rows, [](const Json& row) { return row.at("workload") == "gemm"; });
  for (const auto& [format, sums] : {std::pair{"fp16", "accurate"}, {"e4m3", "fast"}}) {
    record.rows.emplace_back(synthetic::gemm_row(format, "own", 1e-3, 0))
        .update({{"sparse", true}, {"accumulation", sums}});
  }
  const std::size_t before = record.rows.size();
  add_derived_rows(record);
  add_derived_rows(record);
  ASSERT_EQ(record.rows.size(), before + 1);
  const Json& row = record.rows.back();
  EXPECT_EQ(row.at("format"), "fp16");
  EXPECT_GT(row.at("joules"), 0);
  EXPECT_TRUE(Selection({"sparse"}).includes(row));
  EXPECT_FALSE(Selection({"gemm", "probe"}).includes(row));
}

TEST(ReportPlan, OnlyChoosesTheStepsWhoseNamesTellThemApart) {
  const auto names = [](const std::vector<std::string>& only) {
    std::vector<std::string> found;
    for (const ReportStep& step : Selection(only).steps({})) {
      found.push_back(step.name);
    }
    return found;
  };
  EXPECT_EQ(names({"Training,instructions"}), std::vector<std::string>({"probe", "training"}));
  EXPECT_TRUE(names({"grid"}).empty());
  const std::vector<std::string> all = names({});
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 21);
}

TEST(ReportRows, AnOlderRecordsPublishedRowsGainNewKeys) {
  Record record = {.rows = record::literature_rows()};
  for (Json& row : record.rows) row.erase("bytes");
  add_reference_rows(record, Selection({"probe"}));
  ASSERT_EQ(record.rows.size(), record::literature_rows().size());
  EXPECT_EQ(std::ranges::count_if(record.rows, [](const Json& r) { return r.contains("bytes"); }),
            2);
}

TEST(ReportRows, ReferenceRowsAreAddedOnce) {
  Record record;
  const Selection sections = Selection({"gemm"});
  add_reference_rows(record, sections);
  const Record once = record;
  add_reference_rows(record, sections);
  EXPECT_EQ(record.rows, once.rows);
  EXPECT_EQ(merge_records({once, once}, {}).rows, once.rows);
}

TEST(ReportRows, TheLiteratureGivesTheRatiosThatTheStudyPrinted) {
  const std::vector<Json> rows = record::literature_rows();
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
}  // namespace tj::report
