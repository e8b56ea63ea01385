// What the public headers promise beyond a right product: rounding, packing and refusals.

#include <algorithm>
#include <cmath>
#include <random>

#include "core/integers.hpp"
#include "formats/elements.hpp"
#include "gemm_case.hpp"
#include "support/refuses.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

// C[0,j] = offset + j, through the epilogue. Exact ties are where the reference allows both sides.
void expect_ties_to_even(Format format, Format output, int offset, float alpha) {
  for (const int n : {127, 128}) {
    const GemmCase source{
        .problem = {.shape = {1, n, 2}, .format = format, .output = output, .epilogue = {alpha}},
        .a = [](auto, auto p) { return p == 0 ? 64 : 1; },
        .b = [&](auto p, auto j) { return p == 0 ? offset / 64 : static_cast<int>(j); }};
    const std::vector<double> results = results_of(source);
    for (int j = 0; j < n; ++j) {
      ASSERT_EQ(results[j], formats::rounded(output, double{alpha} * (offset + j)))
          << "column " << j << " of " << describe(source.problem, {});
    }
  }
}

TEST(GemmContract, ResultsRoundToEvenAndIntegersSaturate) {
  TJ_REQUIRE_GPU();
  expect_ties_to_even(Format::fp16, Format::fp16, 2048, 1);
  expect_ties_to_even(Format::bf16, Format::bf16, 256, -1);
  expect_ties_to_even(Format::int8, Format::int8, -64, 0.5);
  expect_ties_to_even(Format::int8, Format::int8, -64, 4);
  expect_ties_to_even(Format::int8, Format::int32, -64, 0.5);
  expect_ties_to_even(Format::int8, Format::int32, -64, 0x1p26);
}

TEST(GemmContract, IntegerSumsStayExactPastFp32) {
  TJ_REQUIRE_GPU();
  GemmCase source{.problem = {.shape = {3, 8, 4099}, .format = Format::int8},
                  .a = [](auto i, auto) { return 127 - static_cast<int>(i); },
                  .b = [](auto, auto j) { return static_cast<int>(j) - 128; }};
  std::vector<GemmCase> cases(3, source);
  cases[0].options.split_k = 1;
  cases[1].options.split_k = 4;
  cases[2].problem.epilogue = {.alpha = -1, .beta = 1, .bias = true};
  expect_right(cases);
}

void expect_packed(Format from, Format to, std::int64_t columns, bool dense) {
  constexpr std::int64_t kRows = 37;
  const std::int64_t stride = dense ? columns : columns + 3;
  const std::int64_t whole_bytes = round_up(columns, 8 / bits(to));
  const std::int64_t packed_stride = dense ? whole_bytes : whole_bytes + 24;

  // Halves from −10 to 10 give zeros, ties and saturation.
  std::mt19937_64 random(columns);
  const Bytes source =
      stored_matrix(from, {Order::row_major, stride}, kRows, columns,
                    [&](auto, auto) { return static_cast<double>(random() % 41) / 2 - 10; });
  const Bytes expected =
      stored_matrix(to, {Order::row_major, packed_stride}, kRows, whole_bytes, [&](auto i, auto j) {
        return j < columns ? formats::load(from, source.data(), i * stride + j) : 0;
      });

  const Guarded input(source, dense ? 16 : bits(from) / 8, Guarded::Use::input);
  const Guarded output(Bytes(expected.size(), kPoison), dense ? 16 : 1, Guarded::Use::output);
  pack({input.data(), from, kRows, columns, dense ? 0 : stride}, to, output.data(),
       dense ? 0 : packed_stride, nullptr);
  const Bytes packed = output.contents();
  const auto wrong = std::ranges::mismatch(packed, expected).in1;
  EXPECT_TRUE(wrong == packed.end() && output.bands_intact())
      << name(from) << " to " << name(to) << ", " << columns << (dense ? " dense" : " strided")
      << " columns: byte " << wrong - packed.begin() << " of " << packed.size();
}

TEST(PackSanitize, MatchesTheHostConversion) {
  TJ_REQUIRE_GPU();
  for (const Format from : {Format::int8, Format::fp16, Format::bf16, Format::fp32}) {
    for (const Format to : {Format::b1, Format::int4}) {
      expect_packed(from, to, 1, true);
      expect_packed(from, to, 1024, true);
      expect_packed(from, to, 333, true);
      expect_packed(from, to, 77, false);
    }
  }
}

TEST(GemmContract, PlanningRefusesWhatCannotRun) {
  TJ_REQUIRE_GPU();
  const auto refused = [](const GemmProblem& problem, GemmOptions options, const char* cause) {
    return refuses([&] { return Gemm(problem, options); }, {cause});
  };
  const Shape cube{64, 64, 64};
  EXPECT_TRUE(refused({.shape = cube, .format = Format::fp32}, {}, "no fp32 kernel"));
  EXPECT_TRUE(refused({.shape = cube, .format = Format::fp64}, {}, "no fp64 kernel"));
  EXPECT_TRUE(refused({.shape = {64, -1, 64}}, {}, "from 0"));
  EXPECT_TRUE(refused({.shape = {1 << 20, 1 << 20, 64}}, {}, "GB"));
  EXPECT_TRUE(refused({.shape = cube, .a = {Order::row_major, 63}}, {}, "stride of A"));
  EXPECT_TRUE(refused({.shape = cube, .output = Format::int32}, {}, "cannot write int32"));
  EXPECT_TRUE(
      refused({.shape = cube, .format = Format::fp32_split}, {GemmKernel::mma_sync}, "wgmma"));
  EXPECT_TRUE(refused({.shape = cube}, {.tile_m = 100, .tile_n = 100}, "no 100x100 tile"));
  EXPECT_TRUE(refused({.shape = cube}, {.cluster_m = 32}, "cluster"));
}

TEST(GemmContract, RunningRefusesOperandsThatBreakThePlan) {
  TJ_REQUIRE_GPU();
  const GemmCase source = {{.shape = {8, 8, 512}, .epilogue = {.bias = true}},
                           {.kernel = GemmKernel::mma_sync, .split_k = 2}};
  const Gemm plan(source.problem, source.options);
  const HostCase host(source);
  const DeviceCase device(host, plan.workspace_bytes());
  const auto refused = [&](const auto& spoil, const std::vector<std::string>& words) {
    GemmOperands operands = device.operands();
    spoil(operands);
    return refuses([&] { plan.run(operands, nullptr); }, words);
  };
  EXPECT_TRUE(refused([](auto& o) { --o.workspace_bytes; }, {"workspace", "needs"}));
  EXPECT_TRUE(refused([](auto& o) { o.a = static_cast<const char*>(o.a) - 2; }, {"aligned"}));
  EXPECT_TRUE(refused([](auto& o) { o.bias = nullptr; }, {"bias", "null"}));
  const UnpackedMatrix row{device.operands().a, Format::int8, 1, 8};
  EXPECT_TRUE(
      refuses([&] { pack(row, Format::fp16, device.operands().c, 0, nullptr); }, {"to fp16"}));
}

TEST(GemmContract, ALargeAlignedGemmNeedsNoWorkspace) {
  TJ_REQUIRE_GPU();
  const Gemm plan({.shape = {8192, 8192, 8192}});
  EXPECT_EQ(plan.workspace_bytes(), 0U);
  EXPECT_EQ(plan.launches(), 1);
  EXPECT_GE(plan.physical_macs(), std::int64_t{1} << 39);
}

}  // namespace
}  // namespace tj::test
