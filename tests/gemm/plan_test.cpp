#include "gemm/plan/gemm_plan.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <vector>

#include "gemm/plan/mma_sync_tiling.hpp"
#include "support/cards.hpp"
#include "support/refuses.hpp"

namespace tj::plan {
namespace {

constexpr Shape kLarge{8192, 8192, 8192};

GemmPlan on_h100(const GemmProblem& problem, const GemmOptions& options = {}) {
  return plan_gemm(problem, options, kH100);
}

int busy_sms(const GemmPlan& plan) {
  return plan.tiling.schedule.clusters * plan.tiling.cluster.size();
}

GemmProblem arbitrary_problem() {
  const auto size = [] {
    return *rc::gen::inRange<std::int64_t>(1, 2 << *rc::gen::inRange(0, 14));
  };
  const auto order = [] { return *rc::gen::element(Order::row_major, Order::column_major); };
  GemmProblem problem{
      .shape = {size(), size(), size()},
      .format = *rc::gen::element(Format::fp32_split, Format::tf32, Format::fp16, Format::e4m3,
                                  Format::int8, Format::int4, Format::b1),
      .a = {order()},
      .b = {order()},
      .pointer_alignment = *rc::gen::element(4, 16)};
  if (problem.format == Format::b1) problem.bit_product = BitProduct::hamming;
  return problem;
}

TEST(GemmPlan, CoversTheProblemWithCompiledKernelsOnTheSmsAllowed) {
  EXPECT_TRUE(rc::check([] {
    const GemmProblem problem = arbitrary_problem();
    const int sms = *rc::gen::inRange(1, 133);
    const GemmPlan plan = on_h100(problem, {.sm_limit = sms});
    const auto& [tile, cluster, schedule] = plan.tiling;
    RC_ASSERT(plan.math.has(tile));
    RC_ASSERT(busy_sms(plan) <= sms);
    RC_ASSERT(schedule.clusters <= schedule.items());
    RC_ASSERT(schedule.splits <= schedule.k_blocks);
    RC_ASSERT(schedule.patches_m == (problem.shape.m - 1) / cluster.m / tile.m + 1);
    RC_ASSERT(schedule.patches_n == (problem.shape.n - 1) / cluster.n / tile.n + 1);
    RC_ASSERT(count_physical_macs(plan) >= problem.shape.m * problem.shape.n * problem.shape.k);
  }));
}

TEST(GemmPlan, LaysOutTheWorkspaceWithoutOverlap) {
  EXPECT_TRUE(rc::check([] {
    const GemmPlan plan = on_h100(arbitrary_problem());
    std::int64_t end = 0;
    const auto follows = [&](const std::optional<Scratch>& scratch, std::int64_t rows,
                             std::int64_t row_bytes) {
      if (!scratch) return;
      RC_ASSERT(scratch->offset == end && scratch->stride >= row_bytes &&
                scratch->stride % 128 == 0);
      end += rows * scratch->stride;
    };
    for (const OperandPlan& operand : {plan.a, plan.b}) {
      follows(operand.repacked, operand.lines,
              storage_bytes(plan.problem.format, plan.problem.shape.k));
      follows(operand.split, operand.lines, plan.k_bytes);
      follows(operand.terms, 1, operand.lines * 4);
    }
    follows(plan.census, 1, 24);
    follows(plan.partials, plan.tiling.schedule.splits * plan.a.lines, plan.b.lines * 4);
    RC_ASSERT(end == plan.workspace_bytes);
  }));
}

TEST(GemmPlan, LargeAlignedProblemsMulticastAndNeedNoWorkspace) {
  for (const auto& [format, kernel] :
       {std::pair{Format::tf32, "wgmma 200x256 swapped, cluster 1x2"},
        {Format::fp16, "wgmma 200x256 swapped, cluster 1x2"},
        {Format::bf16, "wgmma 200x256 swapped, cluster 1x2"},
        {Format::e4m3, "wgmma 128x192, cluster 2x1"},
        {Format::int8, "wgmma 208x256 swapped, cluster 1x2"},
        {Format::b1, "wgmma 128x256, cluster 2x1"}}) {
    const GemmPlan plan = on_h100({.shape = kLarge, .format = format});
    EXPECT_EQ(describe(plan), kernel) << name(format);
    EXPECT_EQ(plan.workspace_bytes, 0);
    EXPECT_EQ(count_launches(plan), 1);
  }
}

TEST(GemmPlan, SmallOutputsSplitALongKAndSmallProblemsTakeSmallTiles) {
  const GemmPlan deep = on_h100({.shape = {128, 128, 1 << 17}});
  EXPECT_GT(deep.tiling.schedule.splits, 8);
  EXPECT_GE(busy_sms(deep), 64);  // which can take all that HBM sends
  EXPECT_EQ(on_h100({.shape = {384, 384, 384}}).tiling.tile, (Tile{64, 64}));
}

TEST(GemmPlan, RepacksOnlyWhatTmaOrWgmmaCannotRead) {
  const auto repacked = [](const GemmProblem& problem) {
    const GemmPlan plan = on_h100(problem);
    return std::string(plan.a.repacked ? "A" : "") + (plan.b.repacked ? "B" : "");
  };
  const Shape shape{256, 256, 256};
  EXPECT_EQ(repacked({.shape = shape, .a = {Order::column_major}, .b = {Order::row_major}}), "");
  EXPECT_EQ(repacked({.shape = shape, .format = Format::int8, .b = {Order::row_major}}), "B");
  EXPECT_EQ(repacked({.shape = shape, .a = {Order::row_major, 257}}), "A");
  EXPECT_EQ(repacked({.shape = shape, .pointer_alignment = 8}), "AB");
  EXPECT_EQ(repacked({.shape = shape, .format = Format::int4}), "AB");
}

TEST(GemmPlan, EmptyProblemsNeedNoMainLoop) {
  EXPECT_EQ(count_launches(on_h100({.shape = {0, 5, 5}})), 0);
  EXPECT_EQ(count_launches(on_h100({.shape = {5, 5, 0}})), 1);
  EXPECT_EQ(on_h100({.shape = {5, 5, 0}, .format = Format::fp32_split}).workspace_bytes, 0);
}

TEST(GemmPlan, AmpereGetsMmaSync) {
  const GemmPlan plan = plan_gemm({.shape = kLarge}, {}, kA100);
  EXPECT_EQ(describe(plan), "mma.sync 128x256");
  EXPECT_LE(busy_sms(plan), 108);
  EXPECT_TRUE(refuses([] { plan_gemm({.shape = kLarge, .format = Format::e4m3}, {}, kA100); },
                      {"e4m3", "Hopper"}));
  EXPECT_TRUE(
      refuses([] { plan_gemm({.shape = kLarge}, {.kernel = GemmKernel::wgmma}, kA100); }, {"8.0"}));
}

TEST(GemmPlan, EveryMmaSyncTileFitsEveryCard) {
  Card ada = kA100;
  ada.compute_capability = 89;
  ada.shared_bytes_per_block = 99 * 1024;
  for (const Card& card : {kA100, ada}) {
    for (const Math& math : kMaths) {
      for (const Tile tile : mma_sync_tiles(math)) {
        const MmaSyncFit fit = mma_sync_fit(math, tile, card);
        EXPECT_GE(fit.stages, 2);
        EXPECT_GE(fit.blocks_per_sm, 1);
        EXPECT_LE(fit.blocks_per_sm * fit.shared_bytes, card.shared_bytes_per_block);
      }
    }
  }
  EXPECT_EQ(plan_gemm({.shape = kLarge, .format = Format::e4m3}, {}, ada).kernel,
            GemmKernel::mma_sync);
}

TEST(GemmPlan, AmpereHasTilesForFewRowsAndSplitsALongK) {
  for (const Recipe recipe : {Recipe::plain, Recipe::w4a16}) {
    EXPECT_EQ(plan_gemm({.shape = {8, 14336, 4096}, .recipe = recipe}, {}, kA100).tiling.tile.m,
              16);
  }
  EXPECT_GT(plan_gemm({.shape = {128, 128, 1 << 17}}, {}, kA100).tiling.schedule.splits, 8);
}

TEST(GemmPlan, ALimitOfWorkspaceGivesUpSplittingKBeforeItRefuses) {
  EXPECT_EQ(on_h100({.shape = {512, 512, 1 << 17}, .workspace_limit = 0}).workspace_bytes, 0);
  EXPECT_TRUE(
      refuses([] { on_h100({.shape = kLarge, .format = Format::int4, .workspace_limit = 99}); },
              {"workspace_limit is 99"}));
}

TEST(GemmPlan, RefusesWithTheReason) {
  const auto refused = [](const GemmProblem& problem, const GemmOptions& options,
                          const char* word) {
    return refuses([&] { on_h100(problem, options); }, {word});
  };
  EXPECT_TRUE(refused({.shape = {200000, 200000, 200000}}, {}, "GB"));
  EXPECT_TRUE(refused({.shape = {1, 1, kMaxDimension}}, {}, "too long"));
  EXPECT_TRUE(refused({.shape = {-1, 1, 1}}, {}, "from 0"));
  EXPECT_TRUE(refused({.shape = kLarge, .format = Format::fp64}, {}, "cuBLASLt"));
  EXPECT_TRUE(refused({.shape = kLarge, .output = Format::int8}, {}, "cannot write"));
  EXPECT_TRUE(refused({.shape = kLarge, .c_stride = 100}, {}, "stride of C"));
  EXPECT_TRUE(refused({.shape = kLarge}, {.tile_m = 100}, "128x256"));
  EXPECT_TRUE(refused({.shape = kLarge}, {.cluster_m = 3}, "cluster"));
  EXPECT_TRUE(refused({.shape = kLarge}, {.split_k = 1000}, "split_k"));
}

}  // namespace
}  // namespace tj::plan
