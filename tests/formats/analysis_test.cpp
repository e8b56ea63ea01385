#include "tensorjoule/formats/analysis.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace tj::formats {
namespace {

TEST(Analysis, EveryFigureIsFiniteAtAnyMagnitude) {
  for (const double size : {0x1p-1073, 1e-300, 1.0, 1e308}) {
    const std::vector values{size, -size / 2, 0.0};
    for (const FormatAnalysis& found : analyse(source_of(values, 3), narrow_formats()).formats) {
      for (const Loss& loss : {found.loss, found.scaled_loss}) {
        EXPECT_TRUE(std::isfinite(loss.relative_error) && std::isfinite(loss.max_error))
            << name(found.format) << " at " << size;
      }
    }
  }
}

TEST(Analysis, E8m0RaisesATinyValueToItsSmallestNumber) {
  const std::vector values{0x1p-1000};
  const std::vector<NumberFormat> e8m0{{Encoding::e8m0}};
  EXPECT_EQ(analyse(source_of(values, 1), e8m0).formats.at(0).loss.relative_error, 0x1p873);
}

}  // namespace
}  // namespace tj::formats
