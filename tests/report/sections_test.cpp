#include <gmock/gmock.h>

#include "support/synthetic_record.hpp"
#include "tensorjoule/report.hpp"

namespace tj {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Record without(Record record, const char* workload) {
  std::erase_if(record.rows, [&](const Json& row) { return row.at("workload") == workload; });
  return record;
}

/// As `report --from` joins them.
Record as_runs(const std::vector<Record>& records) {
  Record joined;
  for (std::size_t run = 0; run < records.size(); ++run) {
    joined.environment["runs"].push_back(records[run].environment);
    for (const Json& row : records[run].rows) joined.rows.emplace_back(row)["run"] = run;
  }
  return joined;
}

TEST(Sections, FollowTheFindingsInOrder) {
  Record record = synthetic::full_record();
  record.rows.push_back({{"evidence", "literature"},
                         {"workload", "operation"},
                         {"operation", "Add"},
                         {"joules", 1e-15},
                         {"source", "A paper"}});
  const std::string page = to_html(record);
  std::size_t place = 0;
  for (const std::string id : {"findings", "precision", "batching", "grid", "instructions",
                               "training", "method", "sources"}) {
    place = page.find("<section id=\"" + id, place);
    ASSERT_NE(place, std::string::npos) << id;
  }
  EXPECT_THAT(page, Not(HasSubstr("Other work")));
}

TEST(Products, OfOtherWorkGetTablesAndFloorsOfTheirOwn) {
  Record record = synthetic::full_record();
  const Json cheap = synthetic::gemm_row("fp16", "own", 1e-6, 0);
  record.rows.emplace_back(cheap).update({{"batch", 8}, {"cold", true}});
  record.rows.emplace_back(cheap).update({{"recipe", "w4a16"}});
  record.rows.emplace_back(cheap).update({{"fill", "zeros"}});
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("One 8192³ (batch 8, cold) product"),
                    HasSubstr("| 8192³ (w4a16) FP16, own |"), HasSubstr("One 8192³ (fill zeros)"),
                    HasSubstr("costs 50.0 mJ net in 1-bit and"),
                    HasSubstr("floor with weights in fewer bits"),
                    Not(HasSubstr("floor at 8192³ (fill zeros)"))));
}

TEST(Products, InFp4AndFp6ShareATableAndAFinding) {
  Record record = synthetic::full_record();
  EXPECT_THAT(to_markdown(record), Not(HasSubstr("in fewer bits")));
  for (const auto& [recipe, ratio] : {std::pair{"mxfp6", 0.6}, {"mxfp4", 0.5}}) {
    record.rows.emplace_back(synthetic::gemm_row("bf16", "own", ratio * 1e-4, 2e-3))
        .update(
            {{"shape", "16x28672x4096"},
             {"recipe", recipe},
             {"cold", true},
             {"quantisation_error", 0.11},
             {"versus", {{"impl", "cublaslt"}, {"format", "bf16"}, {"net_joules_ratio", ratio}}}});
  }
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("Weights in fewer bits"), HasSubstr("(mxfp6, cold) BF16, own |"),
                    HasSubstr("0.50× in FP4 (mxfp4) and 0.60× in FP6 E3M2 (mxfp6)")));
  record.rows.back()["trusted"] = false;
  EXPECT_THAT(to_markdown(record), Not(HasSubstr("in FP4 (")));
}

TEST(Products, WithARecipeShareATableWithTheirBaseline) {
  Record record;
  for (const auto& [impl, recipe] : {std::pair{"own", "w4a16"}, {"cublaslt", "plain"}}) {
    record.rows.emplace_back(synthetic::gemm_row("bf16", impl, 1e-4, 0))["recipe"] = recipe;
  }
  EXPECT_THAT(to_summary(record),
              AllOf(HasSubstr("8192³ BF16, cuBLASLt"), Not(HasSubstr("One 8192³ product"))));
  record.rows.push_back(synthetic::gemm_row("bf16", "own", 1e-4, 0));
  EXPECT_THAT(to_summary(record), HasSubstr("One 8192³ product"));
}

TEST(Products, ShowNoRatioToADoubtfulBaseline) {
  Record record = synthetic::record();
  const auto ratio = HasSubstr("| TF32 | own | cuBLASLt | 1.10");
  EXPECT_THAT(to_markdown(record), ratio);
  record.rows.at(4)["trusted"] = false;
  EXPECT_THAT(to_markdown(record), Not(ratio));
}

