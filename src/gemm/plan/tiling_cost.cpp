// Constants are in SM cycles and bytes, and were fitted to timings of every tiling of 200 problems
// on an H100. bench/tiling_sweep takes such timings.

#include "gemm/plan/tiling_cost.hpp"

#include <cmath>
#include <numeric>

#include "core/integers.hpp"
#include "core/real.hpp"
#include "gemm/plan/mma_sync_tiling.hpp"
#include "gemm/plan/toggles.hpp"
#include "gemm/plan/wide_tiles.hpp"

namespace tj::plan {
namespace {

constexpr double kLaunchCycles = 2500;
constexpr double kClusterLaunchCycles = 100;
constexpr double kTileCycles = 1360;  // filling the ring, and draining the tensor cores
constexpr double kBlockCycles = 80;   // the least that a turn of the main loop takes
constexpr double kReductionCycles = 4120;
// A kernel that leaves room for the next one's blocks hides this much of their start.
constexpr double kEarlyStartCycles = 494;
constexpr double kLateClusterCycles = 132;

constexpr double kLoadBytesPerCycle = 110;   // from L2, shared by the two SMs of a TPC
constexpr double kFillBytesPerCycle = 113;   // into an SM, multicast or not
constexpr double kStoreBytesPerCycle = 25;   // from an SM
constexpr double kElementStoreSlowdown = 3;  // for ResultPath::elements
constexpr double kL2BytesPerCycle = 6790;    // for all SMs
constexpr double kHbmBytesPerCycle = 1750;
constexpr double kReductionBytesPerCycle = 1240;
constexpr double kNearLatencyCycles = 182;
constexpr double kFarLatencyCycles = 1570;

// At the power cap time is energy: loads cost time even where they are hidden, and idle SMs lend
// part of their power to the busy ones.
constexpr double kCyclesPerLoadedByte = 0.004;
constexpr double kIdleSmReturn = 0.21;

// Below the cap the quickest tiling need not be the cheapest, so bytes are charged too: with half
// the time in which the card would spend as much at 700 W.
constexpr double kCyclesPerPicojoule = 1.25e-6;
constexpr double kRequestedBytePicojoules = 6;
constexpr double kMisalignedBytePicojoules = 25;  // on top of that
constexpr double kFilledBytePicojoules = 32;
constexpr double kPartialBytePicojoules = 170;

// Wide tiles were not in the fit. These make it agree with their joules at the power cap.
constexpr double kWideSeenStores = 0.5;
constexpr double kWideSurcharge = 1.01;

// The share of lines that do not start on 128 bytes, and so take two requests for each block.
double misaligned(const OperandPlan& operand) {
  if (operand.copied()) return 0;
  return 1 - real(std::gcd(operand.stride, kBlockBytes)) / kBlockBytes;
}

int block_count(const Tiling& tiling) { return tiling.schedule.clusters * tiling.cluster.size(); }

// Whether some SMs hold two blocks, which take turns.
bool doubled_up(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const int room = tiling.cluster.size() <= 2 ? card.sm_count : card.sm_count * 10 / 11;
  return plan.math.shares_sm(tiling.tile) && block_count(tiling) > room;
}

// The bytes that go into one stage of one block.
struct Bytes {
  double all = 0;
  double misaligned = 0;

