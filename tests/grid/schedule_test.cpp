#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <sstream>
#include <thread>

#include "core/fail.hpp"
#include "grid/schedule/nested.hpp"
#include "grid/schedule/sa_cache.hpp"
#include "programs.hpp"
#include "support/refuses.hpp"
#include "tensorjoule/core/interruptible.hpp"

namespace tj::grid {
namespace {

std::int64_t any_up_to(std::int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(1, most + 1));
}

Shape any_shape() { return {any_up_to(13), any_up_to(13), any_up_to(13)}; }

Workload any_network() {
  Workload workload{.examples = any_up_to(11), .batch = any_up_to(12)};
  for (std::int64_t widths = 1 + any_up_to(4); widths > 0; --widths)
    workload.layers.push_back(any_up_to(8));
  return workload;
}

Nest any_levels() {
  Nest levels;
  for (std::int64_t i = 0, count = any_up_to(9); i < count; ++i) {
    levels.push_back({static_cast<Axis>(any_up_to(3) - 1),
                      static_cast<std::uint64_t>(any_up_to(3 + 2 * i)), any_up_to(4) > 1});
  }
  return levels;
}

std::uint64_t any_divisor(std::uint64_t n) {
  std::uint64_t divisor = any_up_to(static_cast<std::int64_t>(n));
  while (n % divisor != 0) --divisor;
  return divisor;
}

void check_product(const Plan& found, const Shape& shape) {
  const Score scored = score_text(emitted(found), {.verify = shape});
  RC_ASSERT(scored.verdict->correct);
  RC_ASSERT(scored.cost == found.cost);
  RC_ASSERT(lower_bound(product_workload(shape)) <= found.cost.steps);
}

void check_pass(const Plan& found, const Workload& workload) {
  std::vector<std::string> inputs;
  std::uint32_t state = any_up_to(1000);
  const auto matrix = [&](std::int64_t entries) {
    std::vector<std::int64_t> values(entries);
    for (std::int64_t& value : values) {
      state = state * 1664525 + 1013904223;
      inputs.push_back(std::to_string(value = std::int64_t{state >> 24} - 128));
    }
    return values;
  };
  std::vector<std::int64_t> rows = matrix(workload.examples * workload.layers[0]);
  for (std::size_t layer = 1; layer < workload.layers.size(); ++layer) {
    const std::int64_t k = workload.layers[layer - 1];
    const std::int64_t n = workload.layers[layer];
    const std::vector<std::int64_t> weights = matrix(k * n);
    std::vector<std::int64_t> next(workload.examples * n);
    for (std::int64_t at = 0; at < std::ssize(next); ++at) {
      for (std::int64_t p = 0; p < k; ++p)
        next[at] += rows[at / n * k + p] * weights[p * n + at % n];
    }
    rows = next;
  }
  const Score scored = score_text(emitted(found), {.inputs = inputs});
  RC_ASSERT(scored.outputs.size() == rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    RC_ASSERT(scored.outputs[i] == std::to_string(rows[i]));
  RC_ASSERT(scored.cost == found.cost);
  RC_ASSERT(lower_bound(workload) <= found.cost.steps);
}

RC_GTEST_PROP(Emit, EverySearchedProductCostsItsFormula, ()) {
  const Shape shape = any_shape();
  for (const Schedule schedule : {Schedule::naive, Schedule::sa_cache, Schedule::nested}) {
    check_product(plan(product_workload(shape), schedule), shape);
  }
}

RC_GTEST_PROP(Emit, AnyNestAndAnyPanelsCostTheirFormula, ()) {
  Shape shape = any_shape();
  check_product(plan(shape, Schedule::nested, to_string(any_levels())), shape);
  const Nest first = fitted(any_levels(), {13, static_cast<std::uint64_t>(shape.n), 13});
  shape.n += any_up_to(6);
  check_product(plan(shape, Schedule::nested, to_string(first) + "|" + to_string(any_levels())),
                shape);
}

RC_GTEST_PROP(Emit, AnyNetworkCostsItsFormula, ()) {
  const Workload workload = any_network();
  NestedPass pass(workload, {});
  std::vector<Tile> tiles;
  for (std::size_t i = 0; i < pass.stages().size(); ++i) {
    pass.set_nest(i, any_levels());
    tiles.push_back({any_divisor(pass.stages()[i].m), any_divisor(pass.stages()[i].n)});
  }
  check_pass(pass.plan(), workload);
  check_pass(sa_cache_plan(workload, tiles), workload);
}

RC_GTEST_PROP(Nested, IsNeverWorseThanSaCache, ()) {
  const Workload workload = any_network();
  const Plan nested = plan(workload, Schedule::nested);
  check_pass(nested, workload);
  RC_ASSERT(nested.rows <= workload.batch);
  RC_ASSERT(nested.cost.steps <= plan(workload, Schedule::sa_cache).cost.steps);
}

TEST(Nested, PricesKnownNests) {
  EXPECT_EQ(plan({16, 16, 16}, Schedule::nested, "k2 i4 j16 k16 I16").cost.steps, 69882U);
  EXPECT_EQ(plan({64, 64, 64}, Schedule::nested, "k2 j8 i16 k64 j64 I64").cost.steps, 5720006U);
  EXPECT_EQ(plan({8192, 8192, 8192}, Schedule::nested,
                 "k2 i8 j16 k32 i64 j128 k256 i512 j1024 k2048 i8192 j8192 K8192")
                .cost.steps,
            20581488989228U);
}

TEST(Nested, BeatsPowersOfTwoEvenAtAPrimeSize) {
  const Plan even = plan(product_workload({8192, 8192, 8192}), Schedule::nested);
  EXPECT_LE(even.cost.steps, 20581488989228U);
  EXPECT_EQ(plan({8192, 8192, 8192}, Schedule::nested, even.tiles).cost, even.cost);
  EXPECT_LE(plan(product_workload({8209, 8209, 8209}), Schedule::nested).cost.steps,
            even.cost.steps * 101 / 100);
}

TEST(Nested, StreamsTheStudysNetwork) {
  EXPECT_LE(plan({ciresan_layers(), 60000, 60000}, Schedule::nested).cost.steps, 23346648910144U);
}

TEST(Nested, StaysAboveTheBoundAtTheLargestSize) {
  const Workload largest = product_workload({kMaxDimension, kMaxDimension, kMaxDimension});
  const Count steps = plan(largest, Schedule::nested).cost.steps;
  EXPECT_GT(steps, lower_bound(largest));
  EXPECT_LT(steps, 2 * lower_bound(largest));
}

TEST(LowerBound, IsTightWhereTheBestProgramIsKnown) {
  // 1,2;mul 1,1,2;1
  EXPECT_EQ(lower_bound(product_workload({1, 1, 1})), 4U);
  // The terms in docs/internals/grid-bound.md: 240 + 112 + 40 + 30 + 16 + 7.
  EXPECT_EQ(lower_bound(product_workload({4, 4, 4})), 445U);
}

TEST(Emit, RefusesWhatItCannotWrite) {
  EXPECT_TRUE(refuses(
      [] {
        emitted(plan({8192, 8192, 8192}, Schedule::sa_cache, "256x128"));
      },
      {"limit"}));
  EXPECT_TRUE(refuses([] { plan({16, 16, 16}, Schedule::sa_cache, "3x4"); }, {"does not divide"}));
  EXPECT_TRUE(refuses([] { plan({16, 16, 16}, Schedule::nested, "8x4"); }, {"k2 i4"}));
  EXPECT_TRUE(refuses([] { plan({16, 16, 16}, Schedule::nested, "j16 | j2"); }, {"wider"}));
}

TEST(Spelling, SchedulesAndTilesAreReadAsOtherChoicesAndShapesAre) {
  EXPECT_EQ(parse_schedule(" SA_cache"), Schedule::sa_cache);
  EXPECT_TRUE(refuses([] { parse_schedule("best"); }, {"best", "naive sa-cache nested"}));
  EXPECT_EQ(plan({16, 16, 16}, Schedule::sa_cache, "8×4").tiles, "8x4");
}

TEST(Emit, CanBeInterruptedBeforeAnythingIsWritten) {
  for (const Schedule schedule : {Schedule::naive, Schedule::sa_cache}) {
    const Plan large = plan(product_workload({64, 64, 64}), schedule);
    std::ostringstream text;
    const Interruptible interruptible([] { refuse("interrupted"); });
    std::this_thread::sleep_for(std::chrono::milliseconds(60));  // until a check is due
    EXPECT_TRUE(refuses([&] { large.emit(text); }, {"interrupted"}));
    EXPECT_EQ(text.tellp(), 0);
  }
}

}  // namespace
}  // namespace tj::grid
