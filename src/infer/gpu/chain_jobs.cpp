#include "infer/gpu/chain_jobs.hpp"

namespace tj::mlp {

JobList list_jobs(const ChainWeights& weights, int bands, int pairs) {
  constexpr int kFirstCounter = 32;  // the one that deals out jobs has a cache line to itself
  const std::vector<plan::ChainLayer>& layers = weights.layers;
  const plan::ChainOrder order = plan::order_chain({layers, bands, pairs});
  constexpr int kRunLines = kBandRows * kRunOutputs / plan::kBlockBytes;
  const auto counter = [&](int layer, int band) { return kFirstCounter + layer * bands + band; };
  const auto finished = [&](int layer, int band) {
    return Milestone{counter(layer, band), layers[layer].runs * kPairBlocks};
  };

  JobList list{.counters = counter(static_cast<int>(layers.size()), 0)};
  std::vector<int> first_lines;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    first_lines.push_back(list.activation_lines);
    list.activation_lines += order.slots[i] * layers[i].runs * kRunLines;
  }
  std::vector<int> latest_lines(bands, -1);  // of each band's activations
  for (const auto& [layer, band, slot, evicted_band] : order.links) {
    const int runs = layers[layer].runs;
    ChainJob job = weights.first_jobs[layer];
    job.first_row = band * kBandRows;
    job.counter = counter(layer, band);
    job.source = latest_lines[band];
    if (layer > 0) job.source_written = finished(layer - 1, band);
    if (layer + 1 < std::ssize(layers)) {
      job.destination = latest_lines[band] = first_lines[layer] + slot * runs * kRunLines;
    }
    if (evicted_band >= 0) job.destination_read = finished(layer + 1, evicted_band);
    for (int run = 0; run < runs; ++run) {
      list.jobs.push_back(job);
      job.first_output += kRunOutputs;
      job.first_channel += kRunOutputs;
      job.weights += job.weights_stride / runs;
      if (job.destination >= 0) job.destination += kRunLines;
    }
  }
  list.jobs.resize(list.jobs.size() + pairs);
  return list;
}

}  // namespace tj::mlp
