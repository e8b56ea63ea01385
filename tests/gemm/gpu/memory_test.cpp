// Where operands may lie, and which threads may call.

#include <future>

#include "gemm_case.hpp"
#include "gpu/check.hpp"
#include "gpu/stream.hpp"
#include "support/last_page.hpp"
#include "support/refuses.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

TEST(GemmThreads, RunningMayBeAThreadsFirstCudaWork) {
  TJ_REQUIRE_GPU();
  std::vector<GemmProblem> problems{{.shape = {200, 136, 128}}, {.shape = {3, 136, 128}}};
  if (on_hopper()) problems.push_back({.shape = {3, 136, 128}, .recipe = Recipe::fp8});
  const gpu::OwnedStream owned;
  for (const GemmProblem& problem : problems) {
    for (const Stream stream : {Stream{}, Stream{owned.get()}}) {
      const Gemm gemm(problem);
      const HostCase host({problem});
      const DeviceCase device(host, gemm.workspace_bytes());
      std::async(std::launch::async, [&] { gemm.run(device.operands(), stream); }).get();
      wait_for(stream, gemm.description());
      EXPECT_EQ(device.faults(), "") << gemm.description();
    }
  }
}

constexpr std::size_t kSlotBytes = 1 << 20;

// Each operand in a slot of its own, with room to move another onto it.
class GemmOverlap : public testing::Test {
 protected:
  void SetUp() override {
    TJ_REQUIRE_GPU();
    arena_ = gpu::Buffer(13 * kSlotBytes);
    arena_.fill(0);
  }

  [[nodiscard]] std::byte* slot(int index) const { return arena_.data() + index * kSlotBytes; }

  [[nodiscard]] GemmOperands apart() const {
    const auto floats = [&](int index) { return reinterpret_cast<const float*>(slot(index)); };
    return {slot(1),    slot(2),   slot(3),  floats(4),
            floats(5),  floats(6), slot(7),  slot(8),
            kSlotBytes, floats(9), slot(10), reinterpret_cast<const std::int32_t*>(slot(11))};
  }

  [[nodiscard]] testing::AssertionResult refused(const Gemm& gemm, void* GemmOperands::*written,
                                                 void* place) const {
    GemmOperands operands = apart();
    operands.*written = place;
    return refuses([&] { gemm.run(operands, nullptr); }, {"overlap"});
  }

 private:
  gpu::Buffer arena_;
};

TEST_F(GemmOverlap, NothingThatIsReadMayBeWritten) {
  // An odd K needs a workspace.
  const Gemm gemm({.shape = {64, 64, 63},
                   .epilogue = {.operand_scales = true,
                                .column_scale = true,
                                .bias = true,
                                .row_scale = true,
                                .residual = true}});
  ASSERT_GT(gemm.workspace_bytes(), 32U);
  gemm.run(apart(), nullptr);
  constexpr std::int64_t kCBytes = std::int64_t{64} * 64 * 2;
  for (const int index : {1, 2, 4, 5, 6, 7, 9, 10}) {
    EXPECT_TRUE(refused(gemm, &GemmOperands::c, slot(index) - kCBytes + 16)) << "slot " << index;
    EXPECT_TRUE(refused(gemm, &GemmOperands::workspace, slot(index) - 16)) << "slot " << index;
  }
  EXPECT_TRUE(refused(gemm, &GemmOperands::c, slot(1)));
  EXPECT_TRUE(refused(gemm, &GemmOperands::c, slot(1) + kCBytes / 2));
  EXPECT_TRUE(refused(gemm, &GemmOperands::c, slot(10) + 128)) << "a row into the residual";
  EXPECT_TRUE(refused(gemm, &GemmOperands::workspace, slot(3) + kCBytes - 16));
}

