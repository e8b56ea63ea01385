#include <gmock/gmock.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "network/examples.hpp"
#include "network/support.hpp"
#include "support/refuses.hpp"
#include "tensorjoule/core/shape.hpp"

namespace tj::mlp {
namespace {

using testing::ElementsAre;

TEST(Network, ValidationNamesTheLayerAndTheCause) {
  const Network sound = seeded_network({4, 3, 2}, Format::int8, 1);
  const auto refused = [&](void (*damage)(Network&), const char* cause) {
    Network network = sound;
    damage(network);
    return refuses([&] { validate(network); }, {cause});
  };
  EXPECT_NO_THROW(validate(sound));
  EXPECT_TRUE(refused([](Network& n) { n.layers.clear(); }, "at least one layer"));
  EXPECT_TRUE(refused([](Network& n) { n.format = Format::fp32; }, "int8, fp16 or bf16"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[1].inputs = 5; },
                      "layer 1 has 3 outputs, but layer 2 takes 5"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[1].outputs = 0; }, "not 0"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[0].weights.pop_back(); }, "11 bytes"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[1].scales.pop_back(); }, "of scales"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[1].bias = {1, 2}; }, "cannot use"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[0].scales[1] = NAN; }, "not a finite"));
  EXPECT_TRUE(refused([](Network& n) { n.layers[0].integer_bias[2] = INT_MIN; }, "overflow INT32"));
}

TEST(Network, OversizedOnesAreRefusedBeforeAllocating) {
  EXPECT_TRUE(refuses([] { study_network({kMaxDimension, kMaxDimension, 1}, 1); }, {"limit"}));
  EXPECT_TRUE(refuses([] { study_network(std::vector<std::int64_t>(2000, 1), 1); }, {"limit"}));
  EXPECT_TRUE(refuses([] { synthetic_images(kMaxDimension, 784, 1); }, {"limit"}));
}

