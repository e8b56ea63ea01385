#include "baseline/gpu/cublaslt.hpp"

#include "baseline/gpu/cublaslt_library.hpp"
#include "gemm_case.hpp"
#include "gpu/stream.hpp"
#include "large_case.hpp"
#include "support/refuses.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/core/error.hpp"

namespace tj::test {
namespace {

using gemm::CublasLtGemm;

// The search leaves its own C filled in, so a fresh one is checked.
void expect_baseline_right(const GemmProblem& asked) {
  SCOPED_TRACE(describe(asked, {}));
  const LargeCase large(CublasLtGemm::padded_if_needed(asked));
  const gpu::Buffer searched = large.poisoned_c();
  const CublasLtGemm baseline(large.problem(), large.operands(searched), 0.3);
  const gpu::Buffer c = large.poisoned_c();
  gpu::Graph([&](Stream stream) { baseline.run(large.operands(c), stream); }).launch(nullptr);
  const gemm::Verification found = large.verify(c);
  EXPECT_TRUE(found.passed()) << baseline.description() << ": " << found.failure;
  if (asked.format == Format::fp32) {
    EXPECT_LT(found.relative_error, 2e-5) << "strict FP32 must not use TF32";
  }
}

TEST(CublasLt, IsRightInEveryFormatAtTidyOddAndLongShapes) {
  TJ_REQUIRE_GPU();
  std::vector<GemmProblem> problems;
  for (const Format format :
       {Format::fp64, Format::fp32, Format::tf32, Format::fp16, Format::bf16, Format::int8}) {
    problems.push_back({.format = format});
  }
  if (gpu::current_device().compute_capability >= 89) {
    problems.push_back({.format = Format::e4m3});
    problems.push_back({.format = Format::e4m3, .accumulation = Accumulation::fast});
  }
  for (GemmProblem& problem : problems) {
    for (const Shape& shape : {Shape{512, 768, 1024}, {33, 47, 101}, {16, 64, 32768}}) {
      problem.shape = shape;
      expect_baseline_right(problem);
    }
  }
}

TEST(CublasLt, IsRightInEveryLayout) {
  TJ_REQUIRE_GPU();
  for (const Order a : {Order::row_major, Order::column_major}) {
    for (const Order b : {Order::row_major, Order::column_major}) {
      expect_baseline_right({.shape = {48, 80, 112}, .a = {a, 128}, .b = {b, 136}, .c_stride = 96});
    }
  }
}

TEST(CublasLt, PadsOnlyWhatItMust) {
  TJ_REQUIRE_GPU();
  const auto padded = [](Shape shape, Format format) {
    return to_string(CublasLtGemm::padded_if_needed({.shape = shape, .format = format}).shape);
  };
  EXPECT_EQ(padded({33, 47, 101}, Format::fp16), "33x47x101");
  EXPECT_EQ(padded({64, 64, 64}, Format::int8), "64x64x64");
  EXPECT_EQ(padded({64, 47, 101}, Format::int8), "64x48x112");
}

TEST(CublasLt, LoadsTheVersionOfOurHeadersWithoutAGpu) {
  EXPECT_EQ(static_cast<int>(gemm::cublaslt().version() / 10000), CUBLAS_VER_MAJOR);
  EXPECT_THROW(gemm::check_cublaslt(CUBLAS_STATUS_NOT_SUPPORTED, "testing"), Error);
}

TEST(CublasLt, RefusesWhatItDoesNotOfferWithoutAGpu) {
  for (const GemmProblem& problem : {GemmProblem{.shape = {64, 64, 64}, .format = Format::e5m2},
                                     {.shape = {64, 64, 64}, .format = Format::b1},
                                     {.shape = {64, 64, 64}, .epilogue = {.relu = true}},
                                     {.shape = {64, 0, 64}}}) {
    EXPECT_TRUE(refuses([&] { return CublasLtGemm(problem, {}); }, {"cuBLASLt"}))
        << describe(problem, {});
  }
}

}  // namespace
}  // namespace tj::test