TEST(Instructions, PriceAMacAndAByteWithDallyApart) {
  Record record = synthetic::full_record();
  record.rows.push_back({{"evidence", "literature"},
                         {"workload", "operation"},
                         {"operation", "Fetch"},
                         {"joules", 1.2e-9},
                         {"level", "hbm"},
                         {"bytes", 8}});
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("| FP16 | wgmma m64n256k16 | 2:4 sparse | 128 | 2,000 | 97.7% | "
                              "400 TMAC/s | 0.800 |"),
                    HasSubstr("| Net pJ/B (Synthetic GPU, measured) | pJ/B (Dally, literature) |"),
                    HasSubstr("| HBM | read | 64.0 | 3.00 TB/s | 100 | 150 | Fetch |"),
                    HasSubstr("(MAC) costs 15.0 pJ net, and one on the tensor cores, the GPU's "
                              "matrix units, 1.25 pJ"),
                    HasSubstr("On zeros, FP16 costs 0.40×"),
                    HasSubstr("5.00 pJ from the shared memory beside the cores, 30.0 pJ from the "
                              "L2 cache and 100 pJ from main memory")));
}

TEST(Sections, SparseProductsHaveTheirOwnAndTheSparseInstructionsFloor) {
  Record record = synthetic::full_record();
  const Json library = synthetic::gemm_row("fp16", "cusparselt", 1.25e-3, 2e-4);
  Json own = synthetic::gemm_row("fp16", "own", 1e-3, 2e-4);
  own["versus_dense"] =
      synthetic::against(own, synthetic::gemm_row("fp16", "dense", 2e-3, 2e-4))["versus"];
  for (const Json& row : {synthetic::against(own, library), library}) {
    record.rows.emplace_back(row)["sparse"] = true;
  }
  // 2³⁹ MACs at 0.8 pJ.
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("## Sparsity"), HasSubstr("8192³ (sparse) FP16, cuSPARSELt"),
                    HasSubstr("multiplying them all: 0.50× in FP16"),
                    HasSubstr("| 440 mJ | 1.14× |"), Not(HasSubstr("One 8192³ (sparse)"))));
  EXPECT_THAT(to_markdown(synthetic::full_record()), Not(HasSubstr("## Sparsity")));
}

TEST(Sections, FineTuningIsNotSetBesideTrainingFromTheStart) {
  Record record = synthetic::full_record();
  EXPECT_THAT(to_markdown(record), HasSubstr("an epoch of training draws"));
  for (Json& row : record.rows) {
    if (row.at("workload") == "train") row["sparse"] = true;
  }
  EXPECT_THAT(to_markdown(record), AllOf(HasSubstr("FP16, fine-tuning 2:4"),
                                         Not(HasSubstr("an epoch of training draws"))));
}

TEST(Floors, ComeFromTheCheapestDenseNativeInstructionOnRandomOperands) {
  // 2³⁹ MACs at 1.25 pJ, at 0.5 pJ, and at 2.5 + 2 × 1 pJ.
  EXPECT_THAT(
      to_markdown(synthetic::full_record()),
      AllOf(HasSubstr("| FP16 wgmma | 1.37 ms | 687 mJ | 1.31× | 1.31× |"),
            HasSubstr("| INT4 | own | 750 ± 15 µs | 375 ± 8 mJ | INT8 wgmma | 1.37 ms | 275 mJ |"),
            HasSubstr("| TF32 wgmma + 2 × BF16 wgmma | 4.12 ms | 2.47 J |"),
            HasSubstr("between 1.01× (FP32 split) and 1.46×")));
}

TEST(Floors, DoNotRestOnDoubtfulInstructions) {
  Record record = synthetic::full_record();
  record.rows.push_back(synthetic::mac_row("wmma", "fp16", 0.1));
  EXPECT_THAT(to_markdown(record), HasSubstr("| FP16 wmma |"));
  record.rows.back()["verified"] = false;
  EXPECT_THAT(to_markdown(record),
              AllOf(Not(HasSubstr("| FP16 wmma |")), HasSubstr("m64n256k16 †")));
}

TEST(Floors, AreNotSetByALuckyShortTrial) {
  Record record = synthetic::full_record();
  record.rows.push_back(
      synthetic::mac_row("wmma", "fp16", 1.2, {{"picojoules_per_mac_interval", {0.9, 1.5}}}));
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("| 1.20 ± 0.30 |"), Not(HasSubstr("| FP16 wmma |"))));
}

