#include "gemm/plan/tiling.hpp"

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "core/integers.hpp"
#include "gemm/plan/mma_sync_tiling.hpp"
#include "gemm/plan/tiling_cost.hpp"
#include "gemm/plan/wide_tiles.hpp"

namespace tj::plan {
namespace {

constexpr int kMaxSplits = 128;
constexpr std::int64_t kMostItems = std::numeric_limits<int>::max() - 1024;
// Other tiles may be as quick on so few rows, but spend a fifth more energy on their padding.
constexpr int kAlwaysSwappedRows = 32;
constexpr int kMostSwappedRows = 256;
constexpr auto kClusters =
    std::to_array<Cluster>({{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}});

bool is_overridden(const GemmOptions& options) {
  return options.kernel != GemmKernel::automatic ||
         (options.tile_m | options.tile_n | options.cluster_m | options.cluster_n |
          options.split_k) != 0;
}

std::vector<Tile> compiled_tiles(const GemmPlan& plan, const GemmOptions& options) {
  if (plan.kernel == GemmKernel::mma_sync) return mma_sync_tiles(plan.math);
  const bool asked =
      options.kernel == GemmKernel::swapped || (options.tile_m > 0 && options.tile_m < 64);
  const bool overridden = is_overridden(options);
  const bool only_swapped = plan.math.widens() || asked ||
                            (!overridden && can_swap(plan) && plan.a.lines <= kAlwaysSwappedRows);
  if (only_swapped && !can_swap(plan)) {
    refuse(
        "swapped tiles take no batch, groups, column-major A, scaled INT32 result or beta on "
        "integers");
  }
  // Unless they are asked for, they serve only what they could do best, and yield to any override.
  const bool may_swap =
      only_swapped || (can_swap(plan) && !overridden && plan.a.lines <= kMostSwappedRows);
  std::vector<Tile> tiles;
  for (const WgmmaTile& known : kWgmmaTiles) {
    if (plan.math.has(known.tile) && (known.tile.swapped ? may_swap : !only_swapped)) {
      tiles.push_back(known.tile);
    }
  }
  return tiles;
}

std::vector<Tile> legal_tiles(const GemmPlan& plan, const GemmOptions& options) {
  std::vector<Tile> tiles;
  std::string sizes;
  for (const Tile tile : compiled_tiles(plan, options)) {
    const bool grows = tile.swapped && !tiles.empty() && tiles.back().swapped;
    const bool too_tall = grows && tiles.back().m >= plan.a.lines;
    if (allows(options.tile_m, tile.m) && allows(options.tile_n, tile.n) && !too_tall) {
      // The one before may be as quick, but spends energy on reading the weights more often.
      if (grows && tile.m <= kAlwaysSwappedRows) tiles.pop_back();
      tiles.push_back(tile);
    }
    sizes += fmt::format(" {}x{}", tile.m, tile.n);
  }
  if (tiles.empty()) {
    refuse("this {} kernel has no {}x{} tile; use one of:{}", name(plan.problem.format),
           options.tile_m, options.tile_n, sizes);
  }
  return tiles;
}

std::vector<Cluster> legal_clusters(const GemmPlan& plan, const GemmOptions& options, int sms) {
  std::vector<Cluster> clusters;
  // Half of a group's last tile may lie wholly outside it, which GroupScheduler does not allow.
  const bool multicasts = plan.kernel == GemmKernel::wgmma && plan.problem.groups == 0;
  const int largest = multicasts ? sms : 1;
  for (const Cluster cluster : kClusters) {
    if (cluster.size() <= largest && allows(options.cluster_m, cluster.m) &&
        allows(options.cluster_n, cluster.n)) {
      clusters.push_back(cluster);
    }
  }
  if (clusters.empty()) {
    refuse(
        "a {}x{} cluster cannot run: each side is 1, 2 or 4, with at most 8 blocks, on the wgmma "
        "kernel, within {} SMs, and not among groups",
        options.cluster_m, options.cluster_n, sms);
  }
  return clusters;
}

// A cluster lies within one GPC, so those of more than a pair leave some of each GPC's room unused.
int clusters_that_fit(int sms, int blocks_per_sm, int size) {
  const int usable = size <= 2 ? sms : blocks_per_sm == 1 ? sms * 10 / 11 : sms * 6 / 7;
  return std::max(1, usable * blocks_per_sm / size);
}

// Splitting K pays only while it puts idle SMs to work.
std::vector<int> legal_splits(const GemmPlan& plan, const GemmOptions& options,
                              const Schedule& whole, int capacity) {
  if (plan.problem.batch > 1 || plan.problem.groups > 0) {
    if (options.split_k > 1) refuse("K is not split in a batch or among groups");
    return {1};
  }
  if (options.split_k != 0) return {std::min(options.split_k, whole.k_blocks)};
  const int most = std::min({kMaxSplits, whole.k_blocks, capacity / whole.items()});
  std::vector<int> splits{1};
  for (int count = 2; count < most; count *= 2) splits.push_back(count);
  if (most > 1) splits.push_back(most);
  return splits;
}

// Uses the fewest clusters that finish in the fewest waves, and bands that make a wave square.
void spread(Tiling& tiling, int capacity) {
  auto& [tile, cluster, schedule] = tiling;
  schedule.clusters = fewest_clusters(schedule, capacity);
  const double aspect = static_cast<double>(tile.n * cluster.n) / (tile.m * cluster.m);
  const auto square = static_cast<int>(std::lround(std::sqrt(schedule.clusters * aspect)));
  // A wave that holds whole matrices shares their operands in any order, and HBM likes rows best.
  const bool whole = schedule.matrices > 1 && schedule.items() / schedule.matrices <= capacity;
  schedule.band = whole ? 1 : std::clamp(square, 1, schedule.patches_m);
}

Schedule unsplit(const GemmPlan& plan, Tile tile, Cluster cluster) {
  const GemmProblem& problem = plan.problem;
  // Groups end where only the GPU knows, and on average half of each one's last tile is spare.
  const std::int64_t patches_m = ceil_div(problem.shape.m, tile.m * cluster.m) + problem.groups / 2;
  const std::int64_t patches_n = ceil_div(problem.shape.n, tile.n * cluster.n);
  if ((patches_m + problem.groups) * patches_n > kMostItems / problem.batch) {
    refuse("shape {} makes too many pieces of work for one call", to_string(problem.shape));
  }
  return {.patches_m = static_cast<int>(patches_m),
          .patches_n = static_cast<int>(patches_n),
          .k_blocks = static_cast<int>(ceil_div(plan.k_bytes, plan.math.block_bytes())),
          .alternates = (!tile.swapped || is_wide(tile)) &&
                        plan.math.summing != Summing::corrected && problem.groups == 0,
          .matrices = static_cast<int>(problem.batch)};
}

void add_tilings(std::vector<Tiling>& tilings, const GemmPlan& plan, const GemmOptions& options,
                 Tiling tiling, int sms) {
  const Schedule whole = tiling.schedule;
  const int capacity = clusters_that_fit(sms, 1, tiling.cluster.size());
  // Clusters beyond a pair leave SMs unused and wait on one another, which long products do not
  // forgive.
  const bool asked = (options.cluster_m | options.cluster_n) != 0;
  if (tiling.cluster.size() > 2 && !asked && whole.items() > 2 * capacity) return;
  const bool doubles_up = plan.math.shares_sm(tiling.tile) && options.sm_limit == 0;
  for (const int splits : legal_splits(plan, options, whole, capacity)) {
    if (std::int64_t{whole.items()} * splits > kMostItems) {
      refuse("split_k {} makes too many pieces of work for this shape; use fewer", splits);
    }
    tiling.schedule.splits = splits;
    spread(tiling, capacity);
    if (plan.problem.groups > 0) tiling.schedule.clusters = std::min(capacity, whole.items());
    tilings.push_back(tiling);
    if (doubles_up && tiling.schedule.items() > capacity) {
      spread(tiling, clusters_that_fit(sms, 2, tiling.cluster.size()));
      tilings.push_back(tiling);
    }
  }
}

// A cluster either shares A, or splits K and has one tile.
void add_swapped_tilings(std::vector<Tiling>& tilings, const GemmOptions& options, Tiling tiling,
                         int sms) {
  auto& [tile, cluster, schedule] = tiling;
  if (cluster.m > 1 || cluster.n > (tile.multicasts() ? 2 : 1)) return;
  const int patches = schedule.items();
  const int slots = tile.shares_sm() && options.sm_limit == 0 ? 2 * sms : sms;
  const bool insists = options.split_k > 1 && options.sm_limit == 0;
  // A K too short for the splits that were asked for takes as many as it can.
  int asked = options.split_k;
  for (const int splits : kClusterSplits) {
    if (options.split_k > schedule.k_blocks && splits <= schedule.k_blocks) asked = splits;
  }
  for (const int splits : kClusterSplits) {
    if (splits > schedule.k_blocks || !allows(asked, splits)) continue;
    cluster.k = schedule.splits = splits;
    if (splits == 1) {
      spread(tiling, sms / cluster.n);
      tilings.push_back(tiling);
      if (slots == sms || patches <= sms / cluster.n) continue;
      spread(tiling, slots / cluster.n);
      tilings.push_back(tiling);
    } else if (cluster.n == 1 && splits <= slots &&
               patches <=
                   (insists ? kMostItems / splits : clusters_that_fit(sms, slots / sms, splits))) {
      schedule.clusters = patches;
      tilings.push_back(tiling);
    }
  }
}

bool can_be_wide(const GemmPlan& plan) {
  constexpr std::int64_t kMostColumns = kMaxDimension / 8;  // TMA counts a row's bytes in 32 bits
  return can_swap(plan) && !plan.b.transposed() && plan.b.lines % kInterleavedLines == 0 &&
         plan.b.lines <= kMostColumns;
}

// Its stores are not hidden, so it is for many long tiles, whose results TMA takes as they are.
bool suits_wide_tiles(const GemmPlan& plan, const Tiling& tiling) {
  constexpr int kFewestBlocks = 16;
  const Epilogue& epilogue = plan.problem.epilogue;
  return tiling.schedule.items() > tiling.schedule.clusters &&
         tiling.schedule.k_blocks >= kFewestBlocks &&
         result_path(plan, tiling) == ResultPath::boxes && !epilogue.residual &&
         epilogue.beta == 0 && epilogue.activation == Activation::none;
}

// A pair of blocks shares A.
Tiling wide_tiling(const GemmPlan& plan, Tile tile, int sharers, int sms) {
  Tiling tiling{tile, {.n = sharers}, unsplit(plan, tile, {.n = sharers})};
  spread(tiling, sms / sharers);
  // Few such bands cover C, and a short last one would make its waves long and thin.
  Schedule& schedule = tiling.schedule;
  const int bands = (schedule.patches_m + schedule.band / 2) / schedule.band;
  schedule.band = ceil_div(schedule.patches_m, bands);
  return tiling;
}

Tiling forced_wide_tiling(const GemmPlan& plan, Tile tile, const GemmOptions& options, int sms) {
  if (!can_be_wide(plan) || options.split_k > 1 || options.cluster_m > 1 ||
      options.cluster_n > std::min(sms, 2) || std::min(options.cluster_m, options.cluster_n) < 0) {
    refuse(
        "a {}x{} tile needs one product with A and B along K, N in multiples of {}, no split of K, "
        "a cluster of 1x1 or 1x2, and no scaled INT32 result or beta on integers",
        tile.m, tile.n, kInterleavedLines);
  }
  return wide_tiling(plan, tile, options.cluster_n > 0 ? options.cluster_n : std::min(sms, 2), sms);
}

}  // namespace

bool can_swap(const GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  return problem.batch == 1 && problem.groups == 0 && !plan.a.transposed() &&
         !scales_in_fp64(plan) && !(is_integer(plan.output) && problem.epilogue.beta != 0);
}

std::vector<Tiling> legal_tilings(const GemmPlan& plan, const GemmOptions& options,
                                  const Card& card) {
  if (options.split_k < 0 || options.split_k > kMaxSplits) {
    refuse("split_k is {}; use 1 to {}, or 0 to leave it to the planner", options.split_k,
           kMaxSplits);
  }
  const int sms = card.limited_to(options.sm_limit).sm_count;

  std::vector<Tiling> tilings;
  if (const auto wide = wide_tile(plan.math); wide && plan.kernel == GemmKernel::wgmma) {
    if (options.tile_m == wide->m && allows(options.tile_n, wide->n)) {
      return {forced_wide_tiling(plan, *wide, options, sms)};
    }
    if (!is_overridden(options) && can_be_wide(plan) && sms > 1) {
      const Tiling tiling = wide_tiling(plan, *wide, 2, sms);
      if (suits_wide_tiles(plan, tiling)) tilings.push_back(tiling);
    }
  }
  for (const Tile tile : legal_tiles(plan, options)) {
    for (const Cluster cluster : legal_clusters(plan, options, sms)) {
      const Tiling tiling{tile, cluster, unsplit(plan, tile, cluster)};
      const bool shares_sms = plan.kernel == GemmKernel::mma_sync && options.sm_limit == 0;
      const int slots = shares_sms ? sms * mma_sync_fit(plan.math, tile, card).blocks_per_sm : sms;
      tile.swapped ? add_swapped_tilings(tilings, options, tiling, sms)
                   : add_tilings(tilings, plan, options, tiling, slots);
    }
  }
  if (tilings.empty()) {
    refuse(
        "a swapped tile's cluster is 1x2 from 64 rows, or splits K by 2, 3, 4, 6 or 8 if "
        "sm_limit can hold every piece at once");
  }
  return tilings;
}

Tiling choose_tiling(const GemmPlan& plan, const GemmOptions& options, const Card& card) {
  return std::ranges::min(legal_tilings(plan, options, card), {}, [&](const Tiling& tiling) {
    return modelled_cycles(plan, tiling, card);
  });
}

}  // namespace tj::plan
