#include "grid/program/verify.hpp"

#include <gmock/gmock.h>

#include "grid/program/reader.hpp"
#include "programs.hpp"
#include "support/refuses.hpp"

namespace tj::grid {
namespace {

Verdict verdict_on(const std::string& text, const Shape& shape) {
  return *score_text(text, {.verify = shape}).verdict;
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

Program parsed(const std::string& text) {
  std::istringstream stream(text);
  return read_program(stream, "program", 1000);
}

TEST(Verify, AcceptsStrassenExactly) {
  const Verdict verdict = verdict_on(kStrassen, {2, 2, 2});
  EXPECT_TRUE(verdict.correct);
  EXPECT_EQ(verdict.proof, Proof::polynomials);
  EXPECT_EQ(verdict.error_probability, 0);
}

TEST(Verify, NamesTheFirstWrongOutput) {
  std::string wrong = kStrassen;
  wrong.replace(wrong.find("add 14,12"), 3, "sub");
  EXPECT_THAT(verdict_on(wrong, {2, 2, 2}).problem, testing::HasSubstr("output 3 of 4, C[1,0]"));
  EXPECT_THAT(verdict_on(kStrassen, {2, 2, 3}).problem, testing::HasSubstr("12 inputs"));
}

TEST(Verify, RejectsProgramsThatAreRightOnSpecialInputs) {
  // Right where a is 0 or 1; where a equals b; modulo 2^64; and modulo the prime 2^61 − 1.
  for (const std::string& text :
       {std::string("1,2;mul 1,1;mul 1,2;1"), std::string("1,2;mul 1,1;1"),
        "1,2;mul 3,1,2;" + repeated("add 1,1;", 64) + "add 3,1;3",
        "1,2;mul 3,1,2;sub 3,1;" + repeated("add 1,1;", 61) + "add 3,1;3"}) {
    EXPECT_FALSE(verdict_on(text, {1, 1, 1}).correct) << text.substr(0, 40);
  }
}

TEST(Verify, SamplesALargeProgramAndCatchesOneWrongInstruction) {
  const Shape shape{24, 24, 200};
  std::string text = emitted(plan(shape, Schedule::sa_cache, "8x8"));
  const Verdict right = verdict_on(text, shape);
  EXPECT_TRUE(right.correct);
  EXPECT_EQ(right.proof, Proof::random_evaluation);
  EXPECT_GT(right.error_probability, 0);
  EXPECT_LT(right.error_probability, 1e-15);
  text.replace(text.rfind("add"), 3, "sub");
  EXPECT_THAT(verdict_on(text, shape).problem, testing::HasSubstr("C[23,23]"));
}

TEST(Verify, ClaimsNothingOfAProgramThatGrowsTooFast) {
  const std::string squares = "1,2;mul 3,1,2;" + repeated("mul 1,1;", 2000);
  EXPECT_TRUE(verdict_on(squares + "3", {1, 1, 1}).correct);
  EXPECT_FALSE(verdict_on(squares + "add 3,1;3", {1, 1, 1}).correct);
  EXPECT_TRUE(refuses([&] { verdict_on(squares + "add 3,1;sub 3,1;3", {1, 1, 1}); }, {"too fast"}));
}

TEST(Verify, TakesOnlyV0) {
  EXPECT_TRUE(refuses([] { verdict_on("1,2\nand 1,2\n1", {1, 1, 1}); }, {"line 2:", "v0"}));
}

TEST(Verify, TellsPrimesFromStrongPseudoprimes) {
  for (const std::uint64_t prime :
       {2ULL, 37ULL, 41ULL, (1ULL << 61) - 1, 18446744073709551557ULL}) {
    EXPECT_TRUE(is_prime(prime)) << prime;
  }
  for (const std::uint64_t other : {0ULL, 1ULL, 1681ULL, 3215031751ULL, 3825123056546413051ULL}) {
    EXPECT_FALSE(is_prime(other)) << other;
  }
}

TEST(Equivalence, AlgebraSeesThroughRegroupingAndValueGraphsDoNot) {
  const Program sum = parsed("1,2,3;add 1,2;add 1,3;1");
  const Program regrouped = parsed("1,2,3;add 2,3;add 1,2;1");
  EXPECT_TRUE(compare_algebraically(sum, regrouped)->correct);
  EXPECT_FALSE(compare_algebraically(sum, parsed("1,2,3;add 2,3;sub 1,2;1"))->correct);
  EXPECT_FALSE(compare_value_graphs(sum, regrouped).correct);
  EXPECT_TRUE(compare_value_graphs(sum, parsed("7,8,9;copy 1,8;add 2,7,1;add 2,9;2")).correct);
  EXPECT_FALSE(compare_value_graphs(parsed("1;set 1,5;1"), parsed("1;set 1,6;1")).correct);
  EXPECT_FALSE(
      compare_value_graphs(parsed("1,2;cmp 1,1,2,lt;1"), parsed("1,2;cmp 1,1,2,le;1")).correct);
}

}  // namespace
}  // namespace tj::grid