TEST(Floors, AreSharedOnlyBetweenRunsOnOneModelOfCard) {
  const Record probe = without(synthetic::full_record("A"), "gemm");
  const auto floors = HasSubstr("Distance from the floor");
  EXPECT_THAT(to_markdown(as_runs({synthetic::record("A"), probe})), floors);
  EXPECT_THAT(to_markdown(as_runs({synthetic::record("B"), probe})), Not(floors));
}

TEST(Predictions, AreMarkedAsModelledAndCheckedAgainstTheirOwnRun) {
  const Record record = synthetic::full_record();
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("| Arithmetic (Its gross joules, by part, modelled) |"),
                    HasSubstr("| 594 mJ | 119 mJ | 119 mJ | 119 mJ | 238 mJ | 0.90× | 1.10× |"),
                    HasSubstr("gives 50% to arithmetic, 10% to shared memory")));
  EXPECT_THAT(to_html(record), HasSubstr("product's joules go"));
  EXPECT_THAT(to_markdown(as_runs({synthetic::record(), without(record, "gemm")})),
              Not(HasSubstr("Over the measured")));
}

TEST(Predictions, OfSparseProductsStandBesideTheSparseKernelAlone) {
  Record record = {.rows = {synthetic::gemm_row("fp16", "dense", 2e-3, 0),
                            synthetic::gemm_row("fp16", "own", 1e-3, 0),
                            synthetic::prediction_row("fp16", 1.2e-3, 0.66)}};
  for (Json& row : record.rows) row["sparse"] = true;
  EXPECT_THAT(to_markdown(record),
              AllOf(HasSubstr("kernels at 8192³ (sparse)"), HasSubstr("| 1.20× | 1.10× |"),
                    Not(HasSubstr("## Instructions"))));
  record.rows[1]["accumulation"] = "fast";
  EXPECT_THAT(to_markdown(record), Not(HasSubstr("Over the measured")));
}

TEST(Training, ChartsAccuracyAgainstTheJoulesSoFar) {
  const Record record = synthetic::full_record();
  EXPECT_THAT(to_html(record), AllOf(HasSubstr("<title>FP16: 40.0 J, 97.00%</title>"),
                                     HasSubstr("<title>FP32: 400 J, 98.30%</title>")));
  EXPECT_THAT(
      to_markdown(record),
      HasSubstr("draws 20.0 J in FP16 and 100 J in FP32, gross. Test accuracy ends at 98.20% in "
                "FP16 and 98.30% in FP32. The cheapest way to 98.0% is FP16, at 60.0 J."));
}

TEST(Training, DoesNotCompareDifferentNetworks) {
  Record record = synthetic::full_record();
  record.rows.back()["layers"] = "784-10";
  EXPECT_THAT(to_markdown(record), HasSubstr("draws 25.0 J in BF16 and 100 J in FP32"));

  record = synthetic::full_record();
  record.rows.back()["optimiser"] = "adam";
  EXPECT_THAT(to_markdown(record), HasSubstr("draws 25.0 J in BF16 and 100 J in FP32"));
}

TEST(Training, ShowsADivergedRunWithoutChartingIt) {
  Record record = synthetic::full_record();
  record.rows.back().erase("epochs_to_target");
  record.rows.back().update({{"verified", false}, {"stopped", "the loss is not finite"}});
  EXPECT_THAT(to_html(record),
              AllOf(HasSubstr("FP16 †"), HasSubstr("not met"), HasSubstr("the loss is not finite"),
                    Not(HasSubstr("<title>FP16: 40.0 J"))));
}

TEST(Cards, StandSideBySide) {
  Record second = synthetic::full_record("B");
  second.rows.back() = synthetic::train_row("fp16", 0.06, 0.98);
  EXPECT_THAT(
      to_markdown(as_runs({synthetic::full_record("A"), second})),
      HasSubstr("| FP16 | 40.0 ± 0.8 ms | 20.0 ± 0.4 J | 60.0 ± 1.2 ms | 30.0 ± 0.6 J | 1.50× |"));
  EXPECT_THAT(to_html(second), Not(HasSubstr("side by side</h2>")));
}

TEST(Cards, AreNotCreditedWithWhatTheCodeMayHaveChanged) {
  const Record first = synthetic::full_record("A");
  Record second = synthetic::full_record("B");
  EXPECT_THAT(to_markdown(as_runs({first, second})), Not(HasSubstr("different commits")));
  second.environment["commit"] = "another";
  EXPECT_THAT(to_markdown(as_runs({first, second})), HasSubstr("different commits"));
}

}  // namespace
}  // namespace tj