TEST(Network, TheStudysIsAsTheStudyDefinesIt) {
  const Network network = study_network(ciresan_layers(), 1);
  EXPECT_EQ(layer_widths(network), ciresan_layers());
  EXPECT_EQ(logical_macs(network, 60000), 717'900'000'000);
  EXPECT_TRUE(network.relu_on_outputs);

  const Layer& first = network.layers.front();
  EXPECT_TRUE(first.scales.empty());
  EXPECT_EQ(std::ranges::min(first.integer_bias), -128);
  EXPECT_EQ(std::ranges::max(first.integer_bias), 127);
  std::vector<int> counts(256);
  for (const std::byte weight : first.weights) ++counts[std::to_integer<int>(weight)];
  EXPECT_THAT(counts, testing::Each(testing::AllOf(testing::Gt(7200), testing::Lt(8100))));
}

TEST(Network, TheSeedDecidesTheWeights) {
  const auto weights = [](std::uint64_t seed) {
    return study_network({9, 9}, seed).layers[0].weights;
  };
  EXPECT_EQ(weights(1), weights(1));
  EXPECT_NE(weights(1), weights(2));
}

TEST(Network, ScalesKeepEveryLayerMidRange) {
  Network network = seeded_network({784, 900, 600, 300, 200, 100}, Format::int8, 1);
  const auto inputs = network_inputs(synthetic_images(32, 784, 1), 32, Format::int8);
  for (network.relu_on_outputs = true; !network.layers.empty(); network.layers.pop_back()) {
    const std::vector<float> y = reference_forward(network, inputs);
    const auto mid_range = std::ranges::count_if(y, [](float v) { return v >= 8 && v < 127; });
    EXPECT_GT(mid_range, std::ssize(y) / 3) << network.layers.size();
    EXPECT_LT(std::ranges::count(y, 127), std::ssize(y) / 50) << network.layers.size();
  }
}

TEST(Network, QuantisingKeepsItsOutputs) {
  Network floats = seeded_network({60, 80, 50, 7}, Format::fp16, 1);
  // A dead channel whose bias alone matters.
  std::fill_n(floats.layers[1].weights.begin(), 2 * 80, std::byte{0});
  floats.layers[1].bias[0] = 2;
  const auto samples = random_inputs(seeded_network({60, 1}, Format::int8, 1), 100, 1);
  const std::vector<float> levels = decode_all(Format::int8, samples);
  const std::vector<float> wanted = reference_forward(
      floats,
      encode_each(Format::fp16, std::ssize(levels), [&](auto i) { return levels[i] / 128 + 0.5; }));

  const Network integers = quantise(floats, samples, {.step = 1 / 128.0, .offset = 0.5});
  EXPECT_THAT(reference_forward(integers, samples),
              testing::Pointwise(testing::FloatNear(0.03F * std::ranges::max(wanted)), wanted));
  EXPECT_TRUE(refuses([&] { quantise(integers, samples); }, {"already"}));
  EXPECT_TRUE(refuses([&] { quantise(floats, {}); }, {"samples"}));
}

Tensor example_row(ElementType type, Format format, std::vector<double> values) {
  return {.type = type,
          .shape = {1, std::ssize(values)},
          .bytes = encode_each(format, std::ssize(values), [&](auto i) { return values[i]; })};
}

std::vector<float> as_inputs(const Tensor& images, Format format,
                             Normalisation normalisation = {}) {
  return decode_all(format, network_inputs(images, 1, format, normalisation));
}

TEST(Examples, BytesArePixels) {
  const Tensor pixels{.shape = {2, 3},
                      .bytes = {std::byte{0}, std::byte{51}, std::byte{255}, {}, {}, {}}};
  EXPECT_THAT(as_inputs(pixels, Format::int8), ElementsAre(-128, -77, 127));
  EXPECT_THAT(as_inputs(pixels, Format::fp16), ElementsAre(0, testing::FloatNear(0.2, 1e-4), 1));
  EXPECT_THAT(as_inputs(pixels, Format::bf16, {0.2, 0.1}), ElementsAre(-2, 0, 8));
  EXPECT_TRUE(refuses([&] { as_inputs(pixels, Format::int8, {0.5, 1}); }, {"--mean"}));
  EXPECT_TRUE(refuses([&] { as_inputs(pixels, Format::fp16, {0, 0}); }, {"--std"}));
  EXPECT_TRUE(refuses([&] { as_inputs(pixels, Format::fp16, {0, 1e-9}); }, {"overflow"}));
  EXPECT_TRUE(refuses([&] { network_inputs(pixels, 3, Format::int8); }, {"only 2"}));
}

TEST(Examples, OtherTypesStandAsTheyAre) {
  const auto floats = [](std::vector<double> values) {
    return example_row(ElementType::fp32, Format::fp32, std::move(values));
  };
  EXPECT_THAT(as_inputs(floats({-1.5, 300}), Format::fp16), ElementsAre(-1.5, 300));
  EXPECT_THAT(as_inputs(example_row(ElementType::int8, Format::int8, {-128, 5}), Format::int8),
              ElementsAre(-128, 5));
  EXPECT_TRUE(refuses([&] { as_inputs(floats({1, 0.5}), Format::int8); }, {"0.5"}));
  EXPECT_TRUE(refuses([&] { as_inputs(floats({1e6}), Format::fp16); }, {"1e+06"}));
  EXPECT_TRUE(refuses([&] { as_inputs(floats({NAN}), Format::bf16); }, {"nan"}));
}

TEST(Examples, SyntheticImagesAreMostlyBlack) {
  const Tensor images = synthetic_images(100, 784, 1);
  EXPECT_EQ(images, synthetic_images(100, 784, 1));
  EXPECT_NEAR(std::ranges::count(images.bytes, std::byte{0}), 0.81 * 78400, 500);
}

TEST(Examples, AccuracyTakesTheFirstLargestOutput) {
  const std::vector<float> outputs = {1, 5, 2, 7, 7, 0, -3, -2, -1, 0, 0, 9};
  EXPECT_EQ(accuracy(outputs, 3, std::vector<std::int32_t>{1, 0, 2, 0}), 0.75);
  EXPECT_EQ(accuracy(std::vector<float>{2, -2}, 1, std::vector<std::int32_t>{1, 0}), 1);
}

}  // namespace
}  // namespace tj::mlp
