#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "infer/gpu/forward_pass.hpp"
#include "infer/gpu/padded_layer.hpp"
#include "sparse/gpu/launcher.hpp"

namespace tj::mlp {

/// A layer as the layered pass keeps it.
struct DeviceLayer {
  GemmProblem problem;  ///< for any number of rows
  PaddedLayer arrays;
  bool sparse = false;  ///< its weights are compressed

  [[nodiscard]] GemmOperands operands(const std::byte* inputs, std::byte* outputs,
                                      std::byte* workspace) const {
    return {.a = inputs,
            .b = arrays.weights.data(),
            .c = outputs,
            .column_scale = arrays.scales.data<float>(),
            .bias = arrays.bias.data(),
            .workspace = workspace};
  }
};

DeviceLayer upload_layer(const PassProblem& pass, std::size_t index);

/// A layer's GEMM for one number of rows, dense or sparse.
class LayerProduct {
 public:
  LayerProduct(const DeviceLayer& layer, std::int64_t rows, const plan::Card& card);

  void enqueue(const GemmOperands& operands, Stream stream) const;

  [[nodiscard]] std::int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] int launches() const;
  [[nodiscard]] std::int64_t physical_macs() const;
  [[nodiscard]] std::string description() const;

 private:
  std::variant<gemm::Launcher, sparse::Launcher> launcher_;
  std::int64_t workspace_bytes_;
};

}  // namespace tj::mlp
