// What the kernels take for granted of every tiling that the planner may choose.

#include "gemm/plan/tiling.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <tuple>

#include "support/cards.hpp"
#include "support/refuses.hpp"

namespace tj::plan {
namespace {

std::int64_t side_up_to(int power) {
  const auto anywhere = [](auto low, auto high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high));
  };
  return anywhere(std::int64_t{1}, std::int64_t{2} << anywhere(0, power));
}

GemmProblem problem_of_any_recipe() {
  const RecipeTraits row = *rc::gen::suchThat(
      rc::gen::elementOf(kRecipes),
      [](const RecipeTraits& each) { return each.own_kernel && bits(each.format) < 64; });
  const auto order = [] { return *rc::gen::element(Order::row_major, Order::column_major); };
  GemmProblem problem{.shape = {side_up_to(10), side_up_to(14), side_up_to(14)},
                      .format = row.format,
                      .a = {order()},
                      .b = {order()},
                      .recipe = row.recipe,
                      .constant_b = *rc::gen::arbitrary<bool>()};
  if (row.b.scaling == Scaling::group) problem.weight_group = *rc::gen::element(32, 64, 128);
  if (row.recipe != Recipe::plain) return problem;
  if (row.b.element != row.format && is_fp8(row.format)) problem.b_format = row.b.element;
  if (row.format == Format::e4m3 && !problem.b_format && *rc::gen::arbitrary<bool>()) {
    problem.block_scales = BlockScales{};
  }
  const int stacking = *rc::gen::element(0, 0, 1, 2);
  if (stacking == 1) problem.batch = side_up_to(4);
  if (stacking == 2) problem.groups = side_up_to(4);
  return problem;
}

template <class Check>
bool holds_for_every_tiling(Check check) {
  return rc::check([&] {
    const GemmOptions options{.sm_limit = *rc::gen::element(0, 0, 1, 7, 64)};
    const GemmPlan plan = plan_gemm(problem_of_any_recipe(), options, kH100);
    const auto tilings = legal_tilings(plan, options, kH100);
    RC_ASSERT(!tilings.empty());
    for (const Tiling& tiling : tilings) check(with_tiling(plan, tiling), options);
  });
}

TEST(Tilings, CoverTheProblemAndFitOnTheSmsAllowed) {
  EXPECT_TRUE(holds_for_every_tiling([](const GemmPlan& plan, const GemmOptions& options) {
    const auto& [tile, cluster, schedule] = plan.tiling;
    const auto [m, n, k] = plan.problem.shape;
    const int slots = options.sm_limit != 0 ? options.sm_limit : (tile.shares_sm() ? 2 : 1) * 132;
    RC_ASSERT(plan.math.has(tile));
    RC_ASSERT(schedule.clusters >= 1 && schedule.clusters * cluster.size() <= slots);
    RC_ASSERT(schedule.band >= 1 && schedule.splits <= schedule.k_blocks);
    RC_ASSERT(std::int64_t{schedule.k_blocks} * plan.math.block_bytes() >= plan.k_bytes);
    RC_ASSERT(count_physical_macs(plan) >= m * n * k * plan.problem.batch);
    if (plan.problem.batch > 1 || plan.problem.groups > 0) {
      RC_ASSERT(schedule.splits == 1 && !tile.swapped);
    }
    if (plan.problem.groups > 0) RC_ASSERT(cluster.m == 1 && !plan.a.transposed());
  }));
}

TEST(Tilings, DeliverNoMoreThanAStageHoldsInBoxesThatTmaCanMove) {
  EXPECT_TRUE(holds_for_every_tiling([](const GemmPlan& plan, const GemmOptions&) {
    const auto& [tile, cluster, schedule] = plan.tiling;
    const Box a = operand_box(plan.a, tile.m, cluster.n);
    const int of_b = stage_bytes(plan, plan.tiling) - a.lines * plan.math.block_bytes();
    RC_ASSERT(a.lines <= tile.m && of_b <= stage_bytes_of_b(plan.math, tile));
    RC_ASSERT(of_b % 16 == 0);
    // A box starts on a whole repeat of the swizzle.
    for (const Box box : {a, operand_box(plan.b, tile.n, cluster.m)}) {
      RC_ASSERT(box.rows >= 8 && box.rows <= 256 && box.rows % 8 == 0);
    }
    RC_ASSERT(stage_bytes_of_b(plan.math, tile) % 1024 == 0);
    RC_ASSERT(pipeline_stages(plan.math, tile) >= 2);
  }));
}

