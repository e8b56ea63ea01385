#include <array>
#include <span>

#include "case_maker.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

void expect_random_cases(Format format, int count, GemmCase (CaseMaker::*make)()) {
  CaseMaker maker(format, count);
  SCOPED_TRACE(name(format));
  expect_right(cases_from(count, [&] { return (maker.*make)(); }));
}

TEST(GemmRandom, PlannerChoices) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    expect_random_cases(format, 30, &CaseMaker::with_planner_choices);
  }
}

TEST(GemmRandom, ForcedWgmmaTilings) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kOwnFormats) expect_random_cases(format, 60, &CaseMaker::on_wgmma);
}

TEST(GemmRandom, ForcedMmaSync) {
  TJ_REQUIRE_GPU();
  for (const Format format : mma_sync_formats_here()) {
    expect_random_cases(format, 50, &CaseMaker::on_mma_sync);
  }
}

TEST(GemmRandom, FewRows) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here())
    expect_random_cases(format, 16, &CaseMaker::with_few_rows);
}

TEST(GemmRandom, ForcedSwappedTilings) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kOwnFormats) {
    SCOPED_TRACE(name(format));
    CaseMaker maker(format, 1);
    expect_right(
        plannable(cases_from(36, [&] { return maker.swapped(maker.with_few_rows()); }), 0.6));
  }
}

TEST(GemmRandom, SwappedTilesOfManyRows) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kOwnFormats) {
    SCOPED_TRACE(name(format));
    CaseMaker maker(format, 2);
    expect_right(plannable(
        cases_from(12, [&] { return maker.swapped(maker.with_planner_choices()); }), 0.3));
  }
}

constexpr std::array kWideFormats{Format::fp16, Format::bf16, Format::tf32,
                                  Format::e4m3, Format::int8, Format::int4};

TEST(GemmRandom, WideTiles) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kWideFormats)
    expect_random_cases(format, 24, &CaseMaker::on_wide_tile);
}

void expect_model_epilogues(std::span<const Format> formats, GemmCase (CaseMaker::*make)()) {
  for (const Format format : formats) {
    SCOPED_TRACE(name(format));
    CaseMaker maker(format, 3);
    expect_right(cases_from(12, [&] { return maker.with_model_epilogue((maker.*make)()); }));
  }
}

TEST(GemmEpilogues, OnPlannerChoices) {
  TJ_REQUIRE_GPU();
  expect_model_epilogues(own_formats_here(), &CaseMaker::with_few_rows);
}

TEST(GemmEpilogues, OnWgmma) {
  TJ_REQUIRE_HOPPER();
  expect_model_epilogues(kOwnFormats, &CaseMaker::on_wgmma);
}

TEST(GemmEpilogues, OnWideTiles) {
  TJ_REQUIRE_HOPPER();
  expect_model_epilogues(kWideFormats, &CaseMaker::on_wide_tile);
}

TEST(GemmEpilogues, OnMmaSync) {
  TJ_REQUIRE_GPU();
  expect_model_epilogues(mma_sync_formats_here(), &CaseMaker::on_mma_sync);
}

TEST(GemmEpilogues, OnSwapped) {
  TJ_REQUIRE_HOPPER();
  for (const Format format : kOwnFormats) {
    SCOPED_TRACE(name(format));
    CaseMaker maker(format, 4);
    const auto make = [&] {
      return maker.swapped(maker.with_model_epilogue(maker.with_few_rows()));
    };
    expect_right(plannable(cases_from(12, make), 0.5));
  }
}

}  // namespace
}  // namespace tj::test
