#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensorjoule/workloads/gemm.hpp"

// The ways of multiplying that a study's options ask for, whatever the shape.
namespace tj::workloads {

/// Whether `impl` multiplies those very operands.
bool offers(GemmImpl impl, const RecipeTraits& recipe);

/// A problem for each, with no shape yet. Refuses an option that none of them would use, since it
/// would mislabel the figures in the user's mind.
std::vector<GemmProblem> gemm_variants(const GemmStudyOptions& options);

/// Why plain products in `format` cannot do what the options ask, if they cannot. Refuses what no
/// format could do.
std::optional<std::string> why_ruled_out(Format format, const GemmStudyOptions& options);

/// Whether any choice is taken from the planner.
inline bool overrides_planner(const GemmOptions& planner) {
  return planner.kernel != GemmKernel::automatic ||
         (planner.tile_m | planner.tile_n | planner.cluster_m | planner.cluster_n |
          planner.split_k | planner.sm_limit) != 0;
}

/// The plain, unscaled problem in `format` that does the same job as `problem`.
GemmProblem plain_counterpart(const GemmProblem& problem, Format format);

std::optional<GemmScales> scales_of(const GemmProblem& problem);

/// Such as "bias+gelu", or empty.
std::string epilogue_of(const GemmProblem& problem);

inline bool is_bare(const GemmProblem& problem) {
  return !scales_of(problem) && epilogue_of(problem).empty();
}

}  // namespace tj::workloads
