#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tensorjoule/format.hpp"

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

/// A multilayer perceptron with ReLU after every hidden layer.
struct Network {
  Format format = Format::int8;  ///< of inputs, weights and activations: INT8, FP16 or BF16
  std::vector<Layer> layers;
  bool relu_on_outputs = false;
  bool fp32_outputs = false;  ///< otherwise outputs have the network's format
};

/// The input's width, then each layer's.
std::vector<std::int64_t> layer_widths(const Network& network);

/// Refuses a network whose widths do not chain or whose arrays have the wrong sizes.
void validate(const Network& network);

}  // namespace tj
