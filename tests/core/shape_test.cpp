#include "tensorjoule/core/shape.hpp"

#include <gtest/gtest.h>

#include "tensorjoule/core/error.hpp"
#include "tensorjoule/core/sizes.hpp"

namespace tj {
namespace {

TEST(Shape, ReadsEverySpelling) {
  for (const char* text : {"4x5x6", "4X5X6", "4×5×6", "4*5*6", " 4 x 5 x 6 "}) {
    EXPECT_EQ(parse_shape(text), (Shape{4, 5, 6})) << text;
  }
  for (const char* text : {"8192", "8192³", "8192^3"}) {
    EXPECT_EQ(to_string(parse_shape(text)), "8192x8192x8192");
  }
  EXPECT_EQ(parse_sides("128×64", "--tile"), parse_sides("128x64", "--tile"));
  EXPECT_THROW(parse_sides("128", "--tile"), Error);
}

TEST(Shape, RefusesWhatIsNotASize) {
  for (const char* text : {"", "0", "-4", "4x5", "4x5x6x7", "4xx6", "1.5", "4^2", "³", "4^3³",
                           "8,192", "1e3", "2147483648", "99999999999999999999"}) {
    EXPECT_THROW(parse_shape(text), Error) << text;
  }
}

TEST(Layers, JoinByCommasOrDashes) {
  EXPECT_EQ(layers_to_string(parse_layers("784, 500,10")), "784-500-10");
  EXPECT_EQ(layers_to_string(parse_layers("784–500–10")), "784-500-10");
  EXPECT_EQ(parse_layers("784-2500-2000-1500-1000-500-10"), ciresan_layers());
  for (const char* text : {"784", "784,-5", "784-0-10", "784-"}) {
    EXPECT_THROW(parse_layers(text), Error) << text;
  }
}

}  // namespace
}  // namespace tj
