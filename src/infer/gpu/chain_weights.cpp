#include "infer/gpu/chain_weights.hpp"

#include <algorithm>

#include "core/integers.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::mlp {
namespace {

WeightsFormat padded_format(const Layer& layer) {
  return {Recipe::plain, Format::int8, round_up(layer.outputs, kRunOutputs), layer.inputs};
}

std::size_t bytes_in_slabs(const Layer& layer, bool sparse) {
  const WeightsFormat format = padded_format(layer);
  return sparse ? compressed_bytes(format)
                : format.outputs * round_up(format.inputs, plan::kBlockBytes);
}

std::vector<std::byte> dense_slabs(const Layer& layer) {
  constexpr int kPieceBytes = 16;
  const std::int64_t outputs = padded_format(layer).outputs;
  std::vector<std::byte> slabs(bytes_in_slabs(layer, false));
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

std::vector<std::byte> sparse_slabs(const Layer& layer) {
  const WeightsFormat format = padded_format(layer);
  std::vector<std::byte> padded = layer.weights;
  padded.resize(format.outputs * format.inputs);
  std::vector<std::byte> slabs(bytes_in_slabs(layer, true));
  compress_weights_on_host(format, {padded.data(), Format::int8, format.outputs, format.inputs},
                           Pruning::refused, slabs.data());
  return slabs;
}

}  // namespace

ChainWeights::ChainWeights(std::span<const Layer> hidden, bool sparse) {
  // Padding can make narrow layers hundreds of times larger, so the host holds one at a time.
  std::size_t all_bytes = 0;
  for (const Layer& layer : hidden) all_bytes += bytes_in_slabs(layer, sparse);
  slabs = gpu::Buffer(all_bytes);

  std::size_t uploaded = 0;
  std::vector<Channel> all_channels;
  for (const Layer& layer : hidden) {
    const std::int64_t outputs = padded_format(layer).outputs;
    layers.push_back({static_cast<int>(outputs / kRunOutputs),
                      static_cast<int>(ceil_div(layer.inputs, plan::kBlockBytes))});
    first_jobs.push_back(
        {.steps = static_cast<int>(ceil_div(layer.inputs, 32)),
         .first_channel = static_cast<int>(all_channels.size()),
         .weights = static_cast<int>(uploaded / plan::kBlockBytes),
         .weights_stride = static_cast<int>(outputs / sparse::kSlabOutputs *
                                            chain_slab_bytes(sparse) / plan::kBlockBytes),
         .scaled = !layer.scales.empty()});
    const auto own = sparse ? sparse_slabs(layer) : dense_slabs(layer);
    slabs.upload(own.data(), own.size(), uploaded);
    uploaded += own.size();
    for (std::int64_t i = 0; i < outputs; ++i) {
      Channel& channel = all_channels.emplace_back();
      if (i < std::ssize(layer.integer_bias)) channel.bias = layer.integer_bias[i];
      if (i < std::ssize(layer.scales)) channel.scale = layer.scales[i];
    }
  }
  channels = gpu::Buffer::copy_of(all_channels);
}

}  // namespace tj::mlp
