#include <gmock/gmock.h>

#include "program.hpp"
#include "tensorjoule/record.hpp"

namespace tj {
namespace {

TEST_F(Program, ExplainsWavesWithoutAGpu) {
  const Outcome outcome = run("explain 2304x1544x4096 --gpu A100 --tile 256x128");
  EXPECT_EQ(outcome.status, 0);
  for (const char* words : {"117 tiles of 256x128", "2 waves on 108 SMs", "2304x1536x4096"}) {
    EXPECT_THAT(outcome.out, testing::HasSubstr(words));
  }
  EXPECT_TRUE(fails("explain 64 --tile 128", 2, "write MxN"));
  EXPECT_TRUE(fails("explain 64 --gpu v100 --format e4m3", 2, "fp64 fp32 fp16"));
  EXPECT_TRUE(fails("explain 64 --probe absent.json", 2, "absent.json"));
}

TEST_F(Program, ExplainsEveryFormatAtTheSmallestAndLargestShapes) {
  for (const std::string gpu : {"t4", "rtx4090", "h100", "b200"}) {
    const std::string command = "explain 1 2147483647 --format all --gpu " + gpu;
    EXPECT_THAT(run(command).err, testing::HasSubstr("more than the card has"));
    const Outcome outcome = run(command + " --json");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_GE(parse_record(outcome.out, gpu).rows.size(), 12);
    EXPECT_THAT(outcome.out, testing::Not(testing::HasSubstr("null")));  // as NaN would be written
  }
}

TEST_F(Program, ExplainsAllTheRecipesThatSuitTheFormatAndTheCard) {
  const auto recipes = [&](const std::string& options) {
    const Outcome outcome = run("explain 4096 --recipe all --json " + options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    std::string names;
    for (const Json& row : parse_record(outcome.out, options).rows) {
      names += row.at("recipe").get<std::string>() + " ";
    }
    return names;
  };
  EXPECT_EQ(recipes(""), "plain w4a16 w8a16 mxfp4 mxfp6 w8a8 fp8 fp8-block ");
  EXPECT_EQ(recipes("--format fp16"), "plain w4a16 w8a16 w8a8 fp8 fp8-block ");
  EXPECT_EQ(recipes("--format int8"), "plain ");
  EXPECT_EQ(recipes("--gpu a100"), "plain w4a16 w8a16 mxfp4 mxfp6 w8a8 ");
  EXPECT_EQ(recipes("--gpu a100 --sparse"), "plain w8a8 ");
}

TEST_F(Program, InspectNamesAFileThatIsMissing) {
  EXPECT_TRUE(fails("inspect absent.so", 2, "absent.so"));
}

}  // namespace
}  // namespace tj
