#include "gemm/gpu/launcher.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/integers.hpp"
#include "gemm/gpu/epilogue_params.hpp"
#include "gemm/gpu/fp64_launcher.hpp"
#include "gemm/plan/fp64_split.hpp"
#include "gemm/plan/halves_route.hpp"
#include "gemm/plan/toggles.hpp"
#include "gemm/plan/wide_tiles.hpp"
#include "gemm/prepare/offset.hpp"
#include "gemm/prepare/quantise.hpp"
#include "gemm/prepare/split.hpp"
#include "gemm/sm80/mma_sync.hpp"
#include "gemm/sm90/variants.hpp"
#include "gemm/sm90/wgmma_params.hpp"
#include "gpu/device.hpp"

namespace tj::gemm {
namespace {

template <int... kRows>
gpu::Kernel any_wgmma_kernel(const plan::Math& math, plan::Tile tile,
                             std::integer_sequence<int, kRows...> /*rows*/) {
  constexpr std::array kFinders{wgmma_kernel<kRows>...};
  return kFinders.at(std::ranges::find(plan::kMaths, math) - plan::kMaths.begin())(tile);
}

gpu::Kernel main_kernel_of(const plan::GemmPlan& plan, const plan::Card& card) {
  if (plan.kernel == GemmKernel::mma_sync) return mma_sync_kernel(plan, card);
  if (plan::may_take_halves(plan)) return halves_kernel();
  if (plan::is_wide(plan.tiling.tile)) return wide_kernel(plan.math);
  return any_wgmma_kernel(plan.math, plan.tiling.tile,
                          std::make_integer_sequence<int, plan::kMaths.size()>{});
}

gpu::Kernel copying_kernel(const plan::GemmPlan& plan, const plan::OperandPlan& operand) {
  return plan.offset_digits > 0 ? offset_kernel()
                                : repack_kernel(plan.problem.format, operand.along_k);
}

// A copy in the workspace, whose matrices follow one another.
Lines copy_of(const Lines& source, const GemmOperands& operands, const plan::Scratch& scratch) {
  return {in_workspace(operands, scratch), scratch.stride, source.count, source.matrices,
          source.count * scratch.stride};
}

}  // namespace

plan::Card current_card() {
  const gpu::DeviceInfo& device = gpu::current_device();
  return {.compute_capability = device.compute_capability,
          .sm_count = device.sm_count,
          .shared_bytes_per_block = device.shared_bytes_per_block,
          .l2_bytes = device.l2_bytes,
          .memory_bytes = device.memory_bytes};
}

gpu::Grid helper_grid(std::int64_t threads, const plan::Card& card) {
  const std::int64_t most = std::int64_t{card.sm_count} * 64;
  return {.blocks = static_cast<unsigned>(std::min(ceil_div(threads, kHelperThreads), most)),
          .overlap_prologue = card.overlaps_launches()};
}

gpu::Grid main_grid(const plan::Tiling& tiling, const plan::Card& card) {
  return {.blocks = static_cast<unsigned>(tiling.schedule.clusters * tiling.cluster.size()),
          .cluster_size = static_cast<unsigned>(tiling.cluster.size()),
          .overlap_prologue = card.overlaps_launches()};
}

Launcher::Launcher(const plan::GemmPlan& plan, const plan::Card& card) : plan_(plan), card_(card) {
  if (plan::is_fp64_split(plan)) {
    prepare_fp64_split(plan, card);
    return;
  }
  gpu::prepare(reduce_kernel(plan.math.sums_integers()));
  if (plan.k_bytes == 0) return;
  main_kernel_ = main_kernel_of(plan, card);
  gpu::prepare(main_kernel_);
  for (const plan::OperandPlan* operand : {&plan.a, &plan.b}) {
    if (operand->repacked) gpu::prepare(copying_kernel(plan, *operand));
  }
  if (plan.a.split) {
    prepare_splitting(plan);
  } else if (plan.a.terms) {
    gpu::prepare(popcount_kernel());
  }
  if (plan.a.quantised) {
    const GemmProblem& problem = plan.problem;
    gpu::prepare(quantise_kernel(problem.format, recipe_of(problem).a.scaling, problem.shape.m,
                                 problem.shape.k));
  }
}

void Launcher::enqueue(const GemmOperands& operands, Stream stream) const {
  const Shape& shape = plan_.problem.shape;
  if (plan_.empty()) return;
  if (plan::is_fp64_split(plan_)) return enqueue_fp64_split(plan_, card_, operands, stream);
  ReduceParams reduction{.matrices = static_cast<int>(plan_.problem.batch),
                         .epilogue = final_epilogue(plan_, operands)};
  if (shape.k > 0) {
    Lines a = prepare_operand(Side::a, operands, stream);
    Lines b = prepare_operand(Side::b, operands, stream);
    if (plan_.a.split && plan_.b.split) {
      enqueue_splitting(plan_, card_, a, b, operands, stream);
      a = copy_of(a, operands, *plan_.a.split);
      b = copy_of(b, operands, *plan_.b.split);
    }
    if (!plan_.partials) return multiply(a, b, operands, reduction.epilogue, stream);

    multiply(a, b, operands, partial_epilogue(plan_, *plan_.partials, operands), stream);
    reduction.partials = in_workspace<std::uint32_t>(operands, plan_.partials);
    reduction.stride = plan_.partials->stride / 4;
    reduction.splits = plan_.tiling.schedule.splits;
    reduction.whole_quads = is_plain(reduction.epilogue, plan_.math) &&
                            reduction.epilogue.beta == 0 && bits(plan_.output) >= 16 &&
                            plan_.problem.pointer_alignment >= 16 &&
                            (shape.n | plan_.problem.c_stride) % 4 == 0;
  }
  gpu::launch(reduce_kernel(plan_.math.sums_integers()),
              helper_grid(shape.m * reduction.matrices * ceil_div(shape.n, 4), card_), &reduction,
              stream);
}

Lines Launcher::prepare_operand(Side side, const GemmOperands& operands, Stream stream) const {
  const plan::OperandPlan& operand = side == Side::a ? plan_.a : plan_.b;
  const GemmProblem& problem = plan_.problem;
  const int k = static_cast<int>(problem.shape.k);
  Lines lines{static_cast<const std::byte*>(side == Side::a ? operands.a : operands.b),
              operand.stride, static_cast<int>(operand.lines), static_cast<int>(operand.matrices),
              operand.matrix_stride};

  if (operand.repacked) {
    const std::int64_t stride = operand.repacked->stride;
    const OffsetParams params{{lines, in_workspace(operands, operand.repacked), stride, k,
                               side == Side::b && plan_.a.repacked},
                              plan_.offset_digits,
                              plan::int4_offset(side == Side::a ? problem.a_hint : problem.b_hint),
                              plan::int4_offset(side == Side::a ? problem.b_hint : problem.a_hint),
                              side == Side::a};
    const std::int64_t line_threads = plan_.offset_digits > 0 ? 32 : stride / kRepackThreadBytes;
    gpu::launch(copying_kernel(plan_, operand), helper_grid(lines.total() * line_threads, card_),
                &params, stream);
    lines = copy_of(lines, operands, *operand.repacked);
  }
  if (operand.quantised && operand.scales) {
    const OperandRecipe& recipe = recipe_of(problem).a;
    quantise(
        {lines.data, problem.format, operand.lines, k, lines.stride * 8 / bits(problem.format)},
        {in_workspace(operands, operand.quantised),
         recipe.element,
         operand.quantised->stride,
         recipe.scaling,
         in_workspace<float>(operands, operand.scales),
         {Order::column_major, operand.scales->stride / 4}},
        stream);
    lines = copy_of(lines, operands, *operand.quantised);
  }
  if (operand.terms && !operand.split) {
    const bool adds_k = problem.bit_product == BitProduct::plus_minus && side == Side::a;
    const PopcountParams params{lines, static_cast<int>(plan_.k_bytes),
                                popcount_factor(problem.bit_product), adds_k ? k : 0,
                                in_workspace<int>(operands, operand.terms)};
    gpu::launch(popcount_kernel(), helper_grid(lines.total() * 32, card_), &params, stream);
  }
  return lines;
}

void Launcher::multiply(const Lines& a, const Lines& b, const GemmOperands& operands,
                        const EpilogueParams& epilogue, Stream stream) const {
  const plan::Schedule& schedule = plan_.tiling.schedule;
  const gpu::Grid grid = main_grid(plan_.tiling, card_);
  if (plan_.kernel == GemmKernel::mma_sync) {
    const MmaSyncParams params = mma_sync_params(plan_, card_, a, b, epilogue);
    return gpu::launch(main_kernel_, grid, &params, stream);
  }

  // Other kernels take only its first part.
  HalvesParams params{wgmma_params(plan_, card_, a, b, operands, epilogue),
                      in_workspace<halves::Census>(operands, plan_.census),
                      static_cast<int>(plan_.problem.shape.k)};
  for (; params.end_item < schedule.items(); params.first_item = params.end_item) {
    params.end_item += std::min(plan::items_per_launch(plan_), schedule.items() - params.end_item);
    gpu::launch(main_kernel_, grid, &params, stream);
  }
}

}  // namespace tj::gemm
