#include "gemm/gpu/fill.hpp"

#include <algorithm>
#include <cmath>

#include "formats/elements.hpp"
#include "support/require_gpu.hpp"

namespace tj::test {
namespace {

struct FillSummary {
  double mean = 0;
  double mean_square = 0;
  double lowest = INFINITY;
  double highest = -INFINITY;
};

FillSummary summary_of(Format format, Fill fill) {
  constexpr int kCount = 50001;
  const auto bytes = gemm::filled_buffer(format, kCount, fill, 7).to_host();
  FillSummary summary;
  for (int i = 0; i < kCount; ++i) {
    const double value = formats::load(format, bytes.data(), i);
    summary = {summary.mean + value / kCount, summary.mean_square + value * value / kCount,
               std::min(summary.lowest, value), std::max(summary.highest, value)};
  }
  return summary;
}

TEST(FillSanitize, HasTheStatedDistributions) {
  TJ_REQUIRE_GPU();
  for (const Format format :
       {Format::fp64, Format::tf32, Format::fp16, Format::bf16, Format::e4m3, Format::e5m2}) {
    const FillSummary normal = summary_of(format, Fill::random);
    EXPECT_NEAR(normal.mean, 0, 0.02) << name(format);
    EXPECT_NEAR(normal.mean_square, 1, 0.04) << name(format);
  }
  EXPECT_NEAR(summary_of(Format::fp16, Fill::positive).mean, 0.798, 0.02);
  EXPECT_NEAR(summary_of(Format::fp16, Fill::sparse).mean_square, 0.5, 0.03);
  EXPECT_NEAR(summary_of(Format::b1, Fill::random).mean, 0.5, 0.01);
  EXPECT_NEAR(summary_of(Format::int8, Fill::binary).mean_square, 0.5, 0.01);

  const auto range = [](Format format, Fill fill) {
    const FillSummary summary = summary_of(format, fill);
    return std::pair<int, int>(summary.lowest, summary.highest);
  };
  EXPECT_EQ(range(Format::int8, Fill::random), std::pair(-128, 127));
  EXPECT_EQ(range(Format::int4, Fill::random), std::pair(-8, 7));
  EXPECT_EQ(range(Format::int4, Fill::positive), std::pair(0, 7));
  EXPECT_EQ(range(Format::b1, Fill::ones), std::pair(1, 1));
  EXPECT_EQ(range(Format::e4m3, Fill::zeros), std::pair(0, 0));
}

TEST(FillSanitize, DependsOnTheSeedAndKeepsAllOfATf32Operand) {
  TJ_REQUIRE_GPU();
  const auto words = [](Format format, std::uint64_t seed) {
    return gemm::filled_buffer(format, 64, Fill::random, seed).to_host<std::uint32_t>();
  };
  EXPECT_EQ(words(Format::tf32, 1), words(Format::fp32, 1));
  EXPECT_NE(words(Format::tf32, 1), words(Format::tf32, 2));
}

}  // namespace
}  // namespace tj::test
