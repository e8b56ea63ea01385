// One test for each kind of fault that users of other GEMM libraries have met.

#include "gemm_case.hpp"
#include "gpu/check.hpp"
#include "gpu/stream.hpp"
#include "large_case.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

// Repacks both operands and splits K, so it takes several launches and much workspace.
GemmCase laborious_case(std::int64_t size, std::uint64_t seed) {
  return {.problem = {.shape = {size, size + 2, 701}, .epilogue = {.bias = true}},
          .options = {.split_k = 3},
          .seed = seed};
}

TEST(GemmFaults, NoBarrierRaceAtAnOddShape) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    const LargeCase large({.shape = {1536, 256, 2048}, .format = format});
    large.expect_right({}, 16);
    for (GemmOptions options : every_kernel(large.problem())) {
      options.cluster_m = options.kernel == GemmKernel::wgmma ? 2 : 1;
      options.split_k = 1;
      options.sm_limit = 6;
      large.expect_right(options, 4);
    }
  }
}

TEST(GemmFaults, ManyWavesOnEveryKernel) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    const LargeCase large({.shape = {4100, 4112, k_blocks(format, 4.5)}, .format = format});
    for (const GemmOptions& options : every_kernel(large.problem())) large.expect_right(options);
  }
}

TEST(GemmFaults, EightRowsOrColumnsStayInsideTheirTile) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    std::vector<GemmCase> cases;
    for (const GemmOptions& options : every_kernel({.format = format})) {
      cases.push_back({{.shape = {136, 8, k_blocks(format, 2)}, .format = format}, options});
      cases.push_back({{.shape = {8, 136, k_blocks(format, 2)}, .format = format}, options});
    }
    expect_right(cases);
  }
}

TEST(GemmFaults, StridesAndPointersThatTmaCannotTake) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    const GemmProblem tidy{.shape = {72, 80, 256}, .format = format};
    std::vector<GemmCase> cases(4, {tidy});
    cases[0].problem.a.stride = 256 + std::max(1, 8 / bits(format));
    cases[1].problem.b.stride = 256 + std::max(1, 8 / bits(format));
    cases[2].problem.c_stride = 81;
    cases[3].problem.pointer_alignment = bits(default_output(format)) / 8;
    expect_right(cases);
  }
}

TEST(GemmFaults, AllFourTransposeCombinations) {
  TJ_REQUIRE_GPU();
  for (const Format format : own_formats_here()) {
    std::vector<GemmCase> cases;
    for (const Order a : {Order::row_major, Order::column_major}) {
      for (const Order b : {Order::row_major, Order::column_major}) {
        const GemmProblem problem{.shape = {208, 272, 160}, .format = format, .a = {a}, .b = {b}};
        // The 16-bit kernels transpose for themselves, so each of them is tried.
        const auto kernels =
            bits(format) == 16 ? every_kernel(problem) : std::vector<GemmOptions>(1);
        for (const GemmOptions& options : kernels) cases.push_back({problem, options});
      }
    }
    expect_right(cases);
  }
}

TEST(GemmFaults, MoreThanTwoToThe31Elements) {
  TJ_REQUIRE_GPU();
  if (gpu::current_device().memory_bytes < std::int64_t{20} << 30) GTEST_SKIP() << "needs 20 GiB";
  const std::vector<GemmProblem> problems{
      {.shape = {46400, 46400, 16}},
      {.shape = {46400, 46401, 16}, .format = Format::int8},
      {.shape = {66000, 8, 32768}},
      {.shape = {8, 66000, 32768}, .b = {Order::row_major}},
      {.shape = {66000, 8, 32769}, .format = Format::int8, .a = {Order::column_major}},
      {.shape = {8, 66000, 65536}, .format = Format::int4},
      {.shape = {66000, 8, 270001}, .format = Format::b1, .bit_product = BitProduct::hamming}};
  for (const GemmProblem& problem : problems) {
    const LargeCase large(problem);
    large.expect_right();
    large.expect_right({.kernel = GemmKernel::mma_sync});
  }
  if (on_hopper())
    LargeCase({.shape = {66000, 8, 8200}, .format = Format::fp32_split}).expect_right();
}

