// Batched and grouped products.

#include <climits>

#include "case_maker.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

GemmCase one_of_many(CaseMaker& maker) {
  GemmCase made = maker.with_small_shape();
  return maker.chance(3) ? maker.with_model_epilogue(made) : made;
}

TEST(GemmBatches, PlannerChoices) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    CaseMaker maker(format, 30);
    expect_right(cases_from(12, [&] { return maker.batched(one_of_many(maker)); }));
  }
}

TEST(GemmBatches, ForcedWgmmaTilings) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kOwnFormats) {
    CaseMaker maker(format, 31);
    expect_right(plannable(
        cases_from(16, [&] { return maker.wgmma(maker.batched(one_of_many(maker))); }), 0.25));
  }
}

TEST(GemmBatches, ForcedMmaSync) {
  TJ_REQUIRE_GPU();
  for (const Format format : mma_sync_formats_here()) {
    CaseMaker maker(format, 32);
    expect_right(plannable(
        cases_from(12, [&] { return maker.mma_sync(maker.batched(one_of_many(maker))); }), 0.25));
  }
}

TEST(GemmBatches, MoreMatricesThanSms) {
  TJ_REQUIRE_GPU();
  expect_right({{{.shape = {5, 24, 40}, .batch = 700}}, {{.shape = {3, 7, 9}, .batch = 700}}});
}

// Such results are too many for L2, and leave by the warps' own stores. Rows end at every place
// within a run, and tiles past the last row.
TEST(GemmBatches, ManyResultsOfAShortK) {
  TJ_REQUIRE_HOPPER();
  const GemmOptions widest{.tile_m = 128, .tile_n = 256};
  std::vector<GemmCase> cases;
  for (const std::int64_t n : {264, 328, 512}) {
    cases.push_back({{.shape = {201, n, 8}, .format = Format::bf16, .batch = 260}, widest});
  }
  cases.push_back({{.shape = {70, 200, 16}, .format = Format::fp16, .batch = 1200},
                   {.tile_m = 64, .tile_n = 128}});
  cases.push_back({{.shape = {53'000, 264, 8}, .format = Format::fp16, .groups = 3}, widest});
  cases.back().group_ends = {1001, 1001, 52'990};
  cases.front().problem.epilogue.bias = true;
  cases.front().problem.c_stride = 280;
  expect_right(cases);
}

TEST(GemmBatches, BlockScales) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(Format::e4m3, 33);
  expect_right(
      cases_from(12, [&] { return maker.batched(maker.with_block_scales(one_of_many(maker))); }));
}

TEST(GemmGroups, PlannerChoices) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kOwnFormats) {
    SCOPED_TRACE(name(format));
    CaseMaker maker(format, 34);
    expect_right(plannable(cases_from(12, [&] { return maker.grouped(one_of_many(maker)); }), 0.6));
  }
}

TEST(GemmGroups, ForcedTilings) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : {Format::bf16, Format::e4m3, Format::int8}) {
    CaseMaker maker(format, 35);
    const auto make = [&] {
      GemmCase made = maker.wgmma(maker.grouped(one_of_many(maker)));
      made.options.split_k = 1;
      return made;
    };
    expect_right(plannable(cases_from(32, make), 0.5));
  }
}

TEST(GemmGroups, BlockScales) {
  TJ_REQUIRE_HOPPER();
  CaseMaker maker(Format::e4m3, 36);
  const auto make = [&] { return maker.grouped(maker.with_block_scales(one_of_many(maker))); };
  expect_right(plannable(cases_from(16, make), 0.6));
}

TEST(GemmGroups, AwkwardEnds) {
  TJ_REQUIRE_HOPPER();
  std::vector<std::int32_t> many(300);
  for (int group = 0; group < std::ssize(many); ++group) many[group] = group / 3 * 3;
  const std::vector<std::vector<std::int32_t>> all_ends{{0, 0, 0},
                                                        {0, 0, 300},
                                                        {300, 300, 300},
                                                        {1, 2, 3},
                                                        {64, 192, 256},
                                                        {127, 129, 299},
                                                        {200, 50, 250},
                                                        {-5, 100, 90},
                                                        {100, 999, 200},
                                                        {INT_MIN, INT_MAX},
                                                        many};
  std::vector<GemmCase> cases;
  for (const std::vector<std::int32_t>& ends : all_ends) {
    GemmCase made{.problem = {.shape = {300, ends == many ? 16 : 136, 72},
                              .format = Format::bf16,
                              .groups = std::ssize(ends)},
                  .group_ends = ends};
    cases.push_back(made);
    made.problem.epilogue = {.column_scale = true, .bias = true, .residual = true};
    made.options.sm_limit = 2;
    cases.push_back(made);
  }
  cases.push_back({.problem = {.shape = {0, 136, 72}, .groups = 2}, .group_ends = {0, 0}});
  cases.push_back({.problem = {.shape = {9, 136, 0}, .groups = 2}, .group_ends = {4, 7}});
  expect_right(cases);
}

}  // namespace
}  // namespace tj::test
