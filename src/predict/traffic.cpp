#include "predict/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/integers.hpp"
#include "core/real.hpp"
#include "gemm/plan/wide_tiles.hpp"
#include "sparse/plan.hpp"

namespace tj::predict {
namespace {

double result_bytes(const plan::GemmPlan& plan) {
  return real(plan.a.lines * plan.b.lines) * bits(plan.output) / 8;
}

/// By the main kernel: C or, when K is split, the raw sums.
double written_bytes(const plan::GemmPlan& plan) {
  if (!plan.partials) return result_bytes(plan);
  return real(plan.a.lines * plan.b.lines) * plan.tiling.schedule.splits * 4;
}

/// As the main loop reads them.
double bytes_of_a(const plan::GemmPlan& plan) { return real(plan.a.lines) * real(plan.k_bytes); }

double bytes_of_b(const plan::GemmPlan& plan) {
  return plan.weights.bytes == 0 ? real(plan.b.lines) * real(plan.k_bytes)
                                 : real(plan.weights.bytes);
}

double footprint(const plan::GemmPlan& plan) {
  return real(plan.a.lines * plan.a.stride + plan.workspace_bytes) + bytes_of_b(plan) +
         result_bytes(plan);
}

/// The bytes of each operand in a block's stage.
struct Stage {
  double a;
  double b;
  double fetched;  ///< by this block from L2; its cluster brings the rest
};

Stage stage_of(const plan::GemmPlan& plan) {
  const auto& [tile, cluster, schedule] = plan.tiling;
  const double a = operand_box(plan.a, tile.m, cluster.n).lines * plan.math.block_bytes();
  const double b =
      (sparse::is_product(plan) ? sparse::stage_bytes : plan::stage_bytes)(plan, plan.tiling) - a;
  return {a, b, a / cluster.n + b / cluster.m};
}

// A narrower wgmma reads its first operand more often for the same MACs.
double extra_shared_reads(const plan::GemmPlan& plan, const Stage& stage) {
  const plan::Tile tile = plan.tiling.tile;
  if (plan.math.widens()) return stage.b;
  if (sparse::is_product(plan)) return stage.b * (1 - tile.m / 256.0);
  const auto [rows, width] = tile.swapped ? std::pair(tile.n, tile.m) : std::pair(tile.m, tile.n);
  return rows * plan::kBlockBytes * (1 - width / 256.0);
}

// A wave covers a band of A's lines and part of B's. The next wave needs that band again, and the
// next band needs all of B again.
double reread_bytes(const plan::GemmPlan& plan, double kept_bytes) {
  const auto& [tile, cluster, schedule] = plan.tiling;
  const double a = bytes_of_a(plan);
  const double b = bytes_of_b(plan);
  const double bands = std::ceil(real(schedule.patches_m) / schedule.band);
  const double waves_per_band = std::max(1.0, real(schedule.items()) / schedule.clusters / bands);
  // Turning back at the end of K, or of a band, meets the newest lines first.
  const auto lost = [&](double bytes) { return std::max(0.0, 1 - kept_bytes / bytes); };
  return a * (waves_per_band - 1) * lost(a / bands + b / waves_per_band) +
         b * (bands - 1) * lost(a / bands + b);
}

// As in the planner, constant weights are taken to be cold.
double lost_of_b(const plan::GemmPlan& plan, double lost) {
  return plan.problem.constant_b ? 1 : lost;
}

/// `lost` is the part of the matrices that leaves L2 between calls.
Traffic product_traffic(const plan::GemmPlan& plan, double kept_bytes, double lost) {
  const auto& [tile, cluster, schedule] = plan.tiling;
  const double stages =
      real(schedule.patches_m) * schedule.patches_n * cluster.sharers() * schedule.k_blocks;
  const Stage stage = stage_of(plan);
  const double written = written_bytes(plan);
  const double a = bytes_of_a(plan);
  const double b = bytes_of_b(plan);
  const double fetched = stages * stage.fetched;
  const double reread = reread_bytes(plan, kept_bytes);
  const double b_from_hbm = b * (plan.b.copied() ? lost : lost_of_b(plan, lost));
  const bool transposes = sparse::is_product(plan) ? !tile.shares_sm() : plan::is_wide(tile);
  const double staged_results = tile.swapped && !transposes ? 0 : 2 * written;
  return {.shared = stages * (stage.a + stage.b + extra_shared_reads(plan, stage)) + staged_results,
          .l2 = fetched + written,
          .l2_common = std::max(0.0, fetched - a - b - reread),
          .hbm = std::round(lost * (a + written) + b_from_hbm + reread)};
}

/// Whether a call fetches its first weights while the one before it runs.
bool fetches_ahead(const plan::GemmPlan& plan) {
  const plan::Tile& tile = plan.tiling.tile;
  return plan.problem.constant_b && tile.swapped && tile.shares_sm() && !plan.b.copied();
}

double ramp_bytes(const plan::GemmPlan& plan) {
  const auto& [tile, cluster, schedule] = plan.tiling;
  const int stages = std::min(plan::pipeline_stages(plan.math, tile),
                              ceil_div(schedule.k_blocks, schedule.splits));
  const Stage stage = stage_of(plan);
  const double first = real(schedule.clusters) * cluster.size() * stages *
                       (stage.fetched - (fetches_ahead(plan) ? stage.b : 0));
  return first + written_bytes(plan) * schedule.clusters / schedule.items();
}

}  // namespace

// Lines are placed by a hash, so the step from fitting to not fitting is a steep slope.
double missed(double bytes, double kept_bytes) { return 1 / (1 + std::pow(kept_bytes / bytes, 6)); }

Traffic& Traffic::operator+=(const Traffic& more) {
  shared += more.shared;
  l2 += more.l2;
  l2_common += more.l2_common;
  hbm += more.hbm;
  return *this;
}

CallTraffic count_traffic(const plan::GemmPlan& plan, double kept_bytes) {
  const double lost = missed(footprint(plan), kept_bytes);
  CallTraffic call{.product = product_traffic(plan, kept_bytes, lost),
                   .ramp_bytes = ramp_bytes(plan)};
  const auto add_helper = [&](double read, double lost_of_read, double written) {
    call.helpers.push_back(
        {.l2 = read + written, .hbm = std::round(lost_of_read * read + lost * written)});
  };
  for (const plan::OperandPlan* operand : {&plan.a, &plan.b}) {
    for (const auto& copy : {operand->repacked, operand->split, operand->quantised}) {
      if (!copy) continue;
      add_helper(real(operand->lines * operand->stride),
                 operand == &plan.b ? lost_of_b(plan, lost) : lost,
                 real(operand->lines * copy->stride));
    }
  }
  if (plan.partials) add_helper(written_bytes(plan), lost, result_bytes(plan));
  return call;
}

}  // namespace tj::predict
