#include "predict/shape_fit.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "predict/nearby.hpp"

namespace tj::predict {
namespace {

Target target_of(const char* gpu, const char* format, std::optional<plan::Tile> tile = {}) {
  const cards::Datasheet& sheet = *cards::find_datasheet(gpu);
  return {sheet, sheet.format(format), tile};
}

std::vector<std::string> shapes_near(const Shape& shape, const Target& target) {
  std::vector<std::string> shapes;
  for (const ShapeFit& other : nearby_shapes(fit_shape(shape, target), target)) {
    shapes.push_back(to_string(other.shape));
  }
  return shapes;
}

TEST(ShapeFit, EightMoreColumnsMakeASecondWaveOnAnA100) {
  const Target a100 = target_of("a100", "fp16");
  const Quantisation full = fit_shape({2304, 1536, 4096}, a100).quantisation;
  EXPECT_EQ(full.tiles, 108);
  EXPECT_EQ(full.waves, 1);
  EXPECT_EQ(full.efficiency(), 1);

  const Quantisation over = fit_shape({2304, 1544, 4096}, a100).quantisation;
  EXPECT_EQ(over.tiles, 117);
  EXPECT_EQ(over.waves, 2);
  EXPECT_DOUBLE_EQ(over.tile_efficiency, 1544.0 / (13 * 128));
  EXPECT_DOUBLE_EQ(over.wave_efficiency, 117.0 / 216);
  EXPECT_THAT(shapes_near({2304, 1544, 4096}, a100), testing::ElementsAre("2304x1536x4096"));
  EXPECT_THAT(shapes_near({2304, 1536, 4096}, a100), testing::IsEmpty());
}

TEST(ShapeFit, AlignmentGoesByBytes) {
  const auto along_k = [](const char* gpu, const char* format, std::int64_t k) {
    const Alignment lines = fit_shape({64, 64, k}, target_of(gpu, format)).alignments.front();
    return std::pair{lines.bytes, lines.multiple};
  };
  EXPECT_EQ(along_k("t4", "fp16", 1000), std::pair(16, 8));
  EXPECT_EQ(along_k("t4", "int8", 1000), std::pair(8, 16));
  EXPECT_EQ(along_k("t4", "b1", 1001), std::pair(0, 128));
  EXPECT_EQ(along_k("b200", "e3m2", 4096), std::pair(128, 64));
  // C is INT32, so its rows need only four columns.
  EXPECT_EQ(fit_shape({1, 4, 16}, target_of("t4", "int8")).misalignments(), 0);
  EXPECT_EQ(fit_shape({1, 6, 17}, target_of("t4", "int8")).misalignments(), 2);
}

TEST(ShapeFit, OffersTheLeastPaddingThatAligns) {
  for (const char* gpu : {"a100", "h100"}) {
    EXPECT_THAT(shapes_near({2304, 2000, 4090}, target_of(gpu, "fp16")),
                testing::Contains("2304x2000x4096"));
  }
}

TEST(ShapeFit, AWholeTileOfRowsIsNotNearOneRow) {
  for (const char* gpu : {"a100", "h100"}) {
    const Target target = target_of(gpu, "fp16");
    for (const std::int64_t m : {1, 16, 40}) {
      for (const ShapeFit& other : nearby_shapes(fit_shape({m, 8192, 2048}, target), target)) {
        EXPECT_EQ(other.shape.m, m) << gpu;
      }
    }
  }
}

TEST(ShapeFit, TheRooflineIsTheSlowerOfArithmeticAndMemory) {
  const Target v100 = target_of("v100", "fp16");
  EXPECT_DOUBLE_EQ(fit_shape({8192, 8192, 8192}, v100).roofline.seconds(), 0x1p40 / 125e12);
  EXPECT_DOUBLE_EQ(fit_shape({8192, 128, 8192}, v100).roofline.seconds(),
                   2.0 * 8192 * (8192 + 2 * 128) / 900e9);
}

TEST(ShapeFit, UsesOurPlannersTileOnHopperUnlessGivenOne) {
  const Shape shape{256, 256, 32768};
  const ShapeFit planned = fit_shape(shape, target_of("h100", "fp16"));
  EXPECT_GT(planned.quantisation.splits, 1);
  EXPECT_GT(planned.quantisation.wave_efficiency, 0.9);

  const ShapeFit foreign = fit_shape(shape, target_of("h100", "fp16", plan::Tile{256, 128}));
  EXPECT_EQ(foreign.quantisation.tiles, 2);
  EXPECT_THAT(foreign.why_no_plan, testing::HasSubstr("no 256x128 tile"));
}

TEST(ShapeFit, NearbyShapesWasteLessOnAnyCard) {
  const auto property = [] {
    const auto size = [] {
      const auto most = *rc::gen::element<std::int64_t>(40, 9000, kMaxDimension - 1);
      return *rc::gen::element(std::int64_t{1}, most + 1, *rc::gen::inRange<std::int64_t>(1, most));
    };
    const cards::Datasheet& sheet =
        cards::datasheets()[*rc::gen::inRange<std::size_t>(0, cards::datasheets().size())];
    const Target target{sheet, *rc::gen::elementOf(sheet.formats)};
    const ShapeFit fit = fit_shape({size(), size(), size()}, target);
    const double efficiency = fit.quantisation.efficiency();
    RC_ASSERT(efficiency > 0 && efficiency <= 1 + 1e-12);
    for (const ShapeFit& other : nearby_shapes(fit, target)) {
      RC_ASSERT(parse_shape(to_string(other.shape)) == other.shape);
      RC_ASSERT(other.roofline.ops < 2 * fit.roofline.ops);
      RC_ASSERT(other.misalignments() <= fit.misalignments());
      RC_ASSERT(other.misalignments() < fit.misalignments() ||
                other.quantisation.efficiency() > efficiency);
    }
  };
  EXPECT_TRUE(rc::check(property));
}

}  // namespace
}  // namespace tj::predict
