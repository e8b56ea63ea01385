#include <gmock/gmock.h>

#include "program.hpp"
#include "tensorjoule/record.hpp"

namespace tj {
namespace {

TEST_F(Program, ConvNamesBadInputBeforeItLooksForAGpu) {
  const std::string layer = "conv 2x8x8x4 --filters 4 --window 3";
  EXPECT_TRUE(fails("conv", 2, "--suite"));
  EXPECT_TRUE(fails("conv 2x8x8 --filters 4 --window 3", 2, "NxHxWxC"));
  EXPECT_TRUE(fails("conv 2x8x8x4 --window 3", 2, "--filters"));
  EXPECT_TRUE(fails("conv --suite --stride 2", 2, "images"));
  EXPECT_TRUE(fails(layer + " --groups 4", 2, "grouped"));
  EXPECT_TRUE(fails(layer + " --padding 0 --dilation 4", 2, "pad them more"));
  EXPECT_TRUE(fails(layer + " --format b1", 2, "no convolution in b1"));
  EXPECT_TRUE(fails(layer + " --padding -1", 2, "from 0 to"));
  EXPECT_TRUE(fails("explain 2x8x8x4", 2, "need --filters and --window"));
  EXPECT_TRUE(fails(layer + " --impl cudnn --tile 128x256", 2, "only to our own kernels"));
  EXPECT_TRUE(fails(layer + " --format fp32 --kernel patches", 2, "only to our own kernels"));
  EXPECT_TRUE(fails(layer, 3, "GPU"));
}

TEST_F(Program, ReadsALayerWithAnySignOfAShape) {
  EXPECT_THAT(run("explain 2×8×9×4 --filters 4 --window '3*5' --padding 0×1").out,
              testing::StartsWith("2x8x9x4, 4 filters 3x5, padding 0x1 in fp16"));
}

TEST_F(Program, ExplainsAConvolutionAndNamesABetterOne) {
  const Outcome outcome = run("explain 256x56x56x60 --filters 64 --window 3");
  EXPECT_EQ(outcome.status, 0);
  for (const char* words : {"make C a multiple of 8", "images repacked", "256x56x56x64, 64"}) {
    EXPECT_THAT(outcome.out, testing::HasSubstr(words));
  }
  EXPECT_TRUE(
      fails("explain 8x8x8x8 --filters 8 --window 3 --cold", 2, "no cold or sparse weights"));
  for (const std::string layer :
       {"1x1x1x1 --filters 1 --window 1", "1x46340x46340x60000000 --filters 60000000 --window 1",
        "1x1x1x1 --filters 9 --window 46339 --gpu a100", "1x1x1x1 --filters 1 --window 46339"}) {
    const Outcome extreme = run("explain --format all --json " + layer);
    EXPECT_EQ(extreme.status, 0) << extreme.err;
    EXPECT_THAT(extreme.out, testing::Not(testing::HasSubstr("null")));  // as NaN would be written
  }
}

TEST_F(Program, ReportsConvolutionsInASectionOfTheirOwn) {
  Record record = new_record();
  for (const std::string impl : {"own", "cudnn"}) {
    record.rows.push_back({{"evidence", "measured"},
                           {"workload", "conv"},
                           {"shape", "256x14x14x256, 256 filters 3x3"},
                           {"format", "fp16"},
                           {"impl", impl},
                           {"macs", "29595009024"},
                           {"seconds", 1e-4},
                           {"joules", 0.07},
                           {"net_joules", impl == "own" ? 0.045 : 0.06}});
  }
  record.rows[0]["versus"] = {{"impl", "cudnn"}, {"format", "fp16"}, {"net_joules_ratio", 0.75}};
  write_file_atomically(folder / "conv.json", to_json_text(record));
  ASSERT_EQ(run("report --from conv.json").status, 0);
  for (const char* words :
       {"<section id=\"convolution", "takes 0.75× cuDNN", "Over cuDNN", "<svg"}) {
    EXPECT_THAT(contents("report/report.html"), testing::HasSubstr(words));
  }

  for (Json& row : record.rows) row["fill"] = "zeros";
  write_file_atomically(folder / "conv.json", to_json_text(record));
  ASSERT_EQ(run("report --from conv.json").status, 0);
  EXPECT_THAT(contents("report/report.md"), testing::HasSubstr("256 filters 3x3 (fill zeros) |"));
  EXPECT_THAT(contents("report/report.md"), testing::Not(testing::HasSubstr("takes 0.75× cuDNN")));
}

TEST_F(Program, ReportsAPredictedConvolutionAsOne) {
  write_file_atomically(folder / "layer.json",
                        run("explain 256x56x56x64 --filters 64 --window 3 --json").out);
  ASSERT_EQ(run("report --from layer.json").status, 0);
  const std::string page = contents("report/report.md");
  EXPECT_THAT(page, testing::HasSubstr("## Convolution"));
  EXPECT_THAT(page, testing::HasSubstr("Predictions for tensorjoule's kernels at 256x56x56x64"));
  EXPECT_THAT(page, testing::Not(testing::HasSubstr("3x3 product")));
}

}  // namespace
}  // namespace tj
