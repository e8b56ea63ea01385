#pragma once

// Kernels outside plan::kWgmmaTiles. Each has one tile, and gives the usual result for less energy.

#include "gemm/gpu/kernels.hpp"
#include "gemm/reference/halves.hpp"

namespace tj::gemm {

struct HalvesParams : WgmmaParams {
  alignas(WgmmaParams) const halves::Census* census = nullptr;
  int k = 0;
};

/// fp32-split on plan::kHalvesTile, by whichever route the census allows.
gpu::Kernel halves_kernel();

/// For a row of plan::kMaths that has a plan::wide_tile.
gpu::Kernel wide_kernel(const plan::Math& math);

}  // namespace tj::gemm
