#include <gmock/gmock.h>

#include "program.hpp"
#include "tensorjoule/record.hpp"

namespace tj {
namespace {

using testing::HasSubstr;

class GridCommand : public Program {
 protected:
  Json row_of(const std::string& arguments) {
    const Outcome outcome = run("grid " + arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return parse_record(outcome.out, "the output").rows.at(0);
  }
};

TEST_F(GridCommand, ScoresWhatItEmits) {
  const Json planned = row_of("gemm 5x6x7 --schedule nested --emit product.ir");
  const Json scored = row_of("score - --verify 5x6x7 <product.ir");
  EXPECT_EQ(scored["verified"], true);
  for (const char* key : {"steps", "reads", "footprint_cells", "lower_bound_steps"}) {
    EXPECT_EQ(scored.at(key), planned.at(key)) << key;
  }
  EXPECT_EQ(run("grid gemm 5x6x7 --schedule nested --emit -").out, contents("product.ir"));
  const Json pass = row_of("mlp --layers 6-5-4 --examples 7 --batch 3 --emit pass.ir");
  EXPECT_EQ(row_of("score pass.ir")["steps"], pass["steps"]);
}

TEST_F(GridCommand, ExitsWithOneOnAWrongProduct) {
  write_file_atomically(folder / "sum.ir", "1,2;add 1,2;1");
  const Outcome outcome = run("grid score sum.ir --verify 1");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("C[0,0]"));
}

TEST_F(GridCommand, RunsAProgram) {
  write_file_atomically(folder / "times.ir", "1,2;mul 3,1,2;3");
  write_file_atomically(folder / "values.txt", "-20\n7\n");
  EXPECT_THAT(run("grid score times.ir --run -20,7").out, HasSubstr("Outputs: -140\n"));
  EXPECT_EQ(row_of("score times.ir --run-from values.txt --cells int8")["outputs"][0], "116");
}

TEST_F(GridCommand, OptimisesInPlace) {
  const Json planned = row_of("gemm 3 --schedule naive --emit product.ir");
  const Json better = row_of("optimize product.ir --emit product.ir --rounds 20 --verify 3");
  EXPECT_EQ(better["original"]["steps"], planned["steps"]);
  EXPECT_LT(better["joules"], planned["joules"]);
  EXPECT_EQ(row_of("score product.ir")["steps"], better["steps"]);
}

TEST_F(GridCommand, RefusesInOneLineAndKeepsTheOldFile) {
  write_file_atomically(folder / "bad.ir", "1\nadd 1,2\n1");
  write_file_atomically(folder / "old.ir", "kept");
  EXPECT_TRUE(fails("grid optimize bad.ir --emit old.ir", 2, "bad.ir, line 2"));
  EXPECT_TRUE(fails("grid gemm 8192 --emit old.ir", 2, "too many to emit"));
  EXPECT_TRUE(fails("grid gemm 4 8 --emit old.ir", 2, "one schedule and one size"));
  EXPECT_EQ(contents("old.ir"), "kept");
  EXPECT_TRUE(fails("grid score missing.ir", 2, "No such file"));
  EXPECT_TRUE(fails("grid score .", 2, "Is a directory"));
  EXPECT_TRUE(fails("grid gemm 4 --emit - --json", 2, "standard output"));
}

}  // namespace
}  // namespace tj
