#include "formats/elements.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "tensorjoule/core/error.hpp"
#include "tensorjoule/formats/fill.hpp"

namespace tj::formats {
namespace {

TEST(Elements, OverflowStartsHalfAStepPastTheLargestValue) {
  EXPECT_EQ(rounded(Format::fp16, 65519.9), 65504);
  EXPECT_EQ(rounded(Format::fp16, -65520), -INFINITY);
  EXPECT_EQ(rounded(Format::e5m2, 61439), 57344);
  EXPECT_EQ(rounded(Format::e5m2, 61440), INFINITY);
  EXPECT_EQ(rounded(Format::e4m3, 464), 448);
  EXPECT_TRUE(std::isnan(rounded(Format::e4m3, 465)));
  EXPECT_TRUE(std::isnan(rounded(Format::e4m3, INFINITY)));
}

TEST(Elements, SubnormalsRoundToEven) {
  EXPECT_EQ(encode(Format::fp16, 0x1p-25), 0U);
  EXPECT_EQ(encode(Format::fp16, 0x1.01p-25), 1U);
  EXPECT_EQ(encode(Format::fp16, 0x3p-25), 2U);
  EXPECT_EQ(encode(Format::e4m3, -0x1p-9), 0x81U);
  EXPECT_EQ(decode(Format::bf16, 1), 0x1p-133);
}

TEST(Elements, AgreeWithTheProcessorOnFp32AndFp64) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const std::uint64_t code = random();
    const auto value = std::bit_cast<double>(code);
    if (std::isnan(value)) continue;
    ASSERT_EQ(encode(Format::fp64, value), code);
    ASSERT_EQ(decode(Format::fp64, code), value);
    const double small = std::ldexp(static_cast<std::int32_t>(code), i % 280 - 185);
    ASSERT_EQ(rounded(Format::tf32, small), static_cast<float>(small)) << small;
  }
}

TEST(Elements, IntegersRoundToEvenAndSaturate) {
  EXPECT_EQ(rounded(Format::int8, 2.5), 2);
  EXPECT_EQ(rounded(Format::int8, -3.5), -4);
  EXPECT_EQ(rounded(Format::int8, 1e9), 127);
  EXPECT_EQ(rounded(Format::int4, -INFINITY), -8);
  EXPECT_EQ(rounded(Format::int32, 1e10), 2147483647);
  EXPECT_EQ(rounded(Format::int32, NAN), 0);
  EXPECT_EQ(rounded(Format::b1, 0.1), 1);
  EXPECT_EQ(rounded(Format::b1, -1), 0);
  EXPECT_THROW(float_layout(Format::int8), Error);
}

TEST(Elements, EarlierElementsTakeLowerBitsAndNeighboursSurvive) {
  std::array<std::uint8_t, 4> bytes{0xff, 0x00, 0x00, 0x00};
  store(Format::int4, bytes.data(), 1, 3);
  store(Format::b1, bytes.data(), 9, 1);
  store(Format::fp16, bytes.data(), 1, -2);
  EXPECT_EQ(bytes, (std::array<std::uint8_t, 4>{0x3f, 0x02, 0x00, 0xc0}));
  EXPECT_EQ(load(Format::int4, bytes.data(), 0), -1);
  EXPECT_EQ(load(Format::int4, bytes.data(), 1), 3);
  EXPECT_EQ(load(Format::b1, bytes.data(), 8), 0);
  EXPECT_EQ(load(Format::b1, bytes.data(), 9), 1);
  EXPECT_EQ(load(Format::fp16, bytes.data(), 1), -2);
}

TEST(Elements, EveryFormatsArrayGivesBackWhatWasStored) {
  const std::array values{-3.0, 1.0, -6.0, 0.0, -2.0, 4.0, 3.0, -1.0, 6.0};
  for (const FormatTraits& row : kFormats) {
    std::vector<std::byte> bytes(storage_bytes(row.format, values.size()));
    for (int i = 0; i < std::ssize(values); ++i) store(row.format, bytes.data(), i, values.at(i));
    for (int i = 0; i < std::ssize(values); ++i) {
      EXPECT_EQ(load(row.format, bytes.data(), i), rounded(row.format, values.at(i))) << row.name;
    }
  }
}

TEST(Fill, NamesParseBack) {
  for (const Fill fill :
       {Fill::random, Fill::positive, Fill::sparse, Fill::binary, Fill::ones, Fill::zeros}) {
    EXPECT_EQ(parse_fill(name(fill)), fill);
  }
  EXPECT_EQ(parse_fill(" Zeros"), Fill::zeros);
  EXPECT_THROW(parse_fill("noise"), Error);
}

}  // namespace
}  // namespace tj::formats
