#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "network/expected.hpp"
#include "network/support.hpp"
#include "support/refuses.hpp"
#include "tensorjoule/core/shape.hpp"

namespace tj::mlp {
namespace {

using testing::HasSubstr;

/// A layer's definition, one output at a time. Floats are summed backwards in FP32 with
/// truncation, which is worse than any tensor core does.
float plain_output(const Layer& layer, bool integer, const float* x, const float* w,
                   std::int64_t j) {
  double sum = 0;
  for (std::int64_t k = layer.inputs - 1; k >= 0; --k) {
    sum += double{x[k]} * w[k];
    const auto nearest = static_cast<float>(sum);
    if (!integer) sum = std::abs(nearest) > std::abs(sum) ? std::nextafter(nearest, 0.0F) : nearest;
  }
  if (!layer.bias.empty()) sum += layer.bias[j];
  if (!layer.integer_bias.empty()) sum += layer.integer_bias[j];
  return static_cast<float>(sum) * (layer.scales.empty() ? 1 : layer.scales[j]);
}

std::vector<float> plain_forward(const Network& network, const std::vector<std::byte>& inputs) {
  std::vector<float> x = decode_all(network.format, inputs);
  for (const Layer& layer : network.layers) {
    const bool last = &layer == &network.layers.back();
    const std::vector<float> w = decode_all(network.format, layer.weights);
    std::vector<float> y;
    for (std::int64_t row = 0; row < std::ssize(x); row += layer.inputs) {
      for (std::int64_t j = 0; j < layer.outputs; ++j) {
        float value =
            plain_output(layer, network.format == Format::int8, &x[row], &w[j * layer.inputs], j);
        if (!last || network.relu_on_outputs) value = std::max(value, 0.0F);
        const Format format = last ? output_format(network) : network.format;
        y.push_back(static_cast<float>(formats::rounded(format, value)));
      }
    }
    x = std::move(y);
  }
  return x;
}

Network varied_network(Random& random, Format format, int widest) {
  const std::vector<std::int64_t> widths = random_widths(random, widest);
  Network network = seeded_network(widths, format, random.next());
  network.relu_on_outputs = random.between(0, 1) == 1;
  network.fp32_outputs = random.between(0, 1) == 1;
  return network;
}

TEST(Reference, RoundsAsTheFormatsDo) {
  // Both signs of every exponent, with ties in either format and their neighbours.
  std::vector<float> values;
  for (std::uint32_t high = 0; high < 512; ++high) {
    for (const std::uint32_t low :
         {0x0, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x18000, 0x7FF000}) {
      const auto value = std::bit_cast<float>(high << 23U | low);
      if (!std::isnan(value)) values.push_back(value);
    }
  }
  for (const Format format : {Format::int8, Format::fp16, Format::bf16, Format::fp32}) {
    std::vector<float> rounded = values;
    round_all(format, rounded);
    const auto stored = encode_each(format, std::ssize(values), [&](auto i) { return values[i]; });
    EXPECT_EQ(rounded, decode_all(format, stored)) << name(format);
  }
}

TEST(Reference, Int8ByHand) {
  const auto bytes = [](std::vector<int> values) {
    return encode_each(Format::int8, std::ssize(values), [&](auto i) { return values[i]; });
  };
  const Network network{.layers = {{.inputs = 2,
                                    .outputs = 5,
                                    .weights = bytes({1, 1, 1, 1, -1, -1, 127, 127, -128, -128}),
                                    .integer_bias = {0, 2, 0, 0, 0},
                                    .scales = {0.5, 0.5, 0.5, 1, 1}}}};
  // 2.5, 3.5 and −2.5 go to the even neighbour; 635 and −640 saturate.
  EXPECT_THAT(reference_forward(network, bytes({2, 3})), testing::ElementsAre(2, 4, -2, 127, -128));
  EXPECT_TRUE(refuses([&] { reference_forward(network, bytes({2, 3, 4})); }, {"whole rows"}));
}

TEST(Reference, Int8EqualsTheDefinitionOnRandomWidths) {
  Random random(1);
  for (int i = 0; i < 40; ++i) {
    Network network = varied_network(random, Format::int8, i % 2 == 0 ? 8 : 150);
    if (i % 5 == 0) network = study_network(layer_widths(network), i);
    const auto inputs = random_inputs(network, random.between(1, 100), i);
    EXPECT_EQ(reference_forward(network, inputs), plain_forward(network, inputs))
        << layers_to_string(layer_widths(network));
  }
}

TEST(Expected, AdmitsAnotherOrderOfSums) {
  Random random(2);
  for (int i = 0; i < 60; ++i) {
    const bool narrow = i % 3 != 0;
    const Network network =
        varied_network(random, i % 2 == 0 ? Format::fp16 : Format::bf16, narrow ? 12 : 200);
    const auto inputs = random_inputs(network, narrow ? 500 : random.between(1, 60), i);
    EXPECT_EQ(
        ExpectedOutputs(network, inputs).mismatch(plain_forward(network, inputs)).value_or(""), "")
        << layers_to_string(layer_widths(network));
  }
}

TEST(Expected, CatchesSixteenDroppedInputsInAnyLayer) {
  for (const Format format : {Format::int8, Format::fp16, Format::bf16}) {
    const Network network = seeded_network({200, 2500, 100, 100, 100, 100, 10}, format, 3);
    const auto inputs = random_inputs(network, 32, 3);
    const ExpectedOutputs expected(network, inputs);
    for (std::size_t index = 0; index < network.layers.size(); ++index) {
      Network faulty = network;
      Layer& layer = faulty.layers[index];
      for (std::int64_t j = 0; j < layer.outputs; ++j) {
        std::fill_n(&layer.weights[storage_bytes(format, j * layer.inputs)],
                    storage_bytes(format, 16), std::byte{0});
      }
      EXPECT_TRUE(expected.mismatch(reference_forward(faulty, inputs)))
          << name(format) << ", layer " << index;
    }
  }
}

TEST(Expected, NamesTheWrongOutput) {
  for (const Format format : {Format::int8, Format::bf16}) {
    const Network network = seeded_network({20, 30, 4}, format, 4);
    const auto inputs = random_inputs(network, 5, 4);
    const ExpectedOutputs expected(network, inputs);
    std::vector<float> outputs = reference_forward(network, inputs);
    EXPECT_FALSE(expected.mismatch(outputs));
    for (const float error : {1.0F, NAN}) {
      outputs[14] += error;
      EXPECT_THAT(expected.mismatch(outputs).value_or(""),
                  testing::AllOf(HasSubstr("1 of 20"), HasSubstr("[3, 2]")));
    }
  }
}

TEST(Expected, RefusesANetworkThatOverflows) {
  Network network = seeded_network({4, 4, 4}, Format::fp16, 5);
  network.layers.front().bias[0] = 1e6;
  EXPECT_TRUE(refuses([&] { return ExpectedOutputs(network, random_inputs(network, 2, 5)); },
                      {"use bf16"}));
}

}  // namespace
}  // namespace tj::mlp
