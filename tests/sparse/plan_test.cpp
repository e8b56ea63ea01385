#include "sparse/plan.hpp"

#include <gmock/gmock.h>

#include <set>

#include "sparse/sparse_values.hpp"
#include "sparse/tiling.hpp"
#include "support/cards.hpp"
#include "support/refuses.hpp"

namespace tj::test {
namespace {

sparse::Plan planned(const GemmProblem& problem, const GemmOptions& options = {}) {
  return sparse::plan_product(problem, options, plan::kH100);
}

TEST(SparsePlan, EveryLegalTilingCoversTheProductOnceWithAKernelThatExists) {
  Random random(7);
  for (int round = 0; round < 40; ++round) {
    const WeightsFormat kind = kSparseKinds.at(round % kSparseKinds.size());
    const Shape shape{random.between(1, round % 3 == 0 ? 70 : 3000), random.between(1, 3000),
                      random.between(1, 3000)};
    const plan::GemmPlan product =
        planned({.shape = shape, .format = kind.format, .recipe = kind.recipe}).product;
    const auto tilings = sparse::legal_tilings(product, {}, plan::kH100);
    ASSERT_FALSE(tilings.empty());
    for (const auto& [tile, cluster, schedule] : tilings) {
      ASSERT_GE(sparse::math_row(product.problem, tile), 0);
      ASSERT_GE(schedule.patches_m * cluster.m * tile.m, shape.m);
      ASSERT_GE(schedule.patches_n * cluster.n * tile.n, shape.n);
      ASSERT_LE(schedule.clusters * cluster.size(), tile.shares_sm() ? 264 : 132);
      std::set<std::array<int, 3>> pieces;
      int blocks = 0;
      for (int item = 0; item < schedule.items(); ++item) {
        const plan::Work work = schedule.work(item);
        ASSERT_TRUE(pieces.insert({work.patch_m, work.patch_n, work.first_block}).second);
        blocks += work.blocks;
      }
      ASSERT_EQ(blocks, schedule.patches_m * schedule.patches_n * ((product.k_bytes + 127) / 128));
    }
  }
}

TEST(SparsePlan, SuitsTheTileToTheRowsAndCountsHalfTheProducts) {
  const sparse::Plan large = planned({.shape = {7680, 8192, 8192}});
  EXPECT_GE(large.product.tiling.tile.m * large.product.tiling.tile.n, 192 * 192);
  EXPECT_EQ(sparse::count_physical_macs(large), std::int64_t{7680} * 8192 * 4096);
  EXPECT_EQ(sparse::count_launches(large), 1);
  EXPECT_EQ(large.product.workspace_bytes, 0);
  EXPECT_EQ(planned({.shape = {3, 4096, 4096}}).product.tiling.tile.m, 16);

  const sparse::Plan quantised = planned({.shape = {500, 512, 512}, .recipe = Recipe::fp8});
  EXPECT_EQ(sparse::count_launches(quantised), 2);
  EXPECT_THAT(sparse::describe(quantised), testing::EndsWith("A quantised"));
  EXPECT_TRUE(sparse::is_product(quantised.product));
  EXPECT_FALSE(sparse::is_product(quantised.dense));
}

TEST(SparsePlan, RefusesWhatNoKernelDoes) {
  const auto refused = [](const GemmProblem& problem, const char* word) {
    return refuses([&] { planned(problem); }, {word});
  };
  const Shape shape{64, 64, 64};
  EXPECT_TRUE(refused({.shape = shape, .batch = 2}, "batch"));
  EXPECT_TRUE(refused({.shape = shape, .groups = 2}, "groups"));
  EXPECT_TRUE(refused({.shape = shape, .format = Format::e5m2}, "e5m2"));
  EXPECT_TRUE(refused({.shape = shape, .format = Format::int8, .epilogue = {.alpha = 2}}, "INT32"));
  EXPECT_TRUE(refused({.shape = {300000, 300000, 64}}, "GB"));
  EXPECT_TRUE(refuses([&] { planned({.shape = shape}, {.tile_m = 40}); }, {"16x128"}));
  EXPECT_TRUE(
      refuses([&] { sparse::plan_product({.shape = shape}, {}, plan::kA100); }, {"Hopper"}));
}

}  // namespace
}  // namespace tj::test
