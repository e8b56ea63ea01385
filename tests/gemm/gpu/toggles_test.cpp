// The routes that switch fewer bits must give the usual results.

#include <gmock/gmock.h>

#include "case_maker.hpp"
#include "large_case.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

using testing::HasSubstr;

GemmProblem offset_problem(const Shape& shape) {
  const std::int64_t stride = (shape.k + 31) / 16 * 16;
  const GemmProblem problem{.shape = shape,
                            .format = Format::int4,
                            .a = {Order::row_major, stride},
                            .b = {Order::column_major, stride}};
  EXPECT_THAT(Gemm(problem).description(), HasSubstr("with offsets")) << to_string(shape);
  return problem;
}

TEST(GemmSanitize, Int4OffsetsOnEveryKernel) {
  TJ_REQUIRE_GPU();
  GemmProblem problem = offset_problem({130, 136, 531});
  problem.epilogue = {.bias = true, .relu = true};
  std::vector<GemmCase> cases;
  for (const GemmOptions& options : every_kernel(problem)) cases.push_back({problem, options});
  expect_right(cases);
}

TEST(GemmToggles, Int4OffsetsUnderSplitsBatchesAndGroups) {
  TJ_REQUIRE_GPU();
  std::vector<GemmCase> cases;
  for (const std::int64_t k : {544, 2047, 2048}) {
    const GemmProblem problem = offset_problem({150, 129, k});
    cases.push_back({problem, {.split_k = 3}});
    cases.push_back({problem});
    cases.back().problem.batch = 2;
    if (!on_hopper()) continue;
    cases.push_back({.problem = problem, .group_ends = {5, 5, 140}});
    cases.back().problem.groups = 3;
  }
  expect_right(cases);
}

TEST(GemmToggles, Int4OffsetsOfTheLargestAndSmallestLines) {
  TJ_REQUIRE_GPU();
  for (const std::int64_t k : {2771, 8192}) {
    GemmProblem problem = offset_problem({128, 128, k});
    for (const int hinted : {0, 1, 2}) {
      problem.a_hint = hinted == 1 ? ValueHint::sparse : ValueHint::none;
      problem.b_hint = hinted == 2 ? ValueHint::non_negative : ValueHint::none;
      expect_right({{problem},
                    {.problem = problem,
                     .a = [](auto i, auto) { return i % 16 - 8.0; },
                     .b = [](auto, auto j) { return j % 16 - 8.0; }}});
    }
  }
  LargeCase(offset_problem({2100, 2500, 65536})).expect_right({}, 2);
}

TEST(GemmToggles, HintsTurnALargeProductRoundAndNeedNotBeTrue) {
  TJ_REQUIRE_HOPPER();
  for (const Shape& shape : {Shape{8192, 8192, 4096}, {3979, 6640, 8208}, {8100, 8176, 2304}}) {
    const GemmProblem problem{
        .shape = shape, .format = Format::int8, .a_hint = ValueHint::non_negative};
    EXPECT_THAT(Gemm(problem).description(), HasSubstr("swapped")) << to_string(shape);
    LargeCase(problem).expect_right({}, 2);
  }
}

}  // namespace
}  // namespace tj::test
