#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "mlp/elements.hpp"
#include "tensorjoule/network.hpp"

namespace tj {
namespace {

/// `layer` for INT8 inputs, with scales that give its outputs in their own units.
Layer quantised_layer(const Layer& layer, Format format, const InputMeaning& input) {
  // A channel with tiny weights takes a coarser step, so that its bias still fits in INT32.
  constexpr double kLargestBias = 0x1p28;
  const std::vector<float> weights = mlp::decode_all(format, layer.weights);
  Layer result{.inputs = layer.inputs, .outputs = layer.outputs};
  result.weights.reserve(weights.size());
  for (std::int64_t j = 0; j < layer.outputs; ++j) {
    const auto row = std::span(weights).subspan(j * layer.inputs, layer.inputs);
    const double bias = layer.bias.empty() ? 0 : layer.bias[j];
    const auto [least, greatest] = std::ranges::minmax(row);
    double step =
        std::max({-least / 127.0, greatest / 127.0, std::abs(bias) / input.step / kLargestBias});
    if (step == 0) step = 1;

    double total = 0;
    for (const float weight : row) {
      const double level = formats::rounded(Format::int8, weight / step);
      result.weights.push_back(static_cast<std::byte>(static_cast<int>(level)));
      total += level;
    }
    const double integer_bias = (bias / step + input.offset * total) / input.step;
    result.integer_bias.push_back(
        static_cast<std::int32_t>(formats::rounded(Format::int32, integer_bias)));
    result.scales.push_back(static_cast<float>(step * input.step));
  }
  return result;
}

}  // namespace

Network quantise(const Network& network, std::span<const std::byte> samples, InputMeaning input) {
  validate(network);
  if (network.format == Format::int8) refuse("the network is in int8 already");
  if (samples.empty() || !(input.step > 0))
    refuse("quantising needs samples and a step above zero");

  Network result{.relu_on_outputs = network.relu_on_outputs, .fp32_outputs = true};
  std::vector<std::byte> x(samples.begin(), samples.end());
  for (const Layer& layer : network.layers) {
    result.layers.push_back(quantised_layer(layer, network.format, input));
    if (&layer == &network.layers.back()) break;

    const std::vector<float> y = reference_forward(
        {.layers = {result.layers.back()}, .relu_on_outputs = true, .fp32_outputs = true}, x);
    const float largest = std::ranges::max(y);
    input = {.step = largest > 0 ? largest / 127.0 : 1};
    for (float& scale : result.layers.back().scales) scale = static_cast<float>(scale / input.step);
    x = mlp::encode_each(Format::int8, std::ssize(y), [&](auto i) { return y[i] / input.step; });
  }
  validate(result);
  return result;
}

}  // namespace tj
