#pragma once

// The planner of fp64-split. Its plan's tiling is that of the kernel which finishes C.

#include "gemm/plan/gemm_plan.hpp"

namespace tj::plan {

/// The part of C that is either put together from residues or computed in FP64.
inline constexpr Tile kFp64Tile{128, 64};

/// Of the planes' products, on either kernel.
inline constexpr Tile kResidueTile{128, 256};

inline bool is_fp64_split(const GemmPlan& plan) {
  return plan.problem.format == Format::fp64_split;
}

/// Whether the options leave it its one tile, with K whole.
bool fp64_split_allows(const GemmOptions& options);

/// Completes a plan that has its kernel and its operands. Unless the options name a kernel, it has
/// residues only where they should cost less than FP64.
void plan_fp64_split(GemmPlan& plan, const GemmOptions& options, const Card& card);

/// The order of the tiles in `matrices` matrices of `rows` by `columns`, a block for each.
Schedule fp64_schedule(std::int64_t rows, std::int64_t columns, std::int64_t matrices);

int count_fp64_launches(const GemmPlan& plan);
std::int64_t count_fp64_macs(const GemmPlan& plan);
std::string describe_fp64(const GemmPlan& plan);

}  // namespace tj::plan
