#include <fmt/core.h>
#include <gtest/gtest.h>

#include <future>

#include "gemm/gpu/case_maker.hpp"
#include "gemm/plan/weight_layout.hpp"
#include "gpu/stream.hpp"
#include "sparse/plan.hpp"
#include "sparse/sparse_values.hpp"
#include "sparse/tiles.hpp"
#include "support/refuses.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/sparse.hpp"

namespace tj::test {
namespace {

// The dense reference on 2:4 weights, which are then compressed.
HostCase sparse_case(GemmCase source) {
  GemmProblem& problem = source.problem;
  problem.b = {Order::column_major};
  const bool small = problem.output == Format::int8 || problem.output == Format::fp16;
  source.b = [&](std::int64_t input, std::int64_t output) {
    Random random(SplitMix64::at(source.seed + output, input));
    if (!survives(source.seed, output, input)) return -0.0;
    if (!is_integer(problem.format)) return random.normal() * static_cast<double>(1 + output % 3);
    return static_cast<double>(small ? random.between(-3, 3) : random.between(-128, 127));
  };
  HostCase host(source);
  const WeightsFormat format = plan::weights_of(problem);
  const Format stored = problem.recipe == Recipe::plain ? problem.format : Format::fp32;
  const Bytes values = stored_matrix(stored, {Order::column_major, format.inputs}, format.inputs,
                                     format.outputs, source.b);
  host.b = compressed_on_host(format, {values.data(), stored, format.outputs, format.inputs},
                              Pruning::refused);
  return host;
}

void expect_sparse_right(const std::vector<GemmCase>& cases) {
  const gpu::OwnedStream stream;
  const gpu::Buffer anchor(1);  // keeps the driver's block of small buffers
  std::vector<std::future<HostCase>> hosts;
  hosts.reserve(cases.size());
  for (const GemmCase& source : cases) {
    hosts.push_back(std::async(std::launch::async, sparse_case, source));
  }
  int failures = 0;
  for (std::size_t i = 0; i < cases.size() && failures < 3; ++i) {
    const HostCase host = hosts[i].get();
    const SparseGemm gemm(cases[i].problem, cases[i].options);
    const std::string what =
        describe(cases[i].problem, cases[i].options) + "\n  plan: " + gemm.description();
    const DeviceCase device(host, gemm.workspace_bytes());
    const Guarded weights(host.b, 16, Guarded::Use::input);
    GemmOperands operands = device.operands();
    operands.b = weights.data();
    gemm.run(operands, stream.get());
    wait_for(stream.get(), what);
    const std::string faults = device.faults();
    EXPECT_EQ(faults, "") << what;
    failures += static_cast<int>(!faults.empty());
  }
}

GemmCase drawn_case(CaseMaker& maker, Recipe recipe, bool few_rows) {
  GemmCase made = recipe != Recipe::plain ? maker.for_recipe(recipe, few_rows ? 70 : 450)
                  : few_rows              ? maker.with_few_rows()
                                          : maker.with_planner_choices();
  if (recipe == Recipe::plain && maker.chance(3)) made = maker.with_model_epilogue(made);
  return within_swapped_epilogues(made);
}

// With few SMs, each block walks many tiles and its pipeline wraps around.
GemmOptions drawn_options(CaseMaker& maker, plan::Tile tile) {
  GemmOptions options{.tile_m = tile.m, .tile_n = tile.n, .cluster_m = 1, .cluster_n = 1};
  if (tile.shares_sm()) options.split_k = maker.one_of({1, 1, 2, 3, 4, 8});
  if (options.split_k > 1) return options;
  if (tile.multicasts()) options.cluster_n = maker.one_of({1, 2});
  if (!tile.shares_sm() && options.cluster_n == 1) options.cluster_m = maker.one_of({1, 2});
  options.sm_limit = options.cluster_m * options.cluster_n * maker.one_of({0, 1, 1, 2});
  return options;
}

class SparseProducts : public testing::TestWithParam<WeightsFormat> {};

TEST_P(SparseProducts, AreRightOnThePlannersChoices) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(GetParam().format, 1);
  expect_sparse_right(
      cases_from(40, [&] { return drawn_case(maker, GetParam().recipe, maker.chance(2)); }));
}

TEST_P(SparseProducts, AreRightOnEveryTile) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(GetParam().format, 2);
  for (const plan::WgmmaTile& known : sparse::kTiles) {
    std::vector<GemmCase> cases = cases_from(GetParam().recipe == Recipe::plain ? 40 : 8, [&] {
      GemmCase made = drawn_case(maker, GetParam().recipe, known.tile.shares_sm());
      made.options = drawn_options(maker, known.tile);
      return made;
    });
    std::erase_if(cases, [&](const GemmCase& made) {
      return sparse::math_row(made.problem, known.tile) < 0;
    });
    expect_sparse_right(cases);
  }
}

INSTANTIATE_TEST_SUITE_P(, SparseProducts, testing::ValuesIn(kSparseKinds), [](const auto& kind) {
  return fmt::format("{}_{}", name(kind.param.recipe), name(kind.param.format));
});

TEST(SparseProduct, RefusesPointersThatWouldFaultOrSpoilItsWeights) {
  TJ_REQUIRE_HOPPER();
  const SparseGemm gemm({.shape = {16, 64, 64}, .format = Format::fp16});
  const gpu::Buffer a(2048);
  const gpu::Buffer b(compressed_bytes({Recipe::plain, Format::fp16, 64, 64}) + 2048);
  const auto run = [&](std::size_t b_offset, std::size_t c_offset) {
    gemm.run({.a = a.data(), .b = b.data() + b_offset, .c = b.data() + c_offset}, nullptr);
  };
  EXPECT_TRUE(refuses([&] { run(8, 0); }, {"weights", "aligned"}));
  EXPECT_TRUE(refuses([&] { run(0, b.bytes() - 2064); }, {"overlaps", "weights"}));
}

}  // namespace
}  // namespace tj::test
