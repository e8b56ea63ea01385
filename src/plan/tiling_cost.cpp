#include "plan/tiling_cost.hpp"

#include "core/integers.hpp"

namespace tj::plan {

double modelled_cycles(const GemmPlan& plan, const Tiling& tiling) {
  const auto& [tile, cluster, schedule] = tiling;
  const double waves = ceil_div(schedule.items(), schedule.clusters);
  const double blocks = ceil_div(schedule.k_blocks, schedule.splits);
  const double l2 = (1.0 * tile.m / cluster.n + 1.0 * tile.n / cluster.m) * kBlockBytes;
  const double block = std::max(tile.m * tile.n / 32.0, (tile.m + tile.n) * 2.5) + l2 / 200;
  const double reduce = schedule.splits == 1 ? 0 : 4000 + 1.0 * plan.a.lines * plan.b.lines * schedule.splits / 300;
  return waves * (blocks * block * (tile.m == 192 ? 1.1 : 1) + 600) + reduce + (cluster.size() > 1 ? 500 : 0);
}

}  // namespace tj::plan
