#include "cli/program.hpp"

#include <gmock/gmock.h>

#include "tensorjoule/record.hpp"
#include "tensorjoule/version.hpp"

namespace tj {
namespace {

TEST_F(Program, PrintsItsVersionAndHelp) {
  EXPECT_THAT(run("--version").out, testing::HasSubstr(std::string(version())));
  const Outcome help = run("report --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, testing::HasSubstr("Examples:\n  tensorjoule report"));
  const Outcome bare = run("");
  EXPECT_EQ(bare.status, 2);
  EXPECT_THAT(bare.err, testing::HasSubstr("report"));
}

TEST_F(Program, AMistakeGetsOneLineAndStatusTwo) {
  EXPECT_TRUE(fails("reprot", 2, "'reprot' is not a command"));
  EXPECT_TRUE(fails("grid gem 16", 2, "tensorjoule grid --help"));
  EXPECT_TRUE(fails("report --fast", 2, "--fast"));
  EXPECT_TRUE(fails("'two\nlines'", 2, "two lines"));
}

TEST_F(Program, ANegativeSeedIsRefused) {
  EXPECT_TRUE(fails("gemm 64 --seed -1", 2, "--seed: \"-1\" is not a whole number"));
  EXPECT_TRUE(fails("mlp --seed=-7", 2, "--seed: \"-7\" is not a whole number"));
}

TEST_F(Program, AnUnknownFormatIsAnsweredWithThoseOfOperands) {
  EXPECT_TRUE(fails("gemm 64 --format int3", 2, " int8 int4 b1\n"));
}

TEST_F(Program, JsonIsOneRecordAndNothingElse) {
  const Outcome outcome = run("grid gemm 16 --json");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(parse_record(outcome.out, "output").rows.at(0).at("steps"), "73602");
}

TEST_F(Program, OutputThatIsLostIsAnError) {
  EXPECT_TRUE(fails("grid gemm 16 >/dev/full", 2, "No space left"));
}

}  // namespace
}  // namespace tj
