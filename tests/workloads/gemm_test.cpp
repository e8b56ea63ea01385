#include "tensorjoule/workloads/gemm.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "contest/contest.hpp"
#include "gemm/plan/gemm_plan.hpp"
#include "support/cards.hpp"
#include "support/refuses.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/record/kinds.hpp"
#include "workloads/gemm/entries.hpp"

namespace tj::workloads {
namespace {

// Such as "own fp16 + cublaslt fp16; own b1".
std::string gemm_line_up(const GemmStudyOptions& options) {
  std::string text;
  for (const GemmContest& contest : gemm_contests(options)) {
    if (!text.empty()) text += "; ";
    for (const GemmEntry& entry : contest) {
      if (&entry != &contest.front()) text += " + ";
      text.append(name(entry.impl)).append(" ").append(name(entry.problem.format));
      const Json row = gemm_identity(entry, options);
      for (const char* trait : {"b_format", "recipe", "scales", "epilogue"}) {
        if (row.value(trait, "plain") != "plain") text.append(" ").append(row.value(trait, ""));
      }
      if (entry.cold) text += " cold";
    }
  }
  return text;
}

GemmStudyOptions small_gemm(std::vector<Format> formats) {
  return {.shapes = {{64, 32, 16}}, .formats = std::move(formats)};
}

void expect_gemm_refusal(const GemmStudyOptions& options, const std::string& words) {
  EXPECT_TRUE(refuses([&] { study_gemm(options); }, {words}));
}

TEST(GemmStudy, PairsEachFormatWithItsBaseline) {
  EXPECT_EQ(gemm_formats().size(), 12U);
  EXPECT_EQ(gemm_line_up(small_gemm(gemm_formats())),
            "own fp64-split + cublaslt fp64; "
            "own fp32-split + cublaslt fp32; own tf32 + cublaslt tf32; "
            "own fp16 + cublaslt fp16; own bf16 + cublaslt bf16; own e4m3 + cublaslt e4m3; "
            "own e5m2; own int8 + cublaslt int8; own int4; own b1");
}

TEST(GemmStudy, AllFormatsAreThoseThatSuitTheOptions) {
  const auto has_fp64_split = [](const GemmStudyOptions& options) {
    return std::ranges::count(formats_that_suit(options), Format::fp64_split) > 0;
  };
  EXPECT_EQ(formats_that_suit({}), gemm_formats());
  EXPECT_EQ(formats_that_suit({.recipes = {Recipe::mxfp4}}), std::vector{Format::bf16});
  EXPECT_TRUE(has_fp64_split({.planner = {.tile_m = 128, .tile_n = 256, .split_k = 1}}));
  EXPECT_FALSE(has_fp64_split({.planner = {.tile_m = 128, .tile_n = 128}}));
  EXPECT_FALSE(has_fp64_split({.planner = {.split_k = 2}}));
  EXPECT_FALSE(has_fp64_split({.planner = {.kernel = GemmKernel::swapped}}));
  EXPECT_FALSE(has_fp64_split({.groups = 4}));
}

TEST(GemmStudy, AllFormatsLeaveOutThoseThatCannotScaleOrFuse) {
  using enum EpilogueStep;
  const auto left_out = [](GemmStudyOptions options) {
    std::string names;
    options.shapes = {{256, 256, 256}};
    options.formats = formats_that_suit(
        options, [&](Format format, auto /*why*/) { names.append(name(format)).append(" "); });
    for (const GemmContest& contest : gemm_contests(options)) {
      for (const GemmEntry& entry : contest) {
        if (entry.impl == GemmImpl::own) plan::plan_gemm(entry.problem, {}, plan::kH100);
      }
    }
    return names;
  };
  EXPECT_EQ(left_out({}), "");
  EXPECT_EQ(left_out({.epilogue = {bias, residual, gelu}}), "fp64-split int8 int4 b1 ");
  EXPECT_EQ(left_out({.scales = {GemmScales::block}}), "e5m2 ");
  EXPECT_EQ(left_out({.scales = {GemmScales::row_column}}), "");
  EXPECT_EQ(left_out({.recipes = {Recipe::w8a8}, .epilogue = {relu}}), "");
  EXPECT_TRUE(refuses([&] { left_out({.epilogue = {gelu, relu}}); }, {"choose one"}));
  EXPECT_TRUE(refuses([&] { left_out({.recipes = {Recipe::fp8}, .batch = 2}); }, {"one matrix"}));
}

TEST(GemmStudy, MeasuresWhatWasAskedOnce) {
  GemmStudyOptions options = small_gemm({Format::fp32, Format::fp32});
  options.shapes.push_back(options.shapes.front());
  EXPECT_EQ(gemm_line_up(options), "cublaslt fp32");
  options.formats = {Format::fp32_split, Format::int8};
  options.impls = {GemmImpl::own};
  EXPECT_EQ(gemm_line_up(options), "own fp32-split; own int8");
}

TEST(GemmStudy, TheSuiteRunsInFp16AndInt8) {
  EXPECT_GE(gemm_suite().size(), 12U);
  const std::vector<GemmContest> contests = gemm_contests({.suite = true});
  ASSERT_EQ(contests.size(), 2 * (gemm_suite().size() + gemm_decode_suite().size()));
  for (const GemmContest& contest : contests) {
    const bool decodes = std::ranges::count(gemm_decode_suite(), contest[0].problem.shape) > 0;
    for (const GemmEntry& entry : contest) EXPECT_EQ(entry.cold, decodes);
  }
}

TEST(GemmStudy, NarrowWeightsAreColdAndShareOneBaseline) {
  GemmStudyOptions options{.shapes = {{16, 256, 512}},
                           .recipes = {Recipe::plain, Recipe::w4a16, Recipe::fp8, Recipe::mxfp4}};
  EXPECT_EQ(gemm_line_up(options),
            "own bf16 + own bf16 fp8 + cublaslt bf16; "
            "own bf16 w4a16 cold + own bf16 mxfp4 cold + cublaslt bf16 cold");
  options.cold = true;
  options.formats = {Format::fp16, Format::bf16};
  options.recipes = {Recipe::w8a8, Recipe::mxfp6};
  EXPECT_EQ(gemm_line_up(options),
            "own fp16 w8a8 cold + cublaslt fp16 cold; "
            "own bf16 w8a8 cold + own bf16 mxfp6 cold + cublaslt bf16 cold");

  const GemmContest contest = gemm_contests(options).front();
  EXPECT_TRUE(contest[0].problem.constant_b);
  EXPECT_EQ(gemm_identity(contest[0], options)["constant_b"], true);
  EXPECT_EQ(gemm_identity(contest[1], options)["cold"], true);
  EXPECT_FALSE(gemm_identity(contest[1], options).contains("constant_b"));
}

TEST(GemmStudy, ScalesAreMeasuredBesideTheUnscaledProduct) {
  GemmStudyOptions options = small_gemm({});
  options.scales = {GemmScales::block, GemmScales::row_column};
  EXPECT_EQ(gemm_line_up(options),
            "own e4m3 + own e4m3 block + own e4m3 row-column + cublaslt e4m3");
  options = small_gemm({Format::e5m2, Format::e4m3, Format::fp16});
  options.b_format = Format::e4m3;
  options.impls = {GemmImpl::own};
  EXPECT_EQ(gemm_line_up(options), "own e5m2 e4m3; own e4m3; own fp16");
}

TEST(GemmStudy, AnEpilogueIsMeasuredBesideEachBareProduct) {
  using enum EpilogueStep;
  GemmStudyOptions options{.shapes = {{16, 256, 512}},
                           .recipes = {Recipe::plain, Recipe::fp8},
                           .epilogue = {gelu_tanh, bias}};
  EXPECT_EQ(gemm_line_up(options),
            "own bf16 + own bf16 bias+gelu-tanh + own bf16 fp8 + own bf16 fp8 bias+gelu-tanh + "
            "cublaslt bf16");
  EXPECT_EQ(gemm_contests(options).at(0).at(1).problem.epilogue.bias_format, Format::bf16);

  options.epilogue = {gelu, silu};
  expect_gemm_refusal(options, "two activations");
  options.epilogue = {gelu, relu};
  expect_gemm_refusal(options, "choose one");
  options = small_gemm({Format::int8});
  options.epilogue = {residual};
  expect_gemm_refusal(options, "floating point");
  options.formats = {Format::fp64};
  expect_gemm_refusal(options, "--epilogue applies only to our own");
}

TEST(GemmStudy, RowsOfDifferentWorkAreNeverTakenForEachOther) {
  const std::vector<Shape> shape{{64, 128, 128}};
  const std::vector<Format> fp8{Format::e4m3};
  std::vector<Json> rows;
  for (GemmStudyOptions options : std::vector<GemmStudyOptions>{
           {.formats = fp8, .scales = {GemmScales::block, GemmScales::row_column}},
           {.formats = fp8, .b_format = Format::e5m2},
           {.formats = fp8, .cold = true},
           {.formats = fp8, .batch = 2},
           {.formats = fp8, .groups = 1},
           {.formats = fp8, .groups = 2},
           {.formats = fp8, .planner = {.sm_limit = 8}},
           {.recipes = {Recipe::w4a16, Recipe::w8a16}},
           {.recipes = {Recipe::w4a16}, .weight_group = 32},
           {.epilogue = {EpilogueStep::silu}}}) {
    options.shapes = shape;
    options.impls = {GemmImpl::own};
    for (const GemmContest& contest : gemm_contests(options)) {
      for (const GemmEntry& entry : contest) rows.push_back(gemm_identity(entry, options));
    }
  }
  ASSERT_EQ(rows.size(), 14U);
  EXPECT_EQ(group_by_work(pointers_to(rows)).size(), rows.size());
  EXPECT_EQ(rows[0]["macs"], "1048576");
  EXPECT_EQ(rows[5]["macs"], "2097152") << "a batch multiplies the work";
  EXPECT_EQ(rows[7]["macs"], "1048576") << "groups share it out";
}

TEST(GemmStudy, ColdWeightsFillL2FourTimesInWholeGraphs) {
  constexpr std::int64_t kL2 = 50 << 20;
  for (std::int64_t bytes = 8 << 10; bytes < 8 * kL2; bytes += bytes / 7) {
    const std::int64_t copies = cold_copies(bytes, kL2);
    EXPECT_GE(copies * bytes, 4 * kL2);
    EXPECT_LT(copies / 2 * bytes, 4 * kL2);
    EXPECT_EQ(std::lcm(copies, contest::kCallsPerGraph),
              std::max<std::int64_t>(copies, contest::kCallsPerGraph));
  }
  const auto bytes_of = [](GemmProblem problem) {
    problem.shape = {1, 256, 1024};
    return weight_bytes(resolved(problem));
  };
  EXPECT_EQ(bytes_of({.groups = 3}), 3 * 256 * 1024 * 2);
  EXPECT_EQ(bytes_of({.recipe = Recipe::w4a16}), 256 * 1024 / 2 + 256 * 8 * 4);
}

TEST(GemmStudy, GroupsAreUnevenAndSeeded) {
  const std::vector<std::int32_t> ends = gemm_group_ends(16384, 64, 1);
  ASSERT_EQ(ends.size(), 64U);
  EXPECT_EQ(ends.back(), 16384);
  std::vector<std::int32_t> sizes(ends.size());
  std::adjacent_difference(ends.begin(), ends.end(), sizes.begin());
  EXPECT_GE(std::ranges::min(sizes), 0);
  EXPECT_LT(std::ranges::min(sizes), 64);
  EXPECT_GT(std::ranges::max(sizes), 512);
  EXPECT_EQ(ends, gemm_group_ends(16384, 64, 1));
  EXPECT_NE(ends, gemm_group_ends(16384, 64, 2));
}

TEST(GemmStudy, ListsModelLayersAndRandomShapes) {
  const std::vector<GemmContest> layers = gemm_contests({.layer_rows = {1, 32}});
  EXPECT_EQ(layers.size(), 2U * 12 * 2) << "in BF16 and FP16";
  EXPECT_TRUE(layers.back().back().cold);
  EXPECT_EQ(layers.back().back().problem.shape, (Shape{32, 8192, 28672}));

  std::vector<std::int64_t> sides;
  for (const auto& [m, n, k] : gemm_random_shapes(1000, 1)) sides.insert(sides.end(), {m, n, k});
  EXPECT_TRUE(std::ranges::all_of(sides, [](std::int64_t side) { return side % 8 == 0; }));
  EXPECT_EQ(std::ranges::min(sides), 64);
  EXPECT_NEAR(std::ranges::max(sides), 5950, 50);
  EXPECT_NE(gemm_random_shapes(30, 1), gemm_random_shapes(30, 2));
  EXPECT_EQ(gemm_contests({.random_shapes = 30}).size(), 60U) << "in FP16 and INT8";
}

TEST(GemmStudy, RefusesWhatARecipeOrARotationCannotDo) {
  const std::vector<Shape> layer{{8, 128, 128}};
  const std::vector<Recipe> w4{Recipe::w4a16};
  expect_gemm_refusal({.shapes = layer, .formats = {Format::int8}, .recipes = w4}, "bf16 fp16");
  expect_gemm_refusal(
      {.shapes = layer, .formats = {Format::fp16}, .recipes = {Recipe::plain, Recipe::mxfp4}},
      "mxfp4 does not take fp16");
  expect_gemm_refusal({.shapes = layer, .impls = {GemmImpl::cublaslt}, .recipes = w4}, "w4a16");
  expect_gemm_refusal({.shapes = layer, .recipes = w4, .weight_group = 48}, "48");
  expect_gemm_refusal({.shapes = layer, .recipes = w4, .batch = 2}, "one matrix");
  expect_gemm_refusal({.shapes = layer, .weight_group = 32}, "--recipe w4a16");
  expect_gemm_refusal({.shapes = layer, .b_format = Format::e5m2}, "--b-format");
  expect_gemm_refusal({.shapes = layer, .formats = {Format::bf16}, .scales = {GemmScales::block}},
                      "--scales");
  expect_gemm_refusal({.shapes = layer, .formats = {Format::e5m2}, .scales = {GemmScales::block}},
                      "e4m3");
  expect_gemm_refusal({.shapes = {{8, 8, 8}}, .cold = true}, "cold");
  expect_gemm_refusal({.shapes = layer, .batch = 0}, "batch");
  expect_gemm_refusal({.shapes = layer, .batch = 2, .groups = 2}, "not both");
  expect_gemm_refusal({.shapes = layer, .groups = 1025}, "1024");
  expect_gemm_refusal({.random_shapes = 1001}, "1000");
}

TEST(GemmStudy, OptionsReachOnlyTheirOwnFormats) {
  GemmStudyOptions options = small_gemm({Format::e4m3, Format::b1});
  options.accumulation = Accumulation::fast;
  options.bit_product = BitProduct::hamming;
  const auto contests = gemm_contests(options);
  const Json fp8 = gemm_identity(contests.at(0).at(1), options);
  const Json bit = gemm_identity(contests.at(1).at(0), options);
  EXPECT_EQ(fp8["accumulation"], "fast");
  EXPECT_EQ(fp8["output_format"], "bf16");
  EXPECT_FALSE(fp8.contains("bit_product"));
  EXPECT_EQ(bit["bit_product"], "hamming");
  EXPECT_EQ(bit["macs"], "32768");
  EXPECT_FALSE(bit.contains("accumulation"));
}

TEST(GemmStudy, ResumingSkipsOnlyWholeVerifiedContests) {
  GemmStudyOptions options = small_gemm({Format::fp16, Format::b1});
  for (const GemmContest& contest : gemm_contests(options)) {
    for (const GemmEntry& entry : contest) {
      Json row = Json::parse(gemm_identity(entry, options).dump());
      row["verified"] = true;
      options.finished_rows.push_back(row);
    }
  }
  options.finished_rows.emplace_back("not a row");
  EXPECT_TRUE(study_gemm(options).rows.empty());

  options.finished_rows[1]["verified"] = false;
  EXPECT_EQ(gemm_line_up(options), "own fp16 + cublaslt fp16");
  options.seed = 2;
  EXPECT_EQ(gemm_contests(options).size(), 2U);
}

TEST(GemmStudy, RefusesBadInputBeforeLookingForAGpu) {
  const std::vector<Shape> cube{{8, 8, 8}};
  expect_gemm_refusal({}, "--suite");
  expect_gemm_refusal({.shapes = {{8, 0, 8}}}, "8x0x8");
  expect_gemm_refusal({.shapes = {{1 << 30, 1 << 30, 1 << 30}}}, "too large");
  expect_gemm_refusal(small_gemm({Format::int32}), "int32");
  expect_gemm_refusal({.shapes = cube, .impls = {}}, "implementation");
  expect_gemm_refusal({.shapes = cube, .formats = {Format::fp32}, .impls = {GemmImpl::own}},
                      "--impl cublaslt");
  expect_gemm_refusal({.shapes = cube, .formats = {Format::e5m2}, .impls = {GemmImpl::cublaslt}},
                      "e5m2");
  expect_gemm_refusal({.shapes = cube, .accumulation = Accumulation::fast}, "FP8");
  expect_gemm_refusal({.shapes = cube, .bit_product = BitProduct::hamming}, "b1");
  expect_gemm_refusal({.shapes = cube, .formats = {Format::fp64}, .planner = {.split_k = 2}},
                      "planner");
  expect_gemm_refusal({.shapes = cube, .search_effort = NAN}, "effort");
}

TEST(GemmStudy, SummarisesRatiosByFormat) {
  const auto row = [](const char* shape, const char* format, Json ratio) {
    return Json{{"workload", "gemm"},
                {"shape", shape},
                {"format", format},
                {"versus", {{"seconds_ratio", std::move(ratio)}}}};
  };
  Record record;
  record.rows = {row("1x1x1", "fp16", 0.5), row("2x3x4", "fp16", 8), row("5x5x5", "int8", 9),
                 row("6x6x6", "fp16", nullptr), Json{{"workload", "gemm"}, {"format", "fp16"}}};
  const RatioSummary summary = summarise_gemm_ratio(record, Format::fp16, "seconds_ratio");
  EXPECT_EQ(summary.shapes, 2);
  EXPECT_DOUBLE_EQ(summary.geometric_mean, 2);
  EXPECT_EQ(summary.worst, 8);
  EXPECT_EQ(summary.worst_shape, (Shape{2, 3, 4}));
  EXPECT_EQ(summarise_gemm_ratio(record, Format::fp16, "net_joules_ratio").shapes, 0);
}

TEST(GemmStudy, NamesIgnoreCaseAndPunctuation) {
  EXPECT_EQ(parse_gemm_impl("cuBLASLt"), GemmImpl::cublaslt);
  EXPECT_EQ(parse_gemm_kernel("mma.sync"), GemmKernel::mma_sync);
  EXPECT_EQ(parse_gemm_kernel("Swapped"), GemmKernel::swapped);
  EXPECT_EQ(parse_gemm_scales("row_column"), GemmScales::row_column);
  EXPECT_EQ(parse_bit_product("plus_minus"), BitProduct::plus_minus);
  EXPECT_EQ(parse_accumulation(name(Accumulation::fast)), Accumulation::fast);
  EXPECT_THROW(parse_gemm_impl("cutlass"), Error);
}

}  // namespace
}  // namespace tj::workloads
