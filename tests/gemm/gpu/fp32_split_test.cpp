#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <random>

#include "gemm_case.hpp"
#include "large_case.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

constexpr GemmOptions kWithHalves{.tile_m = 128, .tile_n = 192, .split_k = 1};

class Fp32Split : public testing::Test {
 protected:
  void SetUp() override { TJ_REQUIRE_HOPPER(); }

  // A full 24-bit significand and a random sign.
  double noise(std::int64_t exponent = 0) {
    const double size = std::uniform_real_distribution<double>(1, 2)(random_);
    return std::ldexp(random_() % 2 == 0 ? size : -size, static_cast<int>(exponent));
  }
  int up_to(int most) { return static_cast<int>(random_() % (most + 1)); }

  // Short and long K take different splits.
  static void expect_accurate(const Entry& a, const Entry& b) {
    for (const GemmOptions& options : {GemmOptions{.split_k = 1}, kWithHalves}) {
      expect_accurate_at(100, 0x1p-20, a, b, options);
      expect_accurate_at(4100, 0x1p-18, a, b, options);
    }
  }

 private:
  // Within twice the design's worst case, as a share of Σ|a||b|; special values as IEEE has them.
  static void expect_accurate_at(std::int64_t k, double share, const Entry& a, const Entry& b,
                                 const GemmOptions& options) {
    constexpr std::int64_t kSide = 24;
    std::vector<float> left(kSide * k);
    std::vector<float> right(kSide * k);
    for (std::int64_t at = 0; at < kSide * k; ++at) {
      left[at] = static_cast<float>(a(at / k, at % k));
      right[at] = static_cast<float>(b(at % k, at / k));
    }
    const std::vector<double> c =
        results_of({.problem = {.shape = {kSide, kSide, k}, .format = Format::fp32_split},
                    .options = options,
                    .a = [&](auto i, auto p) { return left[i * k + p]; },
                    .b = [&](auto p, auto j) { return right[j * k + p]; }});

    int wrong = 0;
    for (std::int64_t at = 0; at < kSide * kSide; ++at) {
      double sum = 0;
      double magnitude = 0;
      for (std::int64_t p = 0; p < k; ++p) {
        const double product = double{left[at / kSide * k + p]} * right[at % kSide * k + p];
        sum += product;
        magnitude += std::abs(product);
      }
      const double error = std::isfinite(sum) ? 2 * share * magnitude + 0x1p-149 : 0;
      const formats::Expected expected{sum, static_cast<float>(sum - error),
                                       static_cast<float>(sum + error)};
      if (expected.admits(c[at]) || ++wrong > 3) continue;
      ADD_FAILURE() << fmt::format("K = {}: C[{},{}] is {} and should be {} ± {}", k, at / kSide,
                                   at % kSide, c[at], sum, error);
    }
    EXPECT_EQ(wrong, 0) << "K = " << k;
  }

  std::mt19937_64 random_{1};
};

TEST_F(Fp32Split, TermsOfOneSign) {
  const Entry positive = [&](auto, auto) { return std::abs(noise()); };
  expect_accurate(positive, positive);
}

TEST_F(Fp32Split, RowsAndColumnsOfEveryScale) {
  // Results run from underflow, through subnormals, to overflow.
  expect_accurate([&](auto i, auto) { return noise(i * 10 - 120); },
                  [&](auto, auto j) { return noise(j * 10 - 115); });
}

TEST_F(Fp32Split, WideExponentsWithinARow) {
  const Entry wide = [&](auto, auto) { return noise(up_to(100) - 50); };
  expect_accurate(wide, wide);
}

TEST_F(Fp32Split, SmallElementsThatMeetLargeOnes) {
  expect_accurate([&](auto, auto p) { return noise(p % 97 - 48); },
                  [&](auto p, auto) { return noise(48 - p % 97); });
}

TEST_F(Fp32Split, ElementsFarBelowTheirRowsLargest) {
  expect_accurate([&](auto, auto p) { return noise(p == 0 ? 100 : -50); },
                  [&](auto p, auto) { return p == 0 ? 0 : noise(); });
}

TEST_F(Fp32Split, FaintElementsThatMeetTheLargest) {
  for (const int faint : {-17, -19, -24, -40}) {
    // With other products to hide their loss, and with none.
    for (const double others : {0x1p-7, 0.0}) {
      expect_accurate(
          [&](auto, auto p) { return p % 3 == 0 ? noise(faint) : noise(p == 1 ? 0 : -7); },
          [&](auto p, auto) { return p % 3 == 0 ? noise()
                                     : p == 1   ? 0
                                                : noise() * others; });
    }
  }
}

TEST_F(Fp32Split, HalvesAreNoLessAccurateThanTf32Parts) {
  for (const std::int64_t k : {256, 1024, 4096, 8192}) {
    const LargeCase large({.shape = {4096, 4096, k}, .format = Format::fp32_split});
    const auto error_of = [&](const GemmOptions& options) {
      const gpu::Buffer c = large.poisoned_c();
      multiply(large.problem(), large.operands(c), options);
      return large.verify(c).relative_error;
    };
    const double halves = error_of(kWithHalves);
    const double parts = error_of({.tile_m = 128, .tile_n = 128});
    EXPECT_LT(halves, parts) << k;
    fmt::print("K = {}: halves err by {:.2g}, and TF32 parts by {:.2g}\n", k, halves, parts);
  }
}

TEST_F(Fp32Split, SubnormalOperands) {
  expect_accurate([&](auto i, auto) { return noise(-126 - i); },
                  [&](auto, auto j) { return noise(j * 5); });
}

TEST_F(Fp32Split, TheLargestFloatsDoNotRoundToInfinity) {
  expect_accurate([](auto, auto) { return std::numeric_limits<float>::max(); },
                  [&](auto, auto) { return noise(-30); });
}

TEST_F(Fp32Split, NanAndInfinityReachOnlyTheirOwnRowsAndColumns) {
  // Column 5 is zero, to meet the infinities; column 6 is ones, whose correction is zero.
  const Entry a = [&](auto i, auto p) -> double {
    if (p == 7 && i < 4) return std::array{NAN, INFINITY, -INFINITY, INFINITY}.at(i);
    if (p == 90 && i == 3) return -INFINITY;
    return i == 4 ? 0 : noise();
  };
  const Entry b = [&](auto p, auto j) -> double {
    if (p == 7 && j < 2) return j == 0 ? NAN : INFINITY;
    if (j == 5 || j == 6) return static_cast<double>(j - 5);
    return noise();
  };
  expect_accurate(a, b);
}

TEST_F(Fp32Split, IsNoLessAccurateThanStrictFp32) {
  for (const Shape& shape : {Shape{4096, 4096, 1024}, {4096, 4096, 4096}, {8192, 8192, 8192}}) {
    const LargeCase large({.shape = shape, .format = Format::fp32_split});
    const auto error_of = [&](Format format) {
      const gpu::Buffer c = large.poisoned_c();
      multiply({.shape = shape, .format = format}, large.operands(c));
      return large.verify(c).relative_error;
    };
    EXPECT_LE(error_of(Format::fp32_split), error_of(Format::fp32)) << to_string(shape);
  }
}

}  // namespace
}  // namespace tj::test