  [[nodiscard]] double with_surcharge(double part) const { return all + part * misaligned; }
};

struct StageTraffic {
  Bytes requested;  // of L2, by this block
  Bytes filled;     // by all the blocks of its cluster
};

StageTraffic stage_traffic(const GemmPlan& plan, const Tiling& tiling) {
  const auto& [tile, cluster, schedule] = tiling;
  const double a = operand_box(plan.a, tile.m, cluster.n).lines * kBlockBytes;
  const double b = operand_box(plan.b, tile.n, cluster.m).lines * kBlockBytes;
  const double a_odd = misaligned(plan.a);
  const double b_odd = misaligned(plan.b);
  // Neighbouring blocks want the same lines of B, and the GPU merges their aligned requests
  // unasked.
  const double b_sharers =
      cluster.m == 1 && plan.a.lines > tile.m ? std::lerp(1.97, 0.96, b_odd) : cluster.m;
  return {{a / cluster.n + b / b_sharers, a / cluster.n * a_odd + b / b_sharers * b_odd},
          {a + b, a * a_odd + b * b_odd}};
}

// The ring hides a load's latency behind all its other stages. The larger the operands, the more
// of their lines come from the far half of L2, or from HBM.
double latency_cycles(const GemmPlan& plan, Tile tile, const Card& card) {
  const double footprint = real(plan.a.lines + plan.b.lines) * real(plan.k_bytes);
  const double far =
      plan.problem.constant_b ? 1 : std::min(1.0, footprint / (0.7 * real(card.l2_bytes)));
  return std::lerp(kNearLatencyCycles, kFarLatencyCycles, far) /
         ((is_wide(tile) ? kWideStages : pipeline_stages(plan.math, tile)) - 1);
}

double cycles_per_block(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const Tile tile = tiling.tile;
  const auto [requested, filled] = stage_traffic(plan, tiling);
  const double neighbours = doubled_up(plan, tiling, card) ? 2 : 1;

  double tensor_cores = tile.m * tile.n / 32.0;
  if (tile.m == 64 && neighbours == 1) tensor_cores *= 1.42;  // a lone warpgroup leaves gaps

  // Each warpgroup reads all of B, and its 64 lines of A once in each pass.
  const bool two_passes =
      plan.math.promotes() && plan.math.summing != Summing::corrected && tile.n == 256;
  const auto [rows, width] = tile.swapped ? std::pair(tile.n, tile.m) : std::pair(tile.m, tile.n);
  const double reads = rows / 64.0 * ((two_passes ? 128 : 64) + width);
  const double shared_memory = 1.14 * reads + 0.32 * filled.all / kBlockBytes;
  if (two_passes) tensor_cores *= 1.11;

  const bool tpc_to_itself = block_count(tiling) <= card.sm_count / 2;
  const double loads =
      requested.with_surcharge(2.13) / kLoadBytesPerCycle / (tpc_to_itself ? 1.10 : 1);
  const double fill = filled.with_surcharge(0.62) / kFillBytesPerCycle;
  return overlapped({neighbours * overlapped({tensor_cores, shared_memory, loads, fill}),
                     block_count(tiling) * requested.with_surcharge(0.29) / kL2BytesPerCycle,
                     latency_cycles(plan, tile, card), kBlockCycles});
}

// Nothing, where repeated calls find everything in L2. Constant weights are taken to be cold.
double hbm_cycles(const GemmPlan& plan, const Card& card) {
  const double of_b = plan.problem.recipe == Recipe::plain
                          ? real(plan.b.lines * plan.b.matrices) * real(plan.k_bytes)
                          : real(plan.weights.bytes);
  const double bytes =
      of_b + real(plan.a.lines * plan.a.matrices) *
                 (real(plan.k_bytes) + real(storage_bytes(plan.output, plan.b.lines)));
  if (bytes > 0.7 * real(card.l2_bytes)) return bytes / kHbmBytesPerCycle;
  return plan.problem.constant_b ? of_b / kHbmBytesPerCycle : 0;
}

double fetched_bytes(const GemmPlan& plan, const Tiling& tiling) {
  if (!plan.math.widens()) return fetched_lines(plan, tiling) * kBlockBytes;
  return operand_box(plan.a, tiling.tile.m, tiling.cluster.n).rows * plan.math.block_bytes() +
         plan.weights.slab_bytes;
}

namespace swapped {

constexpr double kFillBytesPerCycle = 55;
constexpr double kL2BytesPerCycle = 4200;  // for all SMs
constexpr double kWideningCycles = 500;
constexpr double kWideningCyclesPerRow = 2.9;
constexpr double kFinishCycles = 330;
constexpr double kFinishCyclesPerRow = 13;
constexpr double kSumCycles = 600;  // of a cluster's splits
constexpr double kSumCyclesPerRow = 37;
// With this many blocks to an SM, the next call's rings hold all that HBM sends between the two.
constexpr double kDenseBlocksPerSm = 1.4;
constexpr double kGapCycles = 2200;
constexpr double kRereadCycles = 613;  // for each stage, where several tiles read the same weights

// Two blocks on one SM take turns. Clusters of more than a pair meet there before all SMs are used.
double crowding(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const auto& [tile, cluster, schedule] = tiling;
  const double room = cluster.k <= 2 ? 1 : cluster.k == 3 ? 0.67 : 0.75;
  if (!tile.shares_sm() || block_count(tiling) <= room * card.sm_count) return 1;
  return plan.math.widens() ? 1.9 : 1.45;
}

double odd_line_cost(const GemmPlan& plan) {
  return plan.math.widens() ? 1 : 1 + 0.1 * (misaligned(plan.a) + misaligned(plan.b));
}

double busy_cycles(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const auto& [tile, cluster, schedule] = tiling;
  const double waves = ceil_div(schedule.items(), schedule.clusters * cluster.k);
  const double blocks = ceil_div(schedule.k_blocks, schedule.splits);
  const double per_block =
      overlapped({plan.math.block_bytes() * tile.m / 32.0,
                  plan.math.widens() ? kWideningCycles + kWideningCyclesPerRow * tile.m : 0,
                  stage_bytes(plan, tiling) * odd_line_cost(plan) / kFillBytesPerCycle});
  return waves * (blocks * per_block * crowding(plan, tiling, card) + kFinishCycles +
                  kFinishCyclesPerRow * tile.m);
}

double summing_cycles(const Tiling& tiling) {
  if (tiling.cluster.k == 1) return 0;
  return kSumCycles * (tiling.cluster.k > 2 ? 1.6 : 1) + kSumCyclesPerRow * tiling.tile.m;
}

double modelled_cycles(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const auto& [tile, cluster, schedule] = tiling;
  const double stages =
      real(schedule.items()) * cluster.sharers() * ceil_div(schedule.k_blocks, schedule.splits);
  const double l2 = stages * fetched_bytes(plan, tiling) * odd_line_cost(plan) / kL2BytesPerCycle;
  const double rereading =
      plan.a.lines > tile.m && !plan.math.widens() ? kRereadCycles * stages / card.sm_count : 0;
  const bool fills_gap = plan.problem.constant_b && !plan.math.widens() && plan.a.lines <= 32 &&
                         block_count(tiling) >= kDenseBlocksPerSm * card.sm_count;
  return launch_cycles(tiling) + summing_cycles(tiling) - (fills_gap ? kGapCycles : 0) + rereading +
         overlapped({swapped::busy_cycles(plan, tiling, card), hbm_cycles(plan, card), l2});
}

}  // namespace swapped
}  // namespace

double overlapped(std::initializer_list<double> limits) {
  double sum = 0;
  for (const double limit : limits) sum += limit * limit * limit * limit;
  return std::sqrt(std::sqrt(sum));
}

double busy_cycles(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const auto& [tile, cluster, schedule] = tiling;
  if (tile.swapped && !is_wide(tile)) {
    return swapped::busy_cycles(plan, tiling, card) + swapped::summing_cycles(tiling);
  }
  const double waves = ceil_div(schedule.items(), schedule.clusters);
  const double blocks = ceil_div(schedule.k_blocks, schedule.splits);

  // Most stores run under the next tile, so only the last is seen, unless they are the slower part.
  const double result_bytes = schedule.splits > 1 ? 4 : bits(plan.output) / 8.0;
  const double store = std::min<double>(tile.m, real(plan.a.lines)) *
                       std::min<double>(tile.n, real(plan.b.lines)) * result_bytes /
                       kStoreBytesPerCycle * (doubled_up(plan, tiling, card) ? 2 : 1);
  const double multiply = blocks * cycles_per_block(plan, tiling, card) + kTileCycles;
  if (result_path(plan, tiling) == ResultPath::elements) {
    return waves * (multiply + store * kElementStoreSlowdown);
  }
  if (is_wide(tile)) return waves * (multiply + store * kWideSeenStores);
  return (waves - 1) * std::max(multiply, store) + multiply + store;
}

double launch_cycles(const Tiling& tiling) {
  return kLaunchCycles +
         (tiling.cluster.size() > 1 && !tiling.tile.shares_sm() ? kClusterLaunchCycles : 0);
}

int fetched_lines(const GemmPlan& plan, const Tiling& tiling) {
  const auto& [tile, cluster, schedule] = tiling;
  return operand_box(plan.a, tile.m, cluster.n).lines / cluster.n +
         operand_box(plan.b, tile.n, cluster.m).lines / cluster.m;
}

double modelled_cycles(const GemmPlan& plan, const Tiling& tiling, const Card& card) {
  const auto& [tile, cluster, schedule] = tiling;
  if (plan.kernel == GemmKernel::mma_sync) return mma_sync_cycles(plan, tiling, card);
  if (tile.swapped && !is_wide(tile)) return swapped::modelled_cycles(plan, tiling, card);
  const bool doubled = doubled_up(plan, tiling, card);
  const double turns = ceil_div(schedule.items(), schedule.clusters) * (doubled ? 2 : 1);
  const double tiles = real(schedule.items()) * cluster.sharers();
  const double stages = tiles * ceil_div(schedule.k_blocks, schedule.splits);
  const double busy = busy_cycles(plan, tiling, card) *
                      (1 - kIdleSmReturn * std::max(0.0, 1 - tiles / card.sm_count / turns));
  const bool leaves_room =
      (plan.math.shares_sm(tile) && !doubled) || block_count(tiling) <= card.sm_count / 2;
  const double start = leaves_room
                           ? kLaunchCycles - kEarlyStartCycles
                           : launch_cycles(tiling) + (cluster.size() > 1 ? kLateClusterCycles : 0);
  double cycles = start + overlapped({busy, hbm_cycles(plan, card)}) +
                  kCyclesPerLoadedByte * stages / card.sm_count * fetched_bytes(plan, tiling);

  const auto [requested, filled] = stage_traffic(plan, tiling);
  double picojoules = stages * (kRequestedBytePicojoules * fetched_bytes(plan, tiling) +
                                kMisalignedBytePicojoules * requested.misaligned +
                                kFilledBytePicojoules * filled.all);
  if (tiling.leaves_partials()) {
    const double bytes = real(plan.a.lines) * real(plan.b.lines) * schedule.splits * 4;
    cycles += kReductionCycles + bytes / kReductionBytesPerCycle;
    picojoules += kPartialBytePicojoules * bytes;
  }
  cycles += kCyclesPerPicojoule * picojoules;
  return is_wide(tile) ? cycles * kWideSurcharge * swapping_factor(plan.problem) : cycles;
}

}  // namespace tj::plan
