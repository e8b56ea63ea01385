#pragma once

#include "gemm/gpu/kernels.hpp"
#include "tensorjoule/gemm.hpp"

namespace tj::gemm {

/// One call as the wgmma kernel sees it. `a` and `b` are the operands after their preparation.
WgmmaParams wgmma_params(const plan::GemmPlan& plan, const plan::Card& card, const Lines& a,
                         const Lines& b, const GemmOperands& operands,
                         const EpilogueParams& epilogue);

/// How TMA stores the results of `tile`, for ResultPath::boxes.
CUtensorMap result_map(const EpilogueParams& e, plan::Tile tile, std::int64_t matrices = 1);

}  // namespace tj::gemm
