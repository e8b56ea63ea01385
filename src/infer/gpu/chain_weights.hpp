#pragma once

#include <span>
#include <vector>

#include "gpu/buffer.hpp"
#include "infer/chain_plan.hpp"
#include "infer/gpu/chained_kernel.hpp"
#include "tensorjoule/network.hpp"

namespace tj::mlp {

/// INT8 layers on the device, as the chained kernel reads them. Outputs are padded to whole runs
/// with ones that are always zero.
struct ChainWeights {
  ChainWeights(std::span<const Layer> hidden, bool sparse);

  std::vector<plan::ChainLayer> layers;
  /// For each layer, what the job of its first run has whatever the band.
  std::vector<ChainJob> first_jobs;
  gpu::Buffer slabs;
  gpu::Buffer channels;
};

}  // namespace tj::mlp
