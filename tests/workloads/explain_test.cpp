#include "tensorjoule/workloads/explain.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "support/mutated.hpp"
#include "support/refuses.hpp"

namespace tj {
namespace {

using testing::HasSubstr;

Json metered_probe(Json row) {
  row.update(
      {{"workload", "probe"}, {"effective_clock_mhz", 1700}, {"telemetry", {{"idle_watts", 120}}}});
  return row;
}

Json mac_probe(double picojoules, const Json& more = Json::object()) {
  Json row = metered_probe({{"api", "wgmma"},
                            {"format", "fp16"},
                            {"picojoules_per_mac", picojoules},
                            {"macs_per_second", 4e14}});
  row.update(more);
  return row;
}

Record h200_probe() {
  Record record{.environment = {{"gpu", "NVIDIA H200"}, {"power_limit_watts", 600}},
                .rows = {mac_probe(1.4)}};
  for (const auto& [level, picojoules, rate] :
       {std::tuple{"shared", 10, 3e13}, {"l2", 50, 6e12}, {"hbm", 120, 4e12}}) {
    record.rows.push_back(metered_probe({{"level", level},
                                         {"direction", "read"},
                                         {"picojoules_per_byte", picojoules},
                                         {"bytes_per_second", rate}}));
  }
  return record;
}

Json explain_8192(ExplainOptions options) {
  options.shapes = {{8192, 8192, 8192}};
  return study_explain(options).rows.at(0);
}

TEST(Explain, PredictsForTheCardAndLimitOfAProbeRecord) {
  const Json row = explain_8192({.probe = h200_probe()});
  EXPECT_EQ(row["evidence"], "modelled");
  EXPECT_EQ(row["gpu"], "h200");
  EXPECT_EQ(row["tiles"], 41 * 32);  // Of 200 rows and 256 columns.
  EXPECT_EQ(row["waves"], 10);       // On 132 SMs.
  const double seconds = row["seconds"];
  double sum = 0;
  for (const char* part : {"arithmetic", "shared", "l2", "hbm", "idle"}) {
    EXPECT_GT(row["joules_split"].at(part), 0);
    sum += row["joules_split"][part].get<double>();
  }
  EXPECT_NEAR(row["joules"], sum, 1e-9);
  EXPECT_NEAR(row["joules"], 600 * seconds, 1e-4);
  EXPECT_NEAR(row["net_joules"], 480 * seconds, 1e-4);
}

TEST(Explain, TakesNoPriceFromZerosSparseOrWrongProbes) {
  Record probe = h200_probe();
  for (const Json& kind :
       {Json{{"fill", "zeros"}}, Json{{"sparse", true}}, Json{{"verified", false}},
        Json{{"trusted", false}}, Json{{"question", true}}, Json{{"fill", "ones"}},
        Json{{"picojoules_per_mac_interval", {-1, 2}}}, Json{{"macs_per_second", "fast"}}}) {
    probe.rows.push_back(mac_probe(0.5, kind));
  }
  EXPECT_EQ(explain_8192({.probe = probe}), explain_8192({.probe = h200_probe()}));
}

TEST(Explain, CountsWholeBytes) {
  const Json row = study_explain({.shapes = {{512, 512, 512}}, .probe = h200_probe()}).rows.at(0);
  EXPECT_EQ(row["bytes"]["hbm"], 0);
  EXPECT_EQ(row["joules_split"]["hbm"], 0);
  const Json bits = study_explain({.shapes = {{1, 1, 1}}, .formats = {"b1"}}).rows.at(0);
  EXPECT_EQ(bits["roofline"]["bytes"], 5);
}

TEST(Explain, ReadsTheProbeOfAReportOfSeveralRuns) {
  Record merged = h200_probe();
  merged.environment = {{"runs", Json::array({{{"gpu", "Tesla T4"}}, merged.environment})}};
  for (Json& row : merged.rows) row["run"] = 1.0;  // as some editors write it
  EXPECT_EQ(explain_8192({.probe = merged}), explain_8192({.probe = h200_probe()}));
}

TEST(Explain, ADamagedProbeRecordIsRefusedOrGivesFiniteFigures) {
  const std::string text = to_json_text(h200_probe());
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  int predictions = 0;
  for (int i = 0; i < 300; ++i) {
    try {
      const Record probe = parse_record(mutated(text, random), "damaged");
      const Json row = study_explain({.shapes = {{64, 64, 64}}, .probe = probe}).rows.at(0);
      if (row.contains("not_predicted")) continue;
      EXPECT_TRUE(row["joules"] > 0 && std::isfinite(row["joules"].get<double>())) << i;
      ++predictions;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::bad_input) << error.what();
    }
  }
  EXPECT_GT(predictions, 0);
}

TEST(Explain, SaysWhyItDoesNotPredict) {
  const auto reason = [](const ExplainOptions& options) {
    const Json row = explain_8192(options);
    EXPECT_FALSE(row.contains("joules"));
    return row.value("not_predicted", "");
  };
  EXPECT_THAT(reason({.gpu = "a100"}), HasSubstr("Hopper"));
  EXPECT_THAT(reason({.formats = {"fp64"}}), HasSubstr("no fp64 kernel"));
  EXPECT_THAT(reason({.formats = {"int4"}, .probe = h200_probe()}), HasSubstr("row of int8"));
}

TEST(Explain, AdaCardsHaveARooflineAndNoEnergy) {
  for (const auto& [gpu, waves, teraops] : {std::tuple{"NVIDIA L4", 36, 242.0},
                                            {"L40S", 15, 733.0},
                                            {"NVIDIA GeForce RTX 4090", 16, 330.3}}) {
    const Json row = explain_8192({.formats = {"fp8"}, .gpu = gpu});
    EXPECT_EQ(row["waves"], waves) << gpu;
    EXPECT_NEAR(row["roofline"]["seconds"], 0x1p40 / (teraops * 1e12), 1e-9) << gpu;
    EXPECT_TRUE(row.contains("not_predicted") && !row.contains("joules")) << gpu;
  }
  EXPECT_TRUE(refuses([] { explain_8192({.formats = {"nvfp4"}, .gpu = "l4"}); }, {"L4", "nvfp4"}));
}

TEST(Explain, Nvfp4MovesItsScalesToo) {
  const Json row =
      study_explain({.shapes = {{2, 3, 40}}, .formats = {"NVFP4"}, .gpu = "b200"}).rows.at(0);
  EXPECT_EQ(row["roofline"]["bytes"], (2 + 3) * (20 + 3) + 2 * 3 * 2);
}

TEST(Explain, ARecipeBringsItsOwnBytesAndInstruction) {
  const auto rows = study_explain({.shapes = {{16, 4096, 4096}},
                                   .formats = {"fp16", "bf16"},
                                   .recipes = {Recipe::mxfp4, Recipe::w8a8}})
                        .rows;
  ASSERT_EQ(rows.size(), 3U) << "mxfp4 takes only bf16";
  const Json& narrow = rows[1];
  EXPECT_EQ(narrow["recipe"], "mxfp4");
  EXPECT_EQ(narrow["cold"], true);
  EXPECT_EQ(narrow["roofline"]["bytes"], 4096 * (4096 / 2 + 4096 / 32) + 2 * 16 * 4096 * 2);
  EXPECT_EQ(narrow["roofline"]["fits_l2"], false);
  EXPECT_EQ(rows[2]["cold"], false);
  EXPECT_NEAR(rows[2]["roofline"]["peak_ops_per_second"], 1979e12, 1e12);
}

TEST(Explain, RefusesARecipeThatTheFormatOrTheCardLacks) {
  const auto trying = [](const ExplainOptions& options) { return [=] { explain_8192(options); }; };
  EXPECT_TRUE(refuses(trying({.recipes = {Recipe::mxfp4}}), {"mxfp4", "fp16", "bf16"}));
  EXPECT_TRUE(refuses(trying({.recipes = {Recipe::plain, Recipe::mxfp6}}), {"mxfp6", "bf16"}));
  EXPECT_TRUE(refuses(trying({.gpu = "a100", .recipes = {Recipe::fp8}}), {"A100", "e4m3"}));
}

TEST(Explain, RefusesWithWhatWouldDo) {
  const auto trying = [](const ExplainOptions& options) { return [=] { explain_8192(options); }; };
  EXPECT_TRUE(refuses(trying({.gpu = "rtx"}), {"rtx", "v100 t4 a100", "h100 h200 b200"}));
  EXPECT_TRUE(refuses(trying({.formats = {"tf32"}, .gpu = "t4"}), {"tf32", "fp16 int8 int4"}));
  EXPECT_TRUE(refuses(trying({.tile_m = 128}), {"both sides"}));
  EXPECT_TRUE(refuses(trying({.gpu = "h100", .probe = h200_probe()}), {"H200", "H100"}));
  EXPECT_TRUE(refuses(trying({.probe = Record{}}), {"no probe rows"}));
  Record partial = h200_probe();
  partial.rows.pop_back();
  EXPECT_TRUE(refuses(trying({.probe = partial}), {"reading hbm"}));
  EXPECT_TRUE(refuses([] { study_explain({.shapes = {{1, 0, 1}}}); }, {"1x0x1"}));
}

}  // namespace
}  // namespace tj
