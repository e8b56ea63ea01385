#include <gtest/gtest.h>

#include "render/scale.hpp"
#include "tensorjoule/record/keys.hpp"
#include "tensorjoule/render/table.hpp"
#include "tensorjoule/render/units.hpp"

namespace tj::render {
namespace {

TEST(Units, PrefixesFollowTheRoundedValue) {
  EXPECT_EQ(quantity(0.0014349, "s"), "1.43 ms");
  EXPECT_EQ(quantity(0.99996, "J"), "1.00 J");
  EXPECT_EQ(quantity(0.118953083, "J", 6), "118.953 mJ");
  EXPECT_EQ(quantity(-2e-6, "J"), "-2.00 µJ");
  EXPECT_EQ(quantity(4000, "s"), "4,000 s");
}

TEST(Units, AMarginIsNeverUnderstated) {
  EXPECT_EQ(quantity_with_margin(1.43e-3, 1e-9, "s"), "1.43 ± 0.01 ms");
  EXPECT_EQ(quantity_with_margin(0.5, 0.0121, "J"), "500 ± 13 mJ");
}

TEST(Units, RatiosErrorsAndCounts) {
  EXPECT_EQ(times(0.944), "0.94×");
  EXPECT_EQ(times(0.998), "1.00×");
  EXPECT_EQ(times(132.47), "132×");
  EXPECT_EQ(scientific(9.96e-5), "1.0×10⁻⁴");
  EXPECT_EQ(grouped("118953083721334"), "118,953,083,721,334");
}

TEST(TerminalTable, AlignsByCharacterAndNeverShowsZeroForAGap) {
  const std::vector<Json> rows = {
      {{"name", "é\x1b[2J"}, {"seconds", 5e-6}, {"joules", 2}, {"joules_interval", {1.9, 2.1}}},
      {{"name", "b"}, {"seconds", 0.25}}};
  EXPECT_EQ(terminal_table(rows, {text_column("name", key::name), text_column("empty", key::label),
                                  quantity_column("time", key::seconds, "s"),
                                  quantity_column("energy", key::joules, "J")}),
            "name      time         energy\n"
            "é [2J  5.00 µs  2.00 ± 0.10 J\n"
            "b       250 ms              -\n");
}

TEST(TerminalTable, KeepsTwoDigitsOfASmallRatio) {
  const auto cell = [](double ratio) {
    return ratio_column("", key::joules_ratio)
        .cell({{"joules_ratio", ratio}, {"joules_ratio_interval", {0.96 * ratio, 1.04 * ratio}}});
  };
  EXPECT_EQ(cell(0.5), "0.50 ± 0.02×");
  EXPECT_EQ(cell(0.014), "0.014 ± 0.001×");
  EXPECT_EQ(cell(0.0042), "0.0042 ± 0.0002×");
}

TEST(Scale, DecadesAreEvenAndZeroHasNoPlace) {
  const Scale scale({}, {0, 1e-6, 1e-2}, 0, 400);
  EXPECT_NEAR(scale.position(1e-4), (scale.position(1e-6) + scale.position(1e-2)) / 2, 1e-9);
  EXPECT_FALSE(can_place({}, 0));
  EXPECT_LT(scale.position(1e-2), 400);
  EXPECT_EQ(scale.ticks().front().label, "10⁻⁶");
  EXPECT_EQ(scale.ticks().back().label, "10⁻²");
  EXPECT_FALSE(Scale({.unit = "J"}, {0.5}, 0, 400).ticks().empty());
}

TEST(Scale, SharesAreLinearAndStopAtTheWhole) {
  const Scale scale({.percent = true}, {0.9, 0.999}, 0, 400);
  EXPECT_NEAR(scale.position(0.95), (scale.position(0.92) + scale.position(0.98)) / 2, 1e-9);
  EXPECT_EQ(scale.ticks().front().label, "90%");
  EXPECT_EQ(scale.ticks().back().label, "100%");
  EXPECT_GE(Scale({.percent = true}, {0.9812}, 0, 400).ticks().size(), 2);
}

}  // namespace
}  // namespace tj::render
