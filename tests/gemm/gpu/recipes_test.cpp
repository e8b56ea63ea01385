// Prepared weights, block scales and mixed FP8.

#include <cmath>
#include <deque>

#include "case_maker.hpp"
#include "core/integers.hpp"
#include "gpu/stream.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

class GemmRecipe : public testing::TestWithParam<Recipe> {};

TEST_P(GemmRecipe, PlannerChoices) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : formats_of(GetParam())) {
    CaseMaker maker(format, 10 + static_cast<int>(GetParam()));
    expect_right(cases_from(20, [&] {
      return maker.for_recipe(GetParam(), maker.one_of({1, 16, 64, 330}));
    }));
  }
}

TEST_P(GemmRecipe, ForcedSwappedTilings) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : formats_of(GetParam())) {
    CaseMaker maker(format, 20 + static_cast<int>(GetParam()));
    const auto make = [&] {
      return maker.swapped(maker.for_recipe(GetParam(), maker.one_of({16, 64, 330})));
    };
    expect_right(plannable(cases_from(24, make), 0.7));
  }
}

TEST_P(GemmRecipe, NonFiniteOperandsReachTheResults) {
  TJ_REQUIRE_HOPPER();
  const auto spoilt = [](double value) {
    return [=](std::int64_t i, std::int64_t j) {
      return i == 2 && j == 2 ? value : std::sin(i * 7 + j);
    };
  };
  const GemmProblem problem{.shape = {5, 136, 256}, .format = Format::bf16, .recipe = GetParam()};
  expect_right({{.problem = problem, .b = spoilt(INFINITY)},
                {.problem = problem, .b = spoilt(NAN)},
                {.problem = problem, .a = spoilt(NAN)}});
}

std::string recipe_test_name(const testing::TestParamInfo<Recipe>& test) {
  std::string text(name(test.param));
  std::ranges::replace(text, '-', '_');
  return text;
}

INSTANTIATE_TEST_SUITE_P(, GemmRecipe,
                         testing::Values(Recipe::w4a16, Recipe::w8a16, Recipe::mxfp4, Recipe::mxfp6,
                                         Recipe::w8a8, Recipe::fp8, Recipe::fp8_block),
                         recipe_test_name);

// Each call reads what the one before it writes, which is poison until then, and all share one
// workspace.
void expect_right_chain(GemmProblem problem, const GemmOptions& options) {
  constexpr int kCalls = 4;
  problem.constant_b = true;
  problem.epilogue.alpha = 0.05F;
  const Gemm gemm(problem, options);
  std::vector<HostCase> hosts(kCalls, HostCase({problem}));
  std::deque<DeviceCase> devices;
  for (const HostCase& host : hosts) devices.emplace_back(host, gemm.workspace_bytes());
  const gpu::Graph graph([&](cudaStream_t stream) {
    GemmOperands operands = devices.front().operands();
    for (const DeviceCase& device : devices) {
      operands.b = device.operands().b;
      operands.c = device.operands().c;
      gemm.run(operands, stream);
      operands.a = operands.c;
    }
  });
  const std::string what = describe(problem, options) + "\n  plan: " + gemm.description();
  graph.launch(nullptr);
  wait_for(nullptr, what);
  for (int call = 0; call < kCalls; ++call) {
    HostCase& host = hosts[call];
    if (call > 0) {
      const std::vector<double> last = devices[call - 1].results();
      const std::int64_t k = problem.shape.k;
      host.a = stored_matrix(problem.format, host.problem.a, problem.shape.m, k,
                             [&](auto i, auto p) { return last[i * k + p]; });
      host.expected = formats::reference_gemm(host.problem, host.operands());
    }
    ASSERT_EQ(devices[call].faults(), "") << "call " << call << " of " << what;
  }
}

TEST_P(GemmRecipe, ChainedOnConstantWeights) {
  TJ_REQUIRE_HOPPER();
  const GemmProblem problem{.shape = {9, 384, 384}, .format = Format::bf16, .recipe = GetParam()};
  expect_right_chain(problem, {});
  expect_right_chain(problem, {.split_k = 1, .sm_limit = 1});
}

TEST(GemmConstantB, Chained) {
  TJ_REQUIRE_GPU();
  expect_right_chain({.shape = {9, 384, 384}}, {});
  expect_right_chain({.shape = {9, 384, 384}}, {.split_k = 1, .sm_limit = 1});
  expect_right_chain({.shape = {9, 383, 383}}, {});
  expect_right_chain({.shape = {140, 256, 256}}, every_kernel({}).front());
}

GemmCase mixed_fp8(GemmCase made) {
  made.problem.b_format = made.problem.format == Format::e4m3 ? Format::e5m2 : Format::e4m3;
  return made;
}

TEST(GemmMixedFp8, OnEveryKernel) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : {Format::e4m3, Format::e5m2}) {
    CaseMaker maker(format, 5);
    expect_right(cases_from(8, [&] { return mixed_fp8(maker.with_few_rows()); }));
    expect_right(plannable(cases_from(16, [&] { return mixed_fp8(maker.on_wgmma()); }), 0.5));
    expect_right(plannable(
        cases_from(16, [&] { return maker.swapped(mixed_fp8(maker.with_few_rows())); }), 0.5));
  }
}

TEST(GemmMixedFp8, OnMmaSync) {
  TJ_REQUIRE_GPU();
  if (mma_sync_tiles({.format = Format::e4m3}).empty()) GTEST_SKIP() << "needs FP8 tensor cores";
  for (const Format format : {Format::e4m3, Format::e5m2}) {
    CaseMaker maker(format, 9);
    expect_right(cases_from(12, [&] { return mixed_fp8(maker.on_mma_sync()); }));
  }
}

TEST(GemmBlockScales, PlannerChoices) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(Format::e4m3, 6);
  expect_right(
      cases_from(20, [&] { return maker.with_block_scales(maker.with_planner_choices()); }));
  expect_right(cases_from(12, [&] {
    return maker.with_block_scales(maker.with_model_epilogue(maker.with_few_rows()));
  }));
}

TEST(GemmBlockScales, ForcedWgmmaTilings) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(Format::e4m3, 7);
  const auto make = [&] {
    return maker.wgmma(maker.with_block_scales(maker.with_planner_choices()));
  };
  expect_right(plannable(cases_from(48, make), 0.5));
}

// The producer copies these itself, in whole 16-byte pieces.
TEST(GemmBlockScales, ColumnMajorScalesOfWholeQuads) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(Format::e4m3, 9);
  const auto make = [&] {
    GemmCase made = maker.wgmma(maker.with_block_scales(maker.with_planner_choices()));
    GemmProblem& problem = made.problem;
    return GemmCase{{.shape = {round_up(problem.shape.m, 4), problem.shape.n, problem.shape.k},
                     .format = Format::e4m3,
                     .block_scales = BlockScales{{Order::column_major}, problem.block_scales->b},
                     .batch = made.options.split_k > 1 ? 1 : 2},
                    made.options};
  };
  expect_right(plannable(cases_from(48, make), 0.5));
}

TEST(GemmBlockScales, ForcedSwappedTilings) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(Format::e4m3, 8);
  const auto make = [&] { return maker.swapped(maker.with_block_scales(maker.with_few_rows())); };
  expect_right(plannable(cases_from(32, make), 0.6));
}

}  // namespace
}  // namespace tj::test
