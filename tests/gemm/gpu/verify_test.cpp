#include "gemm/gpu/verify.hpp"

#include <cmath>

#include "gemm_case.hpp"
#include "gpu/check.hpp"
#include "large_case.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

// The CPU reference supplies C, so no GEMM kernel is involved.
void expect_agreement_with_the_cpu(const GemmProblem& problem) {
  SCOPED_TRACE(describe(problem, {}));
  const HostCase host({problem});
  const Shape& shape = problem.shape;
  const auto upload = [&](double slip) {
    return gpu::Buffer::copy_of(stored_matrix(
        default_output(problem.format), {Order::row_major, problem.c_stride}, shape.m, shape.n,
        [&](auto i, auto j) {
          return host.expected[i * shape.n + j].value + (i == 66 && j == 3 ? slip : 0);
        }));
  };
  const auto a = gpu::Buffer::copy_of(host.a);
  const auto b = gpu::Buffer::copy_of(host.b);
  const gpu::Buffer right = upload(0);
  const gpu::Buffer wrong = upload(is_integer(problem.format) ? 1 : NAN);
  const auto found =
      gemm::verify(problem, a.data(), b.data(), {{problem, right.data()}, {problem, wrong.data()}});
  EXPECT_TRUE(found[0].passed()) << found[0].failure;
  EXPECT_LE(found[0].relative_error, is_integer(problem.format) ? 0 : 0x1p-8);
  EXPECT_EQ(found[1].wrong_elements, 1);
  EXPECT_NE(found[1].failure.find("C[66,3]"), std::string::npos) << found[1].failure;
}

TEST(VerifySanitize, AgreesWithTheCpuReference) {
  TJ_REQUIRE_GPU();
  std::vector<GemmProblem> problems{{.format = Format::fp64},
                                    {.format = Format::b1, .bit_product = BitProduct::hamming},
                                    {.format = Format::b1, .bit_product = BitProduct::plus_minus}};
  for (const Format format : kOwnFormats) problems.push_back({.format = format});
  for (GemmProblem& problem : problems) {
    problem.shape = {70, 67, k_blocks(problem.format, 1) + 5};
    problem.c_stride = 69;
    expect_agreement_with_the_cpu(problem);
    std::swap(problem.a, problem.b);
    expect_agreement_with_the_cpu(problem);
  }
}

// The same with any operands. The last element of all is spoilt by a tenth of a typical one.
void expect_the_cpus_result_and_no_other(const GemmCase& source) {
  SCOPED_TRACE(describe(source.problem, {}));
  const HostCase host(source);
  const DeviceCase device(host, 0);
  const GemmProblem& problem = host.problem;
  const std::int64_t n = problem.shape.n;
  const std::int64_t count = std::ssize(host.expected);
  double squares = 0;
  for (const formats::Expected& element : host.expected) squares += element.value * element.value;
  const double typical = std::sqrt(squares / static_cast<double>(count));
  const auto upload = [&](double slip) {
    return gpu::Buffer::copy_of(stored_matrix(recipe_of(problem).output, {Order::row_major, n},
                                              count / n, n, [&](std::int64_t i, std::int64_t j) {
                                                return host.expected[i * n + j].value +
                                                       (i * n + j == count - 1 ? slip : 0);
                                              }));
  };
  const gpu::Buffer right = upload(0);
  const gpu::Buffer wrong = upload(typical / 10);
  const auto found =
      gemm::verify(problem, device.operands(), {{problem, right.data()}, {problem, wrong.data()}});
  EXPECT_TRUE(found[0].passed()) << found[0].failure;
  EXPECT_LE(found[0].relative_error, 0x1p-8);
  EXPECT_EQ(found[1].wrong_elements, 1);
}

TEST(VerifySanitize, AgreesOnRecipesScalesBatchesGroupsAndEpilogues) {
  TJ_REQUIRE_GPU();
  const Format fp8 = Format::e4m3;
  const BlockScales blocks{{Order::column_major}, {Order::row_major}};
  const Epilogue lines{.column_scale = true, .row_scale = true};
  std::vector<GemmCase> cases{
      {{.format = fp8, .b_format = Format::e5m2}},
      {{.format = fp8, .block_scales = blocks, .batch = 2}},
      {{.format = fp8, .epilogue = lines, .batch = 3}},
      {.problem = {.format = fp8, .epilogue = lines, .groups = 3}, .group_ends = {3, 3, 70}},
      {.problem = {.format = Format::int8, .groups = 3}, .group_ends = {0, 65, 68}},
      {{.epilogue = {.bias = true, .relu = true, .residual = true}, .batch = 2}}};
  for (const Activation smooth : {Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
    cases.push_back(
        {{.epilogue = {.bias = true, .activation = smooth, .bias_format = Format::fp16}}});
  }
  for (const RecipeTraits& row : kRecipes) {
    if (row.recipe != Recipe::plain)
      cases.push_back({{.format = row.format, .recipe = row.recipe}});
  }
  for (GemmCase& each : cases) {
    each.problem.shape = {70, 136, 384};
    expect_the_cpus_result_and_no_other(each);
  }
}

// Computes a right C, and one whose 64×64 tile at (kAt, kAt) lacks 128 bytes of K.
void expect_dropped_k_tile_caught(Format format, Accumulation accumulation) {
  constexpr std::int64_t kSize = 8192;
  constexpr std::int64_t kAt = 4096;
  const LargeCase large(
      {.shape = {kSize, kSize, kSize}, .format = format, .accumulation = accumulation});
  const GemmProblem& problem = large.problem();
  SCOPED_TRACE(describe(problem, {}));
  const gpu::Buffer right = large.poisoned_c();
  const gpu::Buffer wrong = large.poisoned_c();
  multiply(problem, large.operands(right));
  multiply(problem, large.operands(wrong));

  const GemmOperands whole = large.operands(wrong);
  const std::int64_t line_bytes = storage_bytes(format, kSize);
  const gpu::Buffer rows(64 * line_bytes);
  gpu::check(cudaMemcpy(rows.data(), static_cast<const char*>(whole.a) + kAt * line_bytes,
                        rows.bytes(), cudaMemcpyDeviceToDevice),
             "copying rows");
  gpu::check(cudaMemset2D(rows.data() + 512, line_bytes, 0, 128, 64), "dropping a K-tile");
  GemmProblem tile = problem;
  tile.shape = {64, 64, kSize};
  multiply(tile, {.a = rows.data(),
                  .b = static_cast<const char*>(whole.b) + kAt * line_bytes,
                  .c = wrong.data() + storage_bytes(default_output(format), kAt * kSize + kAt)});

  const auto found =
      gemm::verify(problem, whole.a, whole.b, {{problem, right.data()}, {problem, wrong.data()}});
  EXPECT_TRUE(found[0].passed()) << found[0].failure;
  EXPECT_GE(found[1].wrong_elements, 100);
  EXPECT_LE(found[1].wrong_elements, 64 * 64);
}

TEST(Verify, CatchesOneDroppedKTileAt8192) {
  TJ_REQUIRE_GPU();
  std::vector<Format> formats = own_formats_here();
  formats.insert(formats.end(), {Format::fp32, Format::fp64});
  for (const Format format : formats) expect_dropped_k_tile_caught(format, Accumulation::accurate);
  if (on_hopper()) expect_dropped_k_tile_caught(Format::e4m3, Accumulation::fast);
}

}  // namespace
}  // namespace tj::test
