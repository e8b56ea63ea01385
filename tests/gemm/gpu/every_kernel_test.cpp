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

TEST(GemmSanitize, Clusters) {
  TJ_REQUIRE_GPU();
  if (!on_hopper()) GTEST_SKIP() << "needs a Hopper GPU";
  std::vector<GemmCase> cases;
  for (const auto& [m, n] : {std::pair{2, 1}, {1, 2}, {2, 2}}) {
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
  TJ_REQUIRE_GPU();
  if (!on_hopper()) GTEST_SKIP() << "needs a Hopper GPU";
  expect_right({{{.shape = {20, 24, 4101}, .format = Format::fp32_split}, {.split_k = 1}}});
}

}  // namespace
}  // namespace tj::test
