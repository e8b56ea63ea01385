// The routes that give the usual result for less energy: fp32-split's halves, offsets and hints.

#include <gmock/gmock.h>

#include <random>

#include "gemm/plan/halves_route.hpp"
#include "gemm/plan/toggles.hpp"
#include "gemm/plan/wide_tiles.hpp"
#include "gemm/reference/halves.hpp"
#include "support/cards.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/gemm/emulation.hpp"

namespace tj::plan {
namespace {

TEST(Halves, NeedAStrongProductForEachFaintElement) {
  using halves::Census;
  EXPECT_TRUE((Census{{.weak = 99}, {.weak = 99}}.allows_halves(100)));
  EXPECT_TRUE((Census{{.faint = 4, .weak = 50}, {.faint = 6, .weak = 40}}.allows_halves(100)));
  EXPECT_FALSE((Census{{.faint = 5, .weak = 50}, {.faint = 6, .weak = 40}}.allows_halves(100)));
  EXPECT_FALSE((Census{{}, {.not_finite = 1}}.allows_halves(100)));
}

TEST(Halves, StayWithinTheBoundOfFp32SplitOnAnySpread) {
  constexpr int kK = 96;
  std::mt19937_64 random(1);
  int halved = 0;
  int whole = 0;
  for (int spread = 0; spread < 120; ++spread) {
    std::vector<float> a(kK);
    std::vector<float> b(kK);
    double sum = 0;
    double magnitude = 0;
    for (int p = 0; p < kK; ++p) {
      // A's small elements meet B's large ones.
      const int drop = p % 3 == 0 ? spread / 3 : 0;
      std::normal_distribution<float> normal;
      a[p] = std::ldexp(normal(random), -drop);
      b[p] = std::ldexp(normal(random), p % 3 == 0 ? 0 : -(spread % 3) * spread / 6);
      sum += double{a[p]} * b[p];
      magnitude += std::abs(double{a[p]} * b[p]);
    }
    const auto on_tile = [&](Tile tile) {
      return emulate_gemm({.shape = {1, 1, kK}, .format = Format::fp32_split}, {a.data(), b.data()},
                          "h100", {.tile_m = tile.m, .tile_n = tile.n, .split_k = 1})
          .front();
    };
    const float result = on_tile(kHalvesTile);
    EXPECT_NEAR(result, sum, 0x1p-20 * magnitude) << spread;
    ++(result == on_tile({128, 128}) ? whole : halved);
  }
  EXPECT_GT(std::min(halved, whole), 10);
}

TEST(Halves, ArePlannedForLargeProductsOnly) {
  const auto has_route = [](const Shape& shape, const GemmOptions& options = {}) {
    return may_take_halves(
        plan_gemm({.shape = shape, .format = Format::fp32_split}, options, kH100));
  };
  EXPECT_TRUE(has_route({8192, 8192, 8192}));
  EXPECT_TRUE(has_route({2048, 2048, 1024}));
  EXPECT_FALSE(has_route({256, 256, 256}));
  EXPECT_FALSE(has_route({16, 8192, 8192}));
  EXPECT_FALSE(has_route({8192, 8192, 8192}, {.tile_n = 256}));
}

TEST(Offsets, DigitsSpellEveryTermThatALineCanHave) {
  for (const int k : {544, 2048, 2944, 8192, 65536}) {
    const int digits =
        plan_gemm({.shape = {128, 128, k}, .format = Format::int4}, {}, kA100).offset_digits;
    ASSERT_GT(digits, 0) << k;
    for (int term = -88 * k; term <= 64 * k; term += k / 8) {
      int spelt = 0;
      for (int i = 0; i < digits; ++i) {
        spelt += static_cast<std::int8_t>(digit_of(term, i, digits)) * digit_weight(i, digits);
      }
      ASSERT_EQ(spelt, term) << k;
    }
  }
}

TEST(Offsets, AreLeftOutWhereTheyWouldNotPay) {
  const auto digits = [](GemmProblem problem) {
    problem.format = Format::int4;
    return plan_gemm(problem, {}, kH100).offset_digits;
  };
  EXPECT_EQ(digits({.shape = {4096, 4096, 1024}}), 0);
  EXPECT_EQ(digits({.shape = {16, 4096, 4096}}), 0);
  EXPECT_EQ(digits({.shape = {4096, 4096, 4096}, .b = {Order::row_major}}), 0);
  EXPECT_EQ(digits({.shape = {4096, 4096, 4096}, .pointer_alignment = 4}), 0);
}

bool is_planned_wide(GemmProblem problem, const Card& card = kH100) {
  if (problem.shape.m == 0) problem.shape = {8192, 8192, 8192};
  return is_wide(plan_gemm(problem, {}, card).tiling.tile);
}

TEST(Hints, DecideTheSidesOfLargeInt8Products) {
  constexpr Format kInt8 = Format::int8;
  constexpr ValueHint kHint = ValueHint::non_negative;
  constexpr Shape kShort{8192, 8192, 2304};
  EXPECT_FALSE(is_planned_wide({.shape = kShort, .format = kInt8}));
  EXPECT_TRUE(is_planned_wide({.shape = kShort, .format = kInt8, .a_hint = kHint}));
  EXPECT_TRUE(is_planned_wide({.format = kInt8}));
  EXPECT_FALSE(is_planned_wide({.format = kInt8, .b_hint = kHint}));
  EXPECT_FALSE(is_planned_wide({.shape = {512, 512, 512}, .format = kInt8, .a_hint = kHint}));
}

TEST(WideTiles, ServeLongProductsThatFillThem) {
  EXPECT_TRUE(is_planned_wide({}));
  EXPECT_TRUE(is_planned_wide({.format = Format::bf16, .epilogue = {.bias = true}}));
  EXPECT_FALSE(is_planned_wide({}, kA100));
  EXPECT_FALSE(is_planned_wide({.shape = {8192, 8200, 8192}}));
  EXPECT_FALSE(is_planned_wide({.shape = {8192, 8192, 256}}));
  EXPECT_FALSE(is_planned_wide({.shape = {2048, 2048, 8192}}));
  EXPECT_FALSE(is_planned_wide({.format = Format::e4m3}));
  EXPECT_FALSE(is_planned_wide({.b = {Order::row_major}}));
  EXPECT_FALSE(is_planned_wide({.c_stride = 8193}));
  EXPECT_THROW(plan_gemm({.shape = {400, 408, 64}}, {.tile_m = 200}, kH100), Error);
  EXPECT_THROW(plan_gemm({.shape = {400, 400, 64}}, {.tile_m = 200, .cluster_n = -3}, kH100),
               Error);
}

}  // namespace
}  // namespace tj::plan
