// Small cases that between them launch every kernel. For compute-sanitizer:
//   compute-sanitizer gemm_tests --gtest_filter='*Sanitize*'

#include "gemm_case.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

constexpr Epilogue kWholeEpilogue{.alpha = 0.3F,
                                  .beta = 0.5F,
                                  .operand_scales = true,
                                  .column_scale = true,
                                  .bias = true,
                                  .relu = true};

std::vector<GemmProblem> each_arithmetic(Format format) {
  std::vector<GemmProblem> problems{{.format = format}};
  if (format == Format::e4m3 || format == Format::e5m2) {
    problems.push_back({.format = format, .accumulation = Accumulation::fast});
  }
  return problems;
}

TEST(GemmSanitize, EveryTileOnItsFastestPath) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    std::vector<GemmCase> cases;
    for (GemmProblem problem : each_arithmetic(format)) {
      problem.shape = {200, 272, k_blocks(format, 3.5)};
      for (GemmOptions options : every_kernel(problem)) {
        options.split_k = options.cluster_m = options.cluster_n = options.sm_limit = 1;
        cases.push_back({problem, options});
      }
    }
    expect_right(cases);
  }
}

TEST(GemmSanitize, WideTiles) {
  TJ_REQUIRE_HOPPER();
  std::vector<GemmCase> cases;
  for (const Format format :
       {Format::fp16, Format::bf16, Format::tf32, Format::e4m3, Format::int8}) {
    GemmProblem problem{.shape = {430, 272, k_blocks(format, 3.5)}, .format = format};
    if (is_fp8(format)) problem.accumulation = Accumulation::fast;
    cases.push_back({problem, {.tile_m = is_integer(format) ? 208 : 200, .sm_limit = 2}});
  }
  expect_right(cases);
}

TEST(GemmSanitize, Clusters) {
  TJ_REQUIRE_HOPPER();
  std::vector<GemmCase> cases;
  for (const auto& [m, n] : {std::pair{2, 1}, {1, 2}, {2, 2}, {4, 2}, {1, 4}}) {
    const GemmOptions options{.tile_m = 128,
                              .tile_n = 128,
                              .cluster_m = m,
                              .cluster_n = n,
                              .split_k = 1,
                              .sm_limit = m * n};
    cases.push_back({{.shape = {300, 304, 320}, .format = Format::int8}, options});
    cases.push_back(
        {{.shape = {304, 304, 200}, .a = {Order::column_major}, .b = {Order::row_major}}, options});
  }
  expect_right(cases);
}

TEST(GemmSanitize, RepackingSplitKAndEpilogues) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    GemmProblem odd{.shape = {67, 45, k_blocks(format, 2) + 3},
                    .format = format,
                    .a = {Order::column_major},
                    .pointer_alignment = 4,
                    .epilogue = kWholeEpilogue};
    if (format == Format::b1) odd.bit_product = BitProduct::plus_minus;
    expect_right({{odd, {.split_k = 1}}, {odd, {.split_k = 2}}});
  }
}

TEST(GemmSanitize, EveryOutputFormat) {
  TJ_REQUIRE_GPU();
  std::vector<GemmCase> cases;
  for (const Format output :
       {Format::fp32, Format::fp16, Format::bf16, Format::int32, Format::int8}) {
    const GemmProblem problem{.shape = {70, 144, 96},
                              .format = Format::int8,
                              .output = output,
                              .epilogue = {.bias = true, .relu = true}};
    cases.push_back({problem, {.tile_m = 128, .tile_n = 128}});
    cases.push_back({problem, {.kernel = GemmKernel::mma_sync}});
  }
  expect_right(cases);
}

TEST(GemmSanitize, EmptyShapes) {
  TJ_REQUIRE_GPU();
  std::vector<GemmCase> cases;
  for (const Format format : {Format::fp16, Format::int8}) {
    for (const Shape& shape : {Shape{0, 5, 8}, {5, 0, 8}, {0, 0, 0}, {33, 17, 0}}) {
      cases.push_back({{.shape = shape, .format = format}});
      cases.push_back({{.shape = shape, .format = format, .epilogue = kWholeEpilogue}});
    }
  }
  expect_right(cases);
}

TEST(GemmSanitize, SplitFp32AtLongK) {
  TJ_REQUIRE_HOPPER();
  expect_right({{{.shape = {20, 24, 4101}, .format = Format::fp32_split}, {.split_k = 1}}});
}

// Each way of multiplying on Hopper, but for the choice of a kernel.
std::vector<GemmProblem> each_hopper_arithmetic() {
  std::vector<GemmProblem> problems{{.format = Format::e4m3, .block_scales = BlockScales{}}};
  for (const RecipeTraits& row : kRecipes) {
    if (!row.own_kernel) continue;
    for (GemmProblem problem : each_arithmetic(row.format)) {
      problem.recipe = row.recipe;
      if (row.recipe == Recipe::plain && row.b.element != row.a.element)
        problem.b_format = row.b.element;
      problems.push_back(problem);
    }
  }
  return problems;
}

TEST(GemmSanitize, EverySwappedTile) {
  TJ_REQUIRE_HOPPER();
  for (GemmProblem problem : each_hopper_arithmetic()) {
    if (problem.format == Format::fp64_split) continue;  // which has one tile
    std::vector<GemmCase> cases;
    for (GemmOptions options : swapped_tiles(problem)) {
      problem.shape = {options.tile_m + 3, 136,
                       std::max<std::int64_t>(k_blocks(problem.format, 3.5), 448)};
      options.split_k = options.sm_limit = 1;
      cases.push_back({problem, options});
    }
    ASSERT_FALSE(cases.empty()) << describe(problem, {});
    cases.push_back(cases.front());
    cases.back().options.split_k = 2;
    cases.back().options.sm_limit = 0;
    expect_right(cases);
  }
}

TEST(GemmSanitize, BlockScalesAndMixedFp8OnEveryTile) {
  TJ_REQUIRE_HOPPER();
  for (GemmProblem problem : each_hopper_arithmetic()) {
    if (!problem.block_scales && !problem.b_format) continue;
    problem.shape = {200, 272, 448};
    std::vector<GemmCase> cases;
    for (GemmOptions options : wgmma_tiles(problem)) {
      options.split_k = options.cluster_m = options.cluster_n = options.sm_limit = 1;
      cases.push_back({problem, options});
    }
    expect_right(plannable(cases, 0.3));
  }
}

TEST(GemmSanitize, BatchesGroupsAndModelEpilogues) {
  TJ_REQUIRE_GPU();
  const GemmProblem problem{.shape = {150, 72, 136},
                            .epilogue = {.bias = true,
                                         .row_scale = true,
                                         .residual = true,
                                         .activation = Activation::gelu,
                                         .bias_format = Format::fp16}};
  std::vector<GemmCase> cases;
  for (const GemmOptions& options : every_kernel(problem)) {
    cases.push_back({problem, options});
    cases.back().problem.batch = 2;
    if (options.kernel == GemmKernel::mma_sync) continue;
    cases.push_back({.problem = problem, .options = options, .group_ends = {5, 5, 140}});
    cases.back().problem.groups = 3;
  }
  expect_right(plannable(cases, 0.6));
}

}  // namespace
}  // namespace tj::test
