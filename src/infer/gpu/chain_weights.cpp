#include "infer/gpu/chain_weights.hpp"

#include <algorithm>

#include "core/integers.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::mlp {
namespace {

std::vector<std::byte> dense_slabs(const Layer& layer, std::int64_t outputs) {
  constexpr int kPieceBytes = 16;
  std::vector<std::byte> slabs(outputs * round_up(layer.inputs, plan::kBlockBytes));
  for (int output = 0; output < layer.outputs; ++output) {
    for (int input = 0; input < layer.inputs; input += kPieceBytes) {
      const std::int64_t slab =
          (input / plan::kBlockBytes * outputs + output) / sparse::kSlabOutputs;
      std::copy_n(
          &layer.weights[output * layer.inputs + input],
          std::min<std::int64_t>(kPieceBytes, layer.inputs - input),
          &slabs[slab * chain_slab_bytes(false) +
                 dense_slab_offset(output % sparse::kSlabOutputs, input % plan::kBlockBytes)]);
    }
  }
  return slabs;
}

std::vector<std::byte> sparse_slabs(const Layer& layer, std::int64_t outputs) {
  std::vector<std::byte> padded = layer.weights;
  padded.resize(outputs * layer.inputs);
  const WeightsFormat format{Recipe::plain, Format::int8, outputs, layer.inputs};
  std::vector<std::byte> slabs(compressed_bytes(format));
  compress_weights_on_host(format, {padded.data(), Format::int8, outputs, layer.inputs},
                           Pruning::refused, slabs.data());
  return slabs;
}

}  // namespace

ChainWeights::ChainWeights(std::span<const Layer> hidden, bool sparse) {
  std::vector<std::byte> all_slabs;
  std::vector<Channel> all_channels;
  for (const Layer& layer : hidden) {
    const std::int64_t outputs = round_up(layer.outputs, kRunOutputs);
    layers.push_back({static_cast<int>(outputs / kRunOutputs),
                      static_cast<int>(ceil_div(layer.inputs, plan::kBlockBytes))});
    first_jobs.push_back(
        {.steps = static_cast<int>(ceil_div(layer.inputs, 32)),
         .first_channel = static_cast<int>(all_channels.size()),
         .weights = static_cast<int>(all_slabs.size() / plan::kBlockBytes),
         .weights_stride = static_cast<int>(outputs / sparse::kSlabOutputs *
                                            chain_slab_bytes(sparse) / plan::kBlockBytes),
         .scaled = !layer.scales.empty()});
    const auto own = sparse ? sparse_slabs(layer, outputs) : dense_slabs(layer, outputs);
    all_slabs.insert(all_slabs.end(), own.begin(), own.end());
    for (std::int64_t i = 0; i < outputs; ++i) {
      Channel& channel = all_channels.emplace_back();
      if (i < std::ssize(layer.integer_bias)) channel.bias = layer.integer_bias[i];
      if (i < std::ssize(layer.scales)) channel.scale = layer.scales[i];
    }
  }
  slabs = gpu::Buffer::copy_of(all_slabs);
  channels = gpu::Buffer::copy_of(all_channels);
}

}  // namespace tj::mlp