TEST(GemmFaults, AGraphHoldsEveryLaunchAndCapturingRunsNone) {
  TJ_REQUIRE_GPU();
  const GemmCase source = laborious_case(70, 1);
  const Gemm plan(source.problem, source.options);
  const HostCase host(source);
  const gpu::OwnedStream stream;
  // A library that remembered this first stream would leave the graph empty.
  const DeviceCase earlier(host, plan.workspace_bytes());
  plan.run(earlier.operands(), stream.get());

  const DeviceCase captured(host, plan.workspace_bytes());
  std::size_t nodes = 0;
  const gpu::Graph graph([&](cudaStream_t capturing) {
    plan.run(captured.operands(), capturing);
    cudaStreamCaptureStatus status{};
    cudaGraph_t so_far = nullptr;
    gpu::check(cudaStreamGetCaptureInfo(capturing, &status, nullptr, &so_far),
               "looking at a graph");
    gpu::check(cudaGraphGetNodes(so_far, nullptr, &nodes), "counting a graph's nodes");
  });
  EXPECT_EQ(static_cast<int>(nodes), plan.launches());
  EXPECT_NE(captured.faults(), "");
  graph.launch(stream.get());
  wait_for(stream.get(), plan.description());
  EXPECT_EQ(captured.faults(), "");
}

TEST(GemmFaults, AGraphOutlivesItsPlanAndLargerWorkspaces) {
  TJ_REQUIRE_GPU();
  const GemmCase source = laborious_case(70, 1);
  std::optional<Gemm> plan(std::in_place, source.problem, source.options);
  const HostCase host(source);
  const DeviceCase captured(host, plan->workspace_bytes());
  const gpu::Graph graph([&](cudaStream_t stream) { plan->run(captured.operands(), stream); });
  plan.reset();

  expect_right({laborious_case(250, 2)});
  for (int replay = 0; replay < 3; ++replay) graph.launch(nullptr);
  wait_for(nullptr, "a replayed graph");
  EXPECT_EQ(captured.faults(), "");
}

TEST(GemmFaults, OnePlanRunsOnTwoStreamsAtOnce) {
  TJ_REQUIRE_GPU();
  const GemmCase source = laborious_case(130, 1);
  const Gemm plan(source.problem, source.options);
  const std::array hosts{HostCase(source), HostCase(laborious_case(130, 2))};
  const std::array devices{DeviceCase(hosts[0], plan.workspace_bytes()),
                           DeviceCase(hosts[1], plan.workspace_bytes())};
  const std::array<gpu::OwnedStream, 2> streams;
  for (int call = 0; call < 100; ++call) {
    plan.run(devices.at(call % 2).operands(), streams.at(call % 2).get());
  }
  for (const gpu::OwnedStream& stream : streams) wait_for(stream.get(), plan.description());
  for (const DeviceCase& device : devices) EXPECT_EQ(device.faults(), "");
}

TEST(GemmFaults, Fp8KeepsSmallTermsAtLongK) {
  TJ_REQUIRE_HOPPER();
  // Beside a first product of 2¹⁶, a 13-bit sum drops every later 1. Only its own 128 may go.
  constexpr std::int64_t kTerms = 16384;
  for (const Format format : {Format::e4m3, Format::e5m2}) {
    GemmCase source{.problem = {.shape = {4, 8, kTerms}, .format = format, .output = Format::fp32},
                    .a = [](auto, auto p) { return p == 0 ? 256 : 1; },
                    .b = [](auto p, auto) { return p == 0 ? 256 : 1; }};
    for (const GemmOptions& options : wgmma_tiles(source.problem)) {
      source.options = options;
      source.options.split_k = 1;
      for (const double sum : results_of(source)) {
        ASSERT_NEAR(sum, 65536 + kTerms - 1, 127) << describe(source.problem, source.options);
      }
    }
  }
}

}  // namespace
}  // namespace tj::test
