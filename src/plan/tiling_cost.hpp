#pragma once

#include "plan/gemm_plan.hpp"

namespace tj::plan {

/// The SM cycles that a tiling should take on Hopper. It only has to rank tilings of one problem.
double modelled_cycles(const GemmPlan& plan, const Tiling& tiling, const Card& card);

}  // namespace tj::plan
