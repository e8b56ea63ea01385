#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "tensorjoule/formats/format.hpp"
#include "tensorjoule/network/layer_order.hpp"

namespace tj {

/// One fully connected layer, in host memory. It computes a GEMM's Epilogue:
///
///   INT8:        y[j] = scales[j] · float(x·w[j] + integer_bias[j])
///   FP16, BF16:  y[j] = x·w[j] + bias[j]
///
/// then ReLU, then rounding to nearest even and, for INT8, saturation. Without scales the INT8 sum
/// is saturated as it stands, which is the energy study's epilogue.
struct Layer {
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  std::vector<std::byte> weights;  ///< [outputs, inputs], dense, in the network's format
  // Each of these is empty or has a value per output.
  std::vector<std::int32_t> integer_bias;  ///< INT8 networks only
  std::vector<float> scales;               ///< INT8 networks only
  std::vector<float> bias;                 ///< FP16 and BF16 networks only
};

/// An INT8 input q stands for step · q + offset.
struct InputMeaning {
  double step = 1;
  double offset = 0;
};

/// A multilayer perceptron with ReLU after every hidden layer.
struct Network {
  Format format = Format::int8;  ///< of inputs, weights and activations: INT8, FP16 or BF16
  std::vector<Layer> layers;
  bool relu_on_outputs = false;
  bool fp32_outputs = false;  ///< otherwise outputs have the network's format
  /// Of an INT8 network's inputs, where known, in the data's own units: a byte is its value over
  /// 255.
  std::optional<InputMeaning> input_meaning;
};

/// The input's width, then each layer's.
std::vector<std::int64_t> layer_widths(const Network& network);

/// Refuses a network whose widths do not chain or whose arrays have the wrong sizes.
void validate(const Network& network);

/// FP32 or the network's own format.
Format output_format(const Network& network);

/// The multiply-accumulates of a pass over `examples` rows, without padding.
std::int64_t logical_macs(const Network& network, std::int64_t examples);

/// The energy study's INT8 network: weights and biases uniform over −128 to 127, no scales, and
/// ReLU after every layer. A seed gives the same network on every platform.
Network study_network(const std::vector<std::int64_t>& widths, std::uint64_t seed);

/// A random network whose activations neither vanish nor saturate: He-uniform weights for FP16 and
/// BF16, and for INT8 uniform weights with a scale per channel.
Network seeded_network(const std::vector<std::int64_t>& widths, Format format, std::uint64_t seed);

/// Reads safetensors as PyTorch saves an nn.Sequential of Linear layers; docs/reference/networks.md
/// has the details. Without a `format`, FP32 weights become FP16 and others stay as they are. The
/// outputs are FP32, with no ReLU.
Network load_network(const std::filesystem::path& path, std::optional<Format> format = {},
                     const LayerOrder& order = {});

/// Atomically writes the layers, as load_network reads them.
void save_network(const Network& network, const std::filesystem::path& path);

/// An FP16 or BF16 network in INT8, with FP32 outputs. Each channel's largest weight becomes ±127,
/// and so does each hidden layer's largest activation on `samples`: dense rows of INT8 inputs.
Network quantise(const Network& network, std::span<const std::byte> samples,
                 InputMeaning input = {});

/// A forward pass on the CPU's cores. `inputs` holds dense rows in the network's format. Each
/// result is a value of the output format, held as a float. INT8 results are exact; FP16 and BF16
/// networks sum in FP32, in no particular order.
std::vector<float> reference_forward(const Network& network, std::span<const std::byte> inputs);

}  // namespace tj
