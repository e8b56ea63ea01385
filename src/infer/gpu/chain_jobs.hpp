#pragma once

#include <vector>

#include "infer/gpu/chain_weights.hpp"

namespace tj::mlp {

/// The jobs of one launch of the chained kernel, and the room that they need.
struct JobList {
  std::vector<ChainJob> jobs;
  int counters = 0;
  int activation_lines = 0;
};

JobList list_jobs(const ChainWeights& weights, int bands, int pairs);

}  // namespace tj::mlp
