// fp64-split's arithmetic and its planner. gpu/fp64_split_test.cpp holds the kernels to both.

#include "gemm/plan/fp64_split.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "gemm/awkward_reals.hpp"
#include "gemm/reference/residue_dot.hpp"
#include "gemm/reference/residues.hpp"
#include "support/cards.hpp"
#include "support/refuses.hpp"

namespace tj::plan {
namespace {

TEST(Residues, AreCongruentToTheirIntegersAndSums) {
  std::mt19937_64 random(1);
  for (const residues::Modulus& modulus : residues::kSystem.moduli) {
    const std::int64_t p = modulus.value;
    for (int draw = 0; draw < 2000; ++draw) {
      const std::int64_t integer = static_cast<std::int64_t>(random()) >> (4 + draw % 60);
      const std::int64_t byte = modulus.of_integer(integer);
      ASSERT_TRUE(byte < 256 && (byte - 128 - integer) % p == 0) << integer << " modulo " << p;
      const std::int32_t edge = (draw % 2 == 0 ? 1 : -1) * ((1 << 30) - draw / 4);
      for (const std::int32_t sum : {edge, static_cast<std::int32_t>(random()) >> 1}) {
        ASSERT_EQ(modulus.of_sum(sum), (sum % p + p) % p) << sum;
      }
    }
  }
}

TEST(Residues, ErrNoMoreThanFp64WhereverTheyServe) {
  constexpr int kLines = 8;
  for (const int k : {1, 7, 600}) {
    for (const test::RealKind& kind : test::real_kinds()) {
      const std::vector<double> a = test::lines_of(kind, true, kLines, k);
      const std::vector<double> b = test::lines_of(kind, false, kLines, k);
      test::ErrorTally errors;
      for (std::size_t at = 0; at < std::size_t{kLines} * kLines; ++at) {
        const auto row = std::span(a).subspan(at / kLines * k, k);
        const auto column = std::span(b).subspan(at % kLines * k, k);
        const std::optional<double> result = residues::dot(row, column);
        if (result) errors.add(*result, row, column);
        ASSERT_TRUE(result || !kind.served || k < 600) << kind.name;
      }
      EXPECT_LE(errors.ours, errors.native) << kind.name << ", K = " << k;
    }
  }
}

TEST(Residues, LeaveToFp64WhatTheyCannotServe) {
  const std::vector<double> ones{1, 1, 1};
  for (const double x : {double{NAN}, double{INFINITY}, 1e200}) {
    EXPECT_FALSE(residues::dot(std::vector{x, 1.0, 1.0}, ones)) << x;
  }
  EXPECT_FALSE(residues::dot(std::vector{1e30, 0.1, 0.1}, std::vector{0.0, 1.0, 1.0}));
  EXPECT_EQ(residues::dot(std::vector{0x1p52, 1.0, -0x1p52}, ones), 1);
  EXPECT_EQ(residues::dot(std::vector{0.0, 0.0, 0.0}, ones), 0);
}

TEST(Fp64Plan, FitsAnyLimitOfWorkspace) {
  EXPECT_TRUE(rc::check([] {
    const auto up_to = [](int power) {
      return *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(1, std::int64_t{1} << power));
    };
    const GemmProblem problem{.shape = {up_to(13), up_to(13), up_to(13)},
                              .format = Format::fp64_split,
                              .workspace_limit = up_to(*rc::gen::element(20, 26, 32)) - 1};
    const GemmPlan plan =
        plan_gemm(problem, {.kernel = GemmKernel::mma_sync}, *rc::gen::element(kH100, kA100));
    RC_ASSERT(plan.workspace_bytes <= problem.workspace_limit.value_or(0));
    RC_ASSERT(plan.residues.has_value() == (plan.workspace_bytes > 0));
    RC_ASSERT(count_physical_macs(plan) >= problem.shape.m * problem.shape.n * problem.shape.k);
  }));
}

TEST(Fp64Plan, TakesResiduesOnlyWhereTheyPay) {
  const auto planned = [](const Shape& shape, std::optional<std::int64_t> limit = {}) {
    return plan_gemm({.shape = shape, .format = Format::fp64_split, .workspace_limit = limit}, {},
                     kH100);
  };
  const GemmPlan large = planned({8192, 8192, 8192});
  EXPECT_THAT(describe(large), testing::EndsWith("15 moduli"));
  EXPECT_EQ(large.workspace_bytes, (std::int64_t{3} << 30) + (256 << 10) + 128);
  EXPECT_EQ(count_launches(large), 7);
  EXPECT_THAT(describe(planned({8192, 8192, 8192}, std::int64_t{2} << 30)),
              testing::HasSubstr("panels"));
  EXPECT_FALSE(planned({8192, 8192, 8192}, 0).residues);
  EXPECT_FALSE(planned({256, 256, 256}).residues);
  EXPECT_FALSE(planned({4096, 4096, residues::kLongestK + 1}).residues);
}

TEST(Fp64Plan, TakesSmallerPanelsBesideOperandsThatFillTheCard) {
  constexpr std::int64_t kSide = 57344;  // three such matrices take 73.5 of its 79 GiB
  const GemmPlan plan = plan_gemm({.shape = {kSide, kSide, kSide}, .format = Format::fp64_split},
                                  {.kernel = GemmKernel::wgmma}, kH100);
  EXPECT_TRUE(plan.residues);
  EXPECT_LE(plan.workspace_bytes, std::int64_t{11} << 28);
}

TEST(Fp64Plan, RefusesWithTheReason) {
  const auto refused = [](GemmProblem problem, const GemmOptions& options, const char* word) {
    problem.shape = {64, 64, 64};
    problem.format = Format::fp64_split;
    return refuses([&] { plan_gemm(problem, options, kH100); }, {word});
  };
  EXPECT_TRUE(refused({.epilogue = {.bias = true}}, {}, "no scales, bias"));
  EXPECT_TRUE(refused({.groups = 2}, {}, "no groups"));
  EXPECT_TRUE(refused({.output = Format::fp32}, {}, "cannot write fp32"));
  EXPECT_TRUE(refused({.workspace_limit = -1}, {}, "workspace_limit"));
  EXPECT_TRUE(refused({}, {.split_k = 2}, "does not split K"));
}

}  // namespace
}  // namespace tj::plan