TEST_F(GemmOverlap, LaterMatricesWeightsAndEndsCountToo) {
  const Shape shape{64, 64, 128};
  const Gemm batched({.shape = shape, .batch = 3, .matrix_strides = {.a = 100'000}});
  EXPECT_TRUE(refused(batched, &GemmOperands::c, slot(1) + 400'000));
  EXPECT_TRUE(refused(batched, &GemmOperands::c, slot(2) - 20'000));
  if (!on_hopper()) return;
  const Gemm grouped({.shape = shape, .groups = 3});
  EXPECT_TRUE(refused(grouped, &GemmOperands::c, slot(2) + 40'000));
  EXPECT_TRUE(refused(grouped, &GemmOperands::c, slot(11)));
  const Gemm narrow({.shape = shape, .recipe = Recipe::w8a16});
  const std::size_t bytes = prepared_bytes({Recipe::w8a16, Format::fp16, shape.n, shape.k});
  EXPECT_TRUE(refused(narrow, &GemmOperands::c, slot(2) + bytes - 16));
  const Gemm blocks({.shape = shape, .format = Format::e4m3, .block_scales = BlockScales{}});
  EXPECT_TRUE(refused(blocks, &GemmOperands::c, slot(4) + 240));
}

TEST_F(GemmOverlap, SlicesOfOneMatrixMayTouchButNotCross) {
  constexpr std::int64_t kSide = 64;
  constexpr std::int64_t kWidth = kSide * 2;  // bytes
  constexpr std::int64_t kPitch = kWidth * 2;
  const GemmProblem problem{
      .shape = {kSide, kSide, kSide}, .a = {Order::row_major, 2 * kSide}, .c_stride = 2 * kSide};
  const Gemm gemm(problem);
  for (const std::int64_t offset : {kWidth - 16, kWidth + 16, 16 - kWidth, 63 * kPitch}) {
    EXPECT_TRUE(refused(gemm, &GemmOperands::c, slot(1) + offset)) << offset;
  }
  const HostCase host({problem});
  const auto copy = [](void* to, const void* from) {
    gpu::check(cudaMemcpy2D(to, kPitch, from, kPitch, kWidth, kSide, cudaMemcpyDefault),
               "copying a slice");
  };
  for (const std::int64_t offset : {kWidth, -kWidth, 5 * kPitch + kWidth, kSide * kPitch}) {
    const DeviceCase device(host, gemm.workspace_bytes());
    GemmOperands operands = device.operands();
    copy(slot(1), operands.a);
    operands.a = slot(1);
    operands.c = slot(1) + offset;
    gemm.run(operands, nullptr);
    copy(device.operands().c, operands.c);
    EXPECT_EQ(device.faults(), "") << offset;
  }
}

TEST(GemmMemory, TinyOperandsAtTheVeryEndOfAnAllocation) {
  TJ_REQUIRE_GPU();
  const Shape tiny{3, 8, 32};
  const Epilogue all{.column_scale = true,
                     .bias = true,
                     .row_scale = true,
                     .residual = true,
                     .bias_format = Format::bf16};
  std::vector<GemmCase> cases{{{.shape = tiny, .epilogue = all, .batch = 2}}};
  for (const Format format : {Format::fp16, Format::int8}) {
    const GemmProblem problem{
        .shape = tiny, .format = format, .output = Format::bf16, .epilogue = all};
    for (const GemmOptions& options : every_kernel(problem)) cases.push_back({problem, options});
    for (const GemmOptions& options : swapped_tiles(problem)) cases.push_back({problem, options});
  }
  if (on_hopper()) {
    for (const RecipeTraits& row : kRecipes) {
      if (row.recipe != Recipe::plain)
        cases.push_back({{.shape = tiny, .format = row.format, .recipe = row.recipe}});
    }
    const GemmProblem blocks{.shape = tiny, .format = Format::e4m3, .block_scales = BlockScales{}};
    cases.push_back({blocks, {GemmKernel::wgmma}});
    cases.push_back({blocks, {GemmKernel::swapped}});
    cases.push_back(
        {.problem = {.shape = tiny, .epilogue = all, .groups = 2}, .group_ends = {1, 3}});
  }
  std::array<LastPage, 9> pages;
  for (const GemmCase& source : cases) {
    const Gemm gemm(source.problem, source.options);
    SCOPED_TRACE(describe(source.problem, source.options) + "\n  plan: " + gemm.description());
    const HostCase host(source);
    const DeviceCase device(host, gemm.workspace_bytes());
    GemmOperands operands = device.operands();
    operands.a = pages[0].ending_with(host.a, 16);
    operands.b = pages[1].ending_with(host.b, 16);
    operands.residual = pages[2].ending_with(host.residual, 16);
    operands.bias = pages[3].ending_with(host.bias, 2);
    operands.a_scale = pages[4].ending_with<float>(host.a_block_scales, 4);
    operands.b_scale = pages[5].ending_with<float>(host.b_block_scales, 4);
    operands.row_scale = pages[6].ending_with<float>(bytes_of(host.row_scale), 4);
    operands.column_scale = pages[7].ending_with<float>(bytes_of(host.column_scale), 4);
    operands.group_ends = pages[8].ending_with<std::int32_t>(bytes_of(host.group_ends), 4);
    gemm.run(operands, nullptr);
    wait_for(nullptr, gemm.description());
    EXPECT_EQ(device.faults(), "");
  }
}

// The tensor maps of groups start before A and C do.
TEST(GemmMemory, GroupsTouchNothingBeforeTheirOperands) {
  TJ_REQUIRE_HOPPER();
  const GemmProblem problem{.shape = {700, 264, 72}, .groups = 3};
  LastPage for_a;
  LastPage for_c;
  for (const GemmOptions& options : wgmma_tiles(problem)) {
    const Gemm gemm(problem, options);
    const HostCase host({.problem = problem, .options = options, .group_ends = {5, 5, 400}});
    const DeviceCase device(host, gemm.workspace_bytes());
    GemmOperands operands = device.operands();
    operands.a = for_a.starting_with(host.a);
    operands.c = for_c.starting_with(std::vector<std::byte>());
    gemm.run(operands, nullptr);
    gpu::check(cudaMemcpy(device.operands().c, operands.c,
                          storage_bytes(Format::fp16, problem.shape.m * problem.shape.n),
                          cudaMemcpyDefault),
               "copying C");
    EXPECT_EQ(device.faults(), "") << gemm.description();
  }
}

}  // namespace
}  // namespace tj::test
