#include "gemm/plan/fp64_split.hpp"

#include "core/fail.hpp"
#include "core/integers.hpp"
#include "core/real.hpp"
#include "gemm/plan/tiling.hpp"
#include "gemm/reference/residues.hpp"

namespace tj::plan {
namespace {
namespace fp64 {

// Net picojoules on an H100.
constexpr double kPerMac = 24;
constexpr double kPerPlaneMac = 0.8;
constexpr double kPerSurveyed = 1300;   // element of A or B
constexpr double kPerConverted = 4700;  // the same, for each panel that it meets
constexpr double kPerResult = 7000;
constexpr double kPerPanel = 8e9;  // of SMs that idle as kernels start and end

constexpr std::int64_t kMostLaunches = 1 << 20;

// Only the cards for data centres multiply FP64 on tensor cores, and none but those and Hopper
// costs so little as 32 INT8 products.
double energy_in_fp64(const GemmPlan& plan, const Card& card) {
  const auto [m, n, k] = plan.problem.shape;
  const bool quick = card.compute_capability == 80 || card.compute_capability == 90 ||
                     card.compute_capability == 100;
  return real(round_up(m, kFp64Tile.m)) * real(round_up(n, kFp64Tile.n)) * real(k) * kPerMac *
         (quick ? 1 : 10);
}

std::int64_t panels_of(const GemmPlan& plan, const Shape& panel) {
  return ceil_div(plan.a.lines, panel.m) * ceil_div(plan.b.lines, panel.n);
}

// A's panel stays while B's go by, and a B of one panel is converted once.
std::int64_t conversions_of_b(const GemmPlan& plan, const Shape& panel) {
  return panel.n >= plan.b.lines ? 1 : panels_of(plan, panel);
}

double energy_in_residues(const GemmPlan& plan, const Shape& panel) {
  const auto [m, n, k] = plan.problem.shape;
  const double panels = real(panels_of(plan, panel));
  const double converted =
      real(round_up(m, panel.m)) + real(conversions_of_b(plan, panel)) * real(panel.n);
  return panels * (real(panel.m * panel.n) *
                       (real(panel.k) * residues::kPlanes * kPerPlaneMac + kPerResult) +
                   kPerPanel) +
         real(k) * (real(m + n) * kPerSurveyed + converted * kPerConverted);
}

// An eighth of the card, or half of what large operands leave of it.
std::int64_t usual_workspace_limit(const GemmPlan& plan, const Card& card) {
  const auto [m, n, k] = plan.problem.shape;
  const double operands =
      real(plan.problem.batch) * (real(m + n) * real(k) + real(m * n)) * sizeof(double);
  const double memory = real(card.memory_bytes);
  return static_cast<std::int64_t>(std::clamp((memory - operands) / 2, 0.0, memory / 8));
}

std::int64_t scale_bytes(std::int64_t lines) {
  return round_up(lines * std::int64_t{sizeof(residues::LineScale)}, kBlockBytes);
}

// The size of `count` equal parts of `lines`, in whole tiles.
std::int64_t part_of(std::int64_t lines, std::int64_t count, int tile) {
  return round_up(ceil_div(lines, count), tile);
}

// Each height gets the widest panel that fits. All panels have one shape, and the last are padded.
std::optional<Shape> cheapest_panel(const GemmPlan& plan, std::int64_t limit) {
  const auto [m, n, k] = plan.problem.shape;
  const std::int64_t depth = round_up(k, kBlockBytes);
  const std::int64_t plane_bytes =
      (limit - kBlockBytes - scale_bytes(m) - scale_bytes(n)) / residues::kPlanes;
  std::optional<Shape> best;
  for (std::int64_t down = 1, rows = m + kResidueTile.m; rows > kResidueTile.m;
       down += 1 + down / 8) {
    rows = part_of(m, down, kResidueTile.m);
    const std::int64_t widest =
        (plane_bytes - rows * depth) / (depth + rows) / kResidueTile.n * kResidueTile.n;
    if (widest <= 0) continue;
    const Shape panel{rows, part_of(n, ceil_div(n, widest), kResidueTile.n), depth};
    if (panels_of(plan, panel) > kMostLaunches / plan.problem.batch) continue;
    if (!best || energy_in_residues(plan, panel) < energy_in_residues(plan, *best)) best = panel;
  }
  return best;
}

void plan_residues(GemmPlan& plan, const Shape& panel, GemmOptions options, const Card& card) {
  options.kernel = plan.kernel;
  options.tile_m = kResidueTile.m;
  options.tile_n = kResidueTile.n;
  const GemmProblem products{
      .shape = panel, .format = Format::int8, .output = Format::int8, .batch = residues::kPlanes};
  plan.residues = {.products = std::make_shared<GemmPlan>(plan_gemm(products, options, card)),
                   .a_scales = reserve(plan, 1, scale_bytes(plan.a.lines)),
                   .b_scales = reserve(plan, 1, scale_bytes(plan.b.lines)),
                   .a = reserve(plan, residues::kPlanes * panel.m, panel.k),
                   .b = reserve(plan, residues::kPlanes * panel.n, panel.k),
                   .sums = reserve(plan, residues::kPlanes, panel.m * panel.n)};
  plan.census = reserve(plan, 1, kBlockBytes);
}

}  // namespace fp64
}  // namespace

bool fp64_split_allows(const GemmOptions& options) {
  return options.kernel != GemmKernel::swapped && allows(options.tile_m, kResidueTile.m) &&
         allows(options.tile_n, kResidueTile.n) && allows(options.split_k, 1);
}

Schedule fp64_schedule(std::int64_t rows, std::int64_t columns, std::int64_t matrices) {
  constexpr std::int64_t kBand = 12;  // which makes the tiles in flight about a square
  const std::int64_t down = ceil_div(rows, kFp64Tile.m);
  const std::int64_t across = ceil_div(columns, kFp64Tile.n);
  if (down * across > kMaxDimension / 2 / matrices) {
    refuse("{}x{} results make too many pieces of work for one call", rows, columns);
  }
  return {.patches_m = static_cast<int>(down),
          .patches_n = static_cast<int>(across),
          .band = static_cast<int>(std::min(down, kBand)),
          .clusters = static_cast<int>(down * across * matrices),
          .matrices = static_cast<int>(matrices)};
}

void plan_fp64_split(GemmPlan& plan, const GemmOptions& options, const Card& card) {
  const auto [m, n, k] = plan.problem.shape;
  if (!fp64_split_allows(options)) {
    refuse("fp64-split has only the {}x{} tile, and does not split K", kResidueTile.m,
           kResidueTile.n);
  }
  plan.tiling = {.tile = kFp64Tile, .schedule = fp64_schedule(m, n, plan.problem.batch)};
  if (options.sm_limit != 0) {
    Schedule& schedule = plan.tiling.schedule;
    schedule.clusters = std::min(schedule.clusters, card.limited_to(options.sm_limit).sm_count);
  }
  if (k == 0 || k > residues::kLongestK) return;

  const auto panel = fp64::cheapest_panel(
      plan, plan.problem.workspace_limit.value_or(fp64::usual_workspace_limit(plan, card)));
  if (panel && (options.kernel != GemmKernel::automatic ||
                fp64::energy_in_residues(plan, *panel) < fp64::energy_in_fp64(plan, card))) {
    fp64::plan_residues(plan, *panel, options, card);
  }
}

int count_fp64_launches(const GemmPlan& plan) {
  if (!plan.residues) return 1;
  const Shape& panel = plan.residues->products->problem.shape;
  return static_cast<int>(plan.problem.batch *
                          (3 + ceil_div(plan.a.lines, panel.m) +
                           fp64::conversions_of_b(plan, panel) + 2 * fp64::panels_of(plan, panel)));
}

std::int64_t count_fp64_macs(const GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  if (!plan.residues) {
    return std::int64_t{plan.tiling.schedule.items()} * kFp64Tile.m * kFp64Tile.n *
           round_up(problem.shape.k, kBlockBytes / 8);
  }
  const GemmPlan& products = *plan.residues->products;
  return count_physical_macs(products) * fp64::panels_of(plan, products.problem.shape) *
         problem.batch;
}

std::string describe_fp64(const GemmPlan& plan) {
  if (!plan.residues) return fmt::format("FP64 mma.sync {}x{}", kFp64Tile.m, kFp64Tile.n);
  const GemmPlan& products = *plan.residues->products;
  const Shape& panel = products.problem.shape;
  std::string text = fmt::format("{}, {} moduli", describe(products), residues::kModuli.size());
  if (const std::int64_t panels = fp64::panels_of(plan, panel); panels > 1) {
    text += fmt::format(", {} panels of {}x{}", panels, panel.m, panel.n);
  }
  return text;
}

}  // namespace tj::plan
