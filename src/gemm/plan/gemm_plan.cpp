#include "gemm/plan/gemm_plan.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "core/integers.hpp"
#include "core/real.hpp"
#include "gemm/plan/epilogue.hpp"
#include "gemm/plan/fp64_split.hpp"
#include "gemm/plan/halves_route.hpp"
#include "gemm/plan/mma_sync_tiling.hpp"
#include "gemm/plan/tiling.hpp"
#include "gemm/plan/toggles.hpp"
#include "gemm/plan/wide_tiles.hpp"

namespace tj::plan {
namespace {

// TMA and cp.async both move 16-byte pieces.
constexpr int kCopyAlignment = 16;

// Kernels hold coordinates in 32 bits, and the last patch overhangs the matrix.
constexpr std::int64_t kMaxCoordinate = kMaxDimension - 1023;

Summing summing_of(const GemmProblem& problem, const RecipeTraits& recipe) {
  if (recipe.a.preparation == Preparation::split) return Summing::corrected;
  if (problem.block_scales || recipe.b.scaling == Scaling::block) return Summing::block_scaled;
  const bool fast =
      problem.accumulation == Accumulation::fast && recipe.a.element == recipe.b.element;
  return recipe.error.narrow_sums && !fast ? Summing::promoted : Summing::tensor_core;
}

Math choose_math(const GemmProblem& problem) {
  const RecipeTraits& recipe = recipe_of(problem);
  if (!recipe.own_kernel) {
    refuse("tensorjoule has no {} kernel of its own; use {}, or call cuBLASLt",
           name(problem.format),
           problem.format == Format::fp64 ? "fp64-split" : "fp32-split or tf32");
  }
  const Format a = recipe.instruction();
  const Format b = recipe.b.element == recipe.a.element ? a : recipe.b.element;
  const Summing summing = summing_of(problem, recipe);
  for (const Math& math : kMaths) {
    if (math.a == a && math.b == b && math.summing == summing) return math;
  }
  refuse("no kernel multiplies {} by {}", name(a), name(b));
}

GemmKernel choose_kernel(const GemmPlan& plan, GemmKernel wanted, const Card& card) {
  const int major = card.compute_capability / 10;
  const int minor = card.compute_capability % 10;
  const bool hopper = card.compute_capability == 90;
  if (major < 8) {
    refuse("this card has compute capability {}.{}; the kernels need 8.0 or later", major, minor);
  }
  if (hopper && wanted != GemmKernel::mma_sync) return GemmKernel::wgmma;
  if (wanted == GemmKernel::wgmma || wanted == GemmKernel::swapped) {
    refuse("wgmma needs compute capability 9.0 and this card has {}.{}; use the mma.sync kernel",
           major, minor);
  }
  require_mma_sync(plan, card);
  return GemmKernel::mma_sync;
}

SplitLayout lay_out_split(std::int64_t k) {
  const bool bf16 = k >= kBf16CorrectionsFromK;
  return {.bf16_corrections = bf16,
          .correction_bytes = round_up(k * (bf16 ? 2 : 4), kBlockBytes),
          .leading_bytes = round_up(k * 4, kBlockBytes)};
}

std::int64_t repacked_bytes(const GemmPlan& plan) {
  const bool widened = recipe_of(plan.problem).a.preparation == Preparation::widened;
  return widened ? plan.k_bytes : storage_bytes(plan.problem.format, plan.problem.shape.k);
}

void describe_operands(GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  const auto bytes = [&](std::int64_t elements) { return storage_bytes(problem.format, elements); };
  plan.a = {.lines = problem.shape.m,
            .stride = bytes(problem.a.stride),
            .along_k = problem.a.order == Order::row_major,
            .matrices = problem.batch,
            .matrix_stride = bytes(problem.matrix_strides.a.value_or(0))};
  plan.b = {.lines = problem.shape.n,
            .stride = bytes(problem.b.stride),
            .along_k = problem.b.order == Order::column_major,
            .matrices = std::max(problem.batch, problem.groups),
            .matrix_stride = bytes(problem.matrix_strides.b.value_or(0))};
  if (problem.recipe != Recipe::plain) {
    plan.weights = weight_layout(weights_of(problem));
    plan.b = {.lines = problem.shape.n, .stride = plan.weights.stride};
  }
}

bool needs_repacking(const GemmPlan& plan, const OperandPlan& operand, Preparation preparation) {
  const GemmProblem& problem = plan.problem;
  if (preparation == Preparation::widened) return true;
  if (preparation != Preparation::none) return !operand.along_k;              // it is copied anyway
  if (problem.format == Format::b1 && problem.shape.k % 8 != 0) return true;  // spare bits
  if (problem.pointer_alignment < kCopyAlignment || operand.stride % kCopyAlignment != 0 ||
      (operand.matrices > 1 && operand.matrix_stride % kCopyAlignment != 0)) {
    return true;
  }
  if (plan.kernel == GemmKernel::mma_sync && operand.stride > kMaxDimension) return true;
  const bool cut_into_groups = problem.groups > 0 && &operand == &plan.a;
  return !operand.along_k &&
         (plan.kernel != GemmKernel::wgmma || !plan.math.transposes() || cut_into_groups);
}

void plan_preparation(GemmPlan& plan, OperandPlan& operand, const OperandRecipe& recipe) {
  const std::int64_t lines = checked_product(operand.lines, operand.matrices, "the workspace");
  const bool split = recipe.preparation == Preparation::split;
  if (needs_repacking(plan, operand, recipe.preparation)) {
    operand.repacked = reserve(plan, lines, repacked_bytes(plan));
  }
  if (split) operand.split = reserve(plan, lines, plan.k_bytes);
  if (split || plan.problem.bit_product != BitProduct::and_popcount) {
    operand.terms = reserve(plan, 1, lines * 4);
  }
  if (recipe.preparation == Preparation::quantised) {
    operand.quantised = reserve(plan, lines, plan.k_bytes);
    operand.scales = reserve(
        plan, recipe.scaling == Scaling::line ? 1 : ceil_div(plan.k_bytes, kBlockBytes), lines * 4);
  }
}

void plan_preparations(GemmPlan& plan) {
  const RecipeTraits& recipe = recipe_of(plan.problem);
  plan.offset_digits = offset_digits(plan);
  if (plan.offset_digits > 0) {
    plan.k_bytes =
        round_up(plan.k_bytes, kOffsetPieceElements) + 2 * std::int64_t{plan.offset_digits};
  }
  plan_preparation(plan, plan.a, recipe.a);
  if (recipe.recipe == Recipe::plain) plan_preparation(plan, plan.b, recipe.b);
  if (plan.a.split && plan.problem.groups == 0) plan.census = reserve(plan, 1, kBlockBytes);
}

void require_room(const GemmPlan& plan, const Card& card) {
  const GemmProblem& problem = plan.problem;
  const auto extent = [&](const OperandPlan& operand) {
    return real(operand.along_k ? operand.lines : problem.shape.k) * real(operand.stride) +
           real(operand.matrices - 1) * real(operand.matrix_stride);
  };
  const std::int64_t results = problem.shape.m * problem.c_stride +
                               (problem.batch - 1) * problem.matrix_strides.c.value_or(0);
  const double needed =
      extent(plan.a) +
      (problem.recipe == Recipe::plain ? extent(plan.b) : real(plan.weights.bytes)) +
      real(storage_bytes(plan.output, results)) + real(plan.workspace_bytes);
  if (needed > real(card.memory_bytes)) {
    refuse("a {} GEMM in {} needs {:.1f} GB and the card has {:.1f} GB; use a smaller shape",
           to_string(problem.shape), name(problem.format), needed / 1e9,
           real(card.memory_bytes) / 1e9);
  }
}

GemmPlan tiled_cheaply(const GemmPlan& plan, const GemmOptions& options, const Card& card) {
  const Tiling usual = choose_tiling(plan, options, card);
  return with_tiling(plan, plan.census ? tiling_for_halves(plan, usual, options, card) : usual);
}

GemmPlan tiled_within_limit(const GemmPlan& plan, GemmOptions options, const Card& card) {
  GemmPlan tiled = tiled_cheaply(plan, options, card);
  const std::int64_t limit = plan.problem.workspace_limit.value_or(tiled.workspace_bytes);
  if (tiled.workspace_bytes > limit && tiled.partials && options.split_k == 0) {
    options.split_k = 1;
    tiled = tiled_cheaply(plan, options, card);
  }
  if (tiled.workspace_bytes > limit) {
    refuse("this GEMM ({}) needs {} bytes of workspace, and workspace_limit is {}", describe(tiled),
           tiled.workspace_bytes, limit);
  }
  return tiled;
}

}  // namespace

Scratch reserve(GemmPlan& plan, std::int64_t rows, std::int64_t row_bytes) {
  const Scratch scratch{plan.workspace_bytes, round_up(row_bytes, kBlockBytes)};
  plan.workspace_bytes += checked_product(rows, scratch.stride, "the workspace");
  return scratch;
}

GemmPlan plan_gemm(const GemmProblem& problem, const GemmOptions& options, const Card& card) {
  GemmPlan plan{.problem = resolved(problem)};
  const RecipeTraits& recipe = recipe_of(plan.problem);
  const auto [m, n, k] = plan.problem.shape;
  plan.output = problem.output.value_or(recipe.output);
  plan.math = choose_math(plan.problem);
  plan.kernel = choose_kernel(plan, options.kernel, card);
  if (plan.empty()) return plan;

  plan.k_bytes = storage_bytes(plan.math.a, k);
  if (plan.math.summing == Summing::corrected) {
    plan.split = lay_out_split(k);
    plan.k_bytes = 2 * plan.split.correction_bytes + plan.split.leading_bytes;
  }
  describe_operands(plan);
  require_room(plan, card);
  if (k == 0 && problem.groups > 0 && problem.epilogue.column_scale) {
    refuse("groups with column scales need a K of at least 1");
  }
  if (k == 0 && !is_fp64_split(plan)) return plan;
  if (std::max({m, n, plan.k_bytes}) > kMaxCoordinate) {
    refuse("shape {} is too long for one call: M, N and the bytes along K are limited to {}",
           to_string(problem.shape), kMaxCoordinate);
  }

  if (is_fp64_split(plan)) {
    plan_fp64_split(plan, options, card);
  } else {
    plan_preparations(plan);
    plan = tiled_within_limit(plan, options, card);
  }
  require_room(plan, card);
  return plan;
}

GemmPlan with_tiling(GemmPlan plan, const Tiling& tiling) {
  if (plan.partials) plan.workspace_bytes = plan.partials->offset;
  plan.partials.reset();
  plan.tiling = tiling;
  if (tiling.leaves_partials()) {
    plan.partials = reserve(plan, tiling.schedule.splits * plan.a.lines, plan.b.lines * 4);
  }
  return plan;
}

bool rereads_results(const GemmPlan& plan) {
  const Epilogue& epilogue = plan.problem.epilogue;
  return epilogue.beta != 0 && epilogue.activation == Activation::none;
}

bool scales_in_fp64(const GemmPlan& plan) {
  return plan.output == Format::int32 && formats::is_scaled(plan.problem.epilogue);
}

ResultPath result_path(const GemmPlan& plan, const Tiling& tiling) {
  const GemmProblem& problem = plan.problem;
  const std::int64_t matrix_stride = problem.batch > 1 ? problem.matrix_strides.c.value_or(0) : 0;
  const auto is_aligned = [&](int bytes) {
    return problem.pointer_alignment >= bytes &&
           storage_bytes(plan.output, problem.shape.n | problem.c_stride | matrix_stride) % bytes ==
               0;
  };
  if (is_wide(tiling.tile)) {
    return is_aligned(kCopyAlignment) ? ResultPath::boxes : ResultPath::elements;
  }
  if (tiling.tile.swapped) {
    const bool pairs = plan.math.widens() && bits(plan.output) == 16 && is_aligned(4);
    return pairs ? ResultPath::pairs : ResultPath::elements;
  }
  if (problem.shape.n * 4 > kMaxCoordinate / 2) {
    return ResultPath::elements;  // the others count bytes
  }
  if (tiling.leaves_partials()) return ResultPath::boxes;
  if (rereads_results(plan) || scales_in_fp64(plan)) return ResultPath::elements;
  if (is_aligned(kCopyAlignment) && storage_bytes(plan.output, tiling.tile.n) % kBlockBytes == 0) {
    return ResultPath::boxes;
  }
  return bits(plan.output) == 32 ? ResultPath::lines : ResultPath::elements;
}

// TMA is slow to fill in rows past the edge, so a short operand gets a short box. The rest of the
// stage then holds rubbish, which reaches only sums that are never stored.
Box operand_box(const OperandPlan& operand, int tile_lines, int sharers) {
  if (operand.transposed()) return {kBlockBytes / 2 / sharers, tile_lines};
  constexpr int kSwizzleRows = 8;
  const auto lines = static_cast<int>(
      std::min<std::int64_t>(tile_lines, round_up(operand.lines, kSwizzleRows * sharers)));
  return {lines / sharers, lines};
}

int stage_bytes(const GemmPlan& plan, const Tiling& tiling) {
  const auto& [tile, cluster, schedule] = tiling;
  return operand_box(plan.a, tile.m, cluster.n).lines * plan.math.block_bytes() +
         (plan.math.widens() ? plan.weights.slab_bytes
                             : operand_box(plan.b, tile.n, cluster.m).lines * kBlockBytes);
}

// Blocks share operands through L2 only while they keep in step. Waiting for memory keeps them so,
// but promotion sets its own pace, and over a long K they drift apart. A launch realigns them.
int items_per_launch(const GemmPlan& plan) {
  constexpr int kLongK = 256;
  const Schedule& schedule = plan.tiling.schedule;
  const bool drifts = plan.math.promotes() && schedule.k_blocks >= kLongK;
  const bool in_waves = drifts && plan.kernel == GemmKernel::wgmma && !plan.tiling.tile.swapped &&
                        plan.problem.groups == 0;
  return in_waves ? schedule.clusters : schedule.items();
}

int count_launches(const GemmPlan& plan) {
  if (plan.empty()) return 0;
  if (is_fp64_split(plan)) return count_fp64_launches(plan);
  if (plan.k_bytes == 0) return 1;
  int launches = ceil_div(plan.tiling.schedule.items(), items_per_launch(plan));
  if (plan.partials) ++launches;
  if (may_take_halves(plan)) launches += kCensusLaunches;
  for (const OperandPlan* operand : {&plan.a, &plan.b}) {
    if (operand->repacked) ++launches;
    if (operand->quantised) ++launches;
    if (operand->terms) ++launches;  // splitting writes its terms as it goes
  }
  return launches;
}

std::int64_t count_physical_macs(const GemmPlan& plan) {
  if (is_fp64_split(plan)) return count_fp64_macs(plan);
  const auto& [tile, cluster, schedule] = plan.tiling;
  std::int64_t k =
      std::int64_t{schedule.k_blocks} * plan.math.block_bytes() * 8 / bits(plan.math.a);
  if (plan.split.bf16_corrections) k += plan.split.correction_bytes / 2;
  // A warpgroup that has no rows of C sits its tile out.
  std::int64_t rows = std::int64_t{schedule.patches_m} * cluster.m * tile.m;
  if (plan.kernel == GemmKernel::wgmma && !tile.swapped && plan.problem.groups == 0) {
    rows = round_up(plan.a.lines, 64);
  }
  return rows * schedule.patches_n * cluster.n * tile.n * k * schedule.matrices;
}

std::string describe(const GemmPlan& plan) {
  const auto& [tile, cluster, schedule] = plan.tiling;
  if (schedule.items() == 0) return count_launches(plan) == 0 ? "empty" : "epilogue only";
  if (is_fp64_split(plan)) return describe_fp64(plan);
  std::string text = fmt::format(
      "{} {}x{}", plan.kernel == GemmKernel::wgmma ? "wgmma" : "mma.sync", tile.m, tile.n);
  if (tile.swapped) text += " swapped";
  if (cluster.sharers() > 1) text += fmt::format(", cluster {}x{}", cluster.m, cluster.n);
  if (schedule.splits > 1) text += fmt::format(", split-K {}", schedule.splits);
  if (plan.a.repacked) text += ", A repacked";
  if (plan.a.quantised) text += ", A quantised";
  if (plan.b.repacked) text += ", B repacked";
  if (plan.offset_digits > 0) text += " with offsets";
  if (may_take_halves(plan)) text += fmt::format(", {}", kHalvesDescription);
  return text;
}

}  // namespace tj::plan
