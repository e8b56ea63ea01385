#include "cli/program.hpp"

#include <gmock/gmock.h>

#include <sstream>

#include "tensorjoule/core/version.hpp"
#include "tensorjoule/record.hpp"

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

TEST_F(Program, EveryHelpEndsWithAnExampleOfItsCommand) {
  std::vector<std::string> commands = {""};
  for (std::size_t next = 0; next < commands.size(); ++next) {
    const std::string command = commands[next];
    const std::string help = run(command + " --help").out;
    const std::string examples = help.substr(std::min(help.find("\nExamples:\n"), help.size()));
    EXPECT_THAT(examples, testing::HasSubstr("tensorjoule" + command)) << help;

    std::istringstream lines(help.substr(std::min(help.find("ubcommands:\n"), help.size())));
    for (std::string line; std::getline(lines, line) && !line.empty();) {
      if (line.find_first_not_of(' ') != 2) continue;
      commands.push_back(command + line.substr(1, line.find(' ', 2) - 1));
    }
  }
  EXPECT_THAT(commands, testing::IsSupersetOf({" report", " grid score"}));
  EXPECT_EQ(run("help grid score").out, run("grid score --help").out);
}

TEST_F(Program, AMistakeGetsOneLineAndStatusTwo) {
  EXPECT_TRUE(fails("reprot", 2, "'reprot' is not a command"));
  EXPECT_TRUE(fails("grid gem 16", 2, "tensorjoule grid --help"));
  EXPECT_TRUE(fails("report --fast", 2, "--fast"));
  EXPECT_TRUE(fails("'two\nlines'", 2, "two lines"));
}

TEST_F(Program, AnEmptyPathIsNeverIgnoredInSilence) {
  EXPECT_TRUE(fails("mlp --model ''", 2, "--model is empty"));
  EXPECT_TRUE(fails("grid gemm 4 --emit ''", 2, "--emit is empty"));
  for (const char* line :
       {"run --export '' -- true", "grid score absent.ir --run-from ''",
        "check a.json b.json --markdown ''", "formats matmul 4 --c ''", "formats matmul 4 --out ''",
        "explain 512 --probe ''", "inspect absent --tools ''"}) {
    EXPECT_THAT(run(line).err, testing::HasSubstr("is empty, so it is ignored")) << line;
  }
  const Outcome outcome = run("report --only train --data ''");
  EXPECT_EQ(outcome.status, 0) << "as in the first release";
  EXPECT_THAT(outcome.err, testing::HasSubstr("--data is empty"));
}

TEST_F(Program, ANegativeSeedIsRefused) {
  EXPECT_TRUE(fails("gemm 64 --seed -1", 2, "--seed: \"-1\" is not a whole number"));
  EXPECT_TRUE(fails("mlp --seed=-7", 2, "--seed: \"-7\" is not a whole number"));
}

TEST_F(Program, ANumberIsDecimalOrRefusedWithTheCause) {
  EXPECT_TRUE(fails("gemm 64 --trials 01001", 2, "1001 trials"));
  EXPECT_TRUE(fails("gemm 64 --trials 2.5", 2, "--trials: \"2.5\" is not a whole number"));
  EXPECT_TRUE(fails("gemm 64 --seed ''", 2, "--seed: \"\" is not a whole number"));
  EXPECT_TRUE(fails("gemm 64 --seed 18446744073709551616", 2, "out of range"));
  EXPECT_TRUE(fails("gemm 64 --seconds 0,5", 2, "such as 0.5, with a point"));
  EXPECT_TRUE(fails("gemm 64 --seconds -.5", 2, "cannot last -0.5 s"));
}

TEST_F(Program, AGridBatchOfAllIsEveryExample) {
  const std::string network = "grid mlp --layers 8-4-2 --examples 24 --batch ";
  const Outcome all = run(network + "ALL");
  EXPECT_EQ(all.status, 0);
  EXPECT_EQ(all.out, run(network + "24").out);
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

TEST_F(Program, SaysWhyAllLeavesOutAFormatAndRefusesOneThatIsNamed) {
  const Outcome all = run("gemm 128 --format all --scales block");
  EXPECT_EQ(all.status, 3) << "it gets as far as wanting a GPU";
  EXPECT_TRUE(
      all.err.starts_with("tensorjoule: warning: --format all leaves out e5m2: block scales"))
      << all.err;
  EXPECT_EQ(run("gemm 128 --format all --epilogue bias").status, 3);
  EXPECT_EQ(run("gemm 128 --format all --epilogue bias --sparse").status, 3);
  EXPECT_TRUE(fails("gemm 128 --format e4m3,e5m2 --scales block", 2, "both operands in e4m3"));
}

TEST_F(Program, TakesTheAllThatHelpGivesAsADefault) {
  for (const std::string command : {"gemm 64", "gemm 64 --sparse", "conv --suite"}) {
    EXPECT_TRUE(fails(command + " --impl All", 3, "GPU"));
  }
}

}  // namespace
}  // namespace tj