// Their sums meet in the ring, and the cluster's barrier is passed only once.
TEST(Tilings, GiveAClusterThatSplitsKOnePatchAndNoPartials) {
  EXPECT_TRUE(holds_for_every_tiling([](const GemmPlan& plan, const GemmOptions&) {
    const auto& [tile, cluster, schedule] = plan.tiling;
    if (tile.swapped) RC_ASSERT(!plan.partials && cluster.m == 1 && !plan.a.transposed());
    if (cluster.k == 1) return;
    RC_ASSERT(tile.swapped && cluster.sharers() == 1 && cluster.k <= 8);
    RC_ASSERT(schedule.items() == schedule.clusters * cluster.k);
    RC_ASSERT(items_per_launch(plan) == schedule.items());
    const Work first = schedule.work(schedule.clusters - 1);
    const Work last = schedule.work(schedule.items() - 1);
    RC_ASSERT(first.patch_m == last.patch_m && first.patch_n == last.patch_n);
    RC_ASSERT(last.split == cluster.k - 1 && last.first_block + last.blocks == schedule.k_blocks);
  }));
}

TEST(Tilings, VisitEachPatchOfEachProductOfABatchOnce) {
  const Schedule schedule =
      plan_gemm({.shape = {300, 700, 128}, .batch = 5}, {}, kH100).tiling.schedule;
  std::set<std::tuple<int, int, int>> visited;
  for (int item = 0; item < schedule.items(); ++item) {
    const Work work = schedule.work(item);
    EXPECT_TRUE(work.matrix < 5 && work.split == 0 && work.blocks == schedule.k_blocks);
    visited.emplace(work.matrix, work.patch_m, work.patch_n);
  }
  EXPECT_EQ(std::ssize(visited), 5 * schedule.patches_m * schedule.patches_n);
}

TEST(Tilings, OfFewRowsAreSwappedAndSpreadOverTheCard) {
  for (const Recipe recipe : {Recipe::plain, Recipe::w4a16, Recipe::mxfp6, Recipe::fp8}) {
    for (const Shape& shape :
         {Shape{1, 4096, 4096}, {16, 2048, 2048}, {16, 28672, 4096}, {32, 8192, 28672}}) {
      const GemmPlan plan =
          plan_gemm({.shape = shape, .format = Format::bf16, .recipe = recipe, .constant_b = true},
                    {}, kH100);
      const auto& [tile, cluster, schedule] = plan.tiling;
      SCOPED_TRACE(to_string(shape) + ": " + describe(plan));
      EXPECT_TRUE(tile.swapped);
      EXPECT_EQ(tile.m, std::max<std::int64_t>(shape.m, 8));
      EXPECT_GE(schedule.clusters * cluster.size(), 64);
    }
  }
}

TEST(Tilings, AreRefusedWithTheReason) {
  const Shape layer{16, 4096, 4096};
  const GemmProblem narrow{.shape = layer, .recipe = Recipe::w4a16};
  const auto planning = [](const GemmProblem& problem, const GemmOptions& options = {},
                           const Card& card = kH100) {
    return [=] { plan_gemm(problem, options, card); };
  };
  EXPECT_TRUE(
      refuses(planning({.shape = narrow.shape, .recipe = Recipe::fp8}, {}, kA100), {"fp8", "Ada"}));
  EXPECT_TRUE(refuses(planning(narrow, {.split_k = 5}), {"splits K by"}));
  EXPECT_TRUE(refuses(planning(narrow, {.tile_m = 192}), {"16x128"}));
  EXPECT_TRUE(refuses(planning({.shape = layer, .groups = 4}, {}, kA100), {"groups", "Hopper"}));
  EXPECT_TRUE(refuses(planning({.shape = layer, .groups = 4}, {.cluster_m = 2}), {"groups"}));
  EXPECT_TRUE(refuses(planning({.shape = layer, .batch = 4}, {.split_k = 2}), {"batch"}));
  EXPECT_TRUE(refuses(planning({.shape = layer, .batch = 4}, {.kernel = GemmKernel::swapped}),
                      {"swapped", "batch"}));
  EXPECT_TRUE(refuses(planning({.shape = layer, .batch = 100'000}), {"GB"}));
  EXPECT_TRUE(refuses(planning({.shape = {1, 8, 1 << 18}, .recipe = Recipe::w8a8}), {"INT32"}));
  EXPECT_TRUE(refuses(
      planning(
          {.shape = layer, .format = Format::b1, .bit_product = BitProduct::hamming, .groups = 2}),
      {"groups"}));
}

TEST(Tilings, OfMixedFp8SumAccuratelyEvenWhereFastWouldDo) {
  const GemmProblem mixed{.shape = {256, 256, 256},
                          .format = Format::e5m2,
                          .accumulation = Accumulation::fast,
                          .b_format = Format::e4m3};
  EXPECT_EQ(plan_gemm(mixed, {}, kH100).math.summing, Summing::promoted);
}

}  // namespace
}  // namespace tj::plan
