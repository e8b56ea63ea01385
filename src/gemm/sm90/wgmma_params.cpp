#include "gemm/sm90/wgmma_params.hpp"

#include <limits>

#include "core/integers.hpp"
#include "gemm/gpu/epilogue_params.hpp"
#include "gemm/gpu/slabs.hpp"
#include "gemm/plan/wide_tiles.hpp"
#include "gpu/tensor_map.hpp"

namespace tj::gemm {
namespace {

bool is_stack(const Lines& lines) { return lines.matrices > 1 && lines.matrix_stride != 0; }

gpu::TensorView view_of(const plan::GemmPlan& plan, const Lines& lines, bool transposed,
                        int box_rows, bool streamed = false) {
  const int element_bytes = plan.math.tma_element_bytes();
  return {.data = lines.data,
          .type = gpu::operand_type(element_bytes),
          .element_bytes = element_bytes,
          .row_bytes = transposed ? std::int64_t{lines.count} * element_bytes : plan.k_bytes,
          .stride = lines.stride,
          .rows = transposed ? plan.problem.shape.k : lines.count,
          .matrices = is_stack(lines) ? lines.matrices : 1,
          .matrix_stride = lines.matrix_stride,
          .box_rows = box_rows,
          .streamed = streamed};
}

ScaleGrid scale_grid(const float* data, std::int64_t lines, std::int64_t blocks, bool along_k,
                     std::int64_t stride, bool stacked) {
  return {.data = data,
          .matrix_step = stacked ? (along_k ? lines : blocks) * stride : 0,
          .line_step = static_cast<int>(along_k ? stride : 1),
          .block_step = static_cast<int>(along_k ? 1 : stride),
          .lines = static_cast<int>(lines)};
}

bool lines_adjoin(const ScaleGrid& grid) {
  return grid.line_step == 1 && reinterpret_cast<std::uintptr_t>(grid.data) % 16 == 0 &&
         (grid.lines | grid.block_step | grid.matrix_step) % 4 == 0;
}

void add_block_scales(WgmmaParams& params, const plan::GemmPlan& plan,
                      const GemmOperands& operands) {
  const GemmProblem& problem = plan.problem;
  const std::int64_t m = problem.shape.m;
  const std::int64_t lines_of_b = ceil_div(problem.shape.n, plan::kSlabSide);
  const std::int64_t blocks = params.schedule.k_blocks;
  if (const auto& given = problem.block_scales) {
    params.a_scales = scale_grid(operands.a_scale, m, blocks, given->a.order == Order::row_major,
                                 given->a.stride, problem.batch > 1);
    params.b_scales = scale_grid(operands.b_scale, lines_of_b, blocks,
                                 given->b.order == Order::column_major, given->b.stride, true);
  } else if (plan.a.scales) {
    params.a_scales = scale_grid(in_workspace<float>(operands, plan.a.scales), round_up(m, 4),
                                 blocks, false, plan.a.scales->stride / 4, false);
    params.b_scales =
        scale_grid(scales_of_weights(plan, operands), lines_of_b, blocks, true, blocks, false);
  }
  ScaleGrid& grid = params.a_scales;
  params.scales_adjoin = problem.groups == 0 && lines_adjoin(grid);
  if (problem.groups > 0) {
    grid.data = before_groups(grid.data, m, std::int64_t{grid.line_step} * 4);
    grid.matrix_step = grid.line_step;
  }
}

// A kernel that starts beside this one fetches its weights at once, which is best done in the gap
// between the two, when HBM would idle. Where SMs are full, its blocks wait for that gap anyway.
bool admits_late(const plan::GemmPlan& plan, const plan::Card& card) {
  constexpr int kLongRun = 128;
  const auto& [tile, cluster, schedule] = plan.tiling;
  const int blocks = schedule.clusters * cluster.size();
  const std::int64_t run = std::int64_t{ceil_div(schedule.items(), schedule.clusters * cluster.k)} *
                           ceil_div(schedule.k_blocks, schedule.splits);
  return tile.swapped && tile.shares_sm() &&
         run > (blocks > card.sm_count ? kLongRun : plan::pipeline_stages(plan.math, tile));
}

}  // namespace

CUtensorMap result_map(const EpilogueParams& e, plan::Tile tile, std::int64_t matrices) {
  const int result_bits = bits(e.output);
  return gpu::make_tensor_map(
      {.data = e.c,
       .row_bytes = storage_bytes(e.output, e.n),
       .stride = storage_bytes(e.output, e.c_stride),
       .rows = e.m,
       .matrices = matrices,
       .matrix_stride = storage_bytes(e.output, e.matrix_stride),
       .box_rows = tile.swapped ? plan::result_box_rows(tile.m, result_bits) : plan::kChunkRows,
       .box_bytes = tile.swapped ? plan::result_box_bytes(result_bits) : plan::kBlockBytes});
}

WgmmaParams wgmma_params(const plan::GemmPlan& plan, const plan::Card& card, const Lines& a,
                         const Lines& b, const GemmOperands& operands,
                         const EpilogueParams& epilogue) {
  const auto& [tile, cluster, schedule] = plan.tiling;
  const bool grouped = plan.problem.groups > 0;
  const int a_box_rows = plan::operand_box(plan.a, tile.m, cluster.n).rows;
  const int b_box_rows = plan::operand_box(plan.b, tile.n, cluster.m).rows;
  const Lines stacked_a = grouped ? Lines{before_groups(a.data, a.count, a.stride), a.stride,
                                          a.count, a.count + 1, a.stride}
                                  : a;
  const std::int64_t results = std::int64_t{epilogue.m} * epilogue.n * schedule.matrices;
  // A kernel that has copied A lets this one start only after all earlier ones have ended.
  const bool b_is_ready = (plan.problem.constant_b || plan.a.copied()) && !plan.b.copied();
  WgmmaParams params{
      .a = gpu::make_tensor_map(view_of(plan, stacked_a, plan.a.transposed(), a_box_rows)),
      .schedule = schedule,
      .cluster = cluster,
      .groups = static_cast<int>(plan.problem.groups),
      .a_matrix_mask = is_stack(a) ? ~0 : 0,
      .b_matrix_mask = is_stack(b) ? ~0 : 0,
      .a_box_rows = a_box_rows,
      .b_box_rows = b_box_rows,
      .stage_bytes = plan::stage_bytes(plan, plan.tiling),
      .result_bits = bits(epilogue.output),
      .box_row_bytes = std::numeric_limits<int>::max(),
      .correction_blocks = static_cast<int>(2 * plan.split.correction_bytes / plan::kBlockBytes),
      .bf16_corrections = plan.split.bf16_corrections,
      .a_transposed = plan.a.transposed(),
      .b_transposed = plan.b.transposed(),
      .path = plan::result_path(plan, plan.tiling),
      .streaming = storage_bytes(epilogue.output, results) > card.l2_bytes / 2,
      .plain = is_plain(epilogue, plan.math),
      .one_wave = !grouped && schedule.items() <= schedule.clusters * cluster.k,
      .early_b = b_is_ready,
      .admits_late = admits_late(plan, card),
      .epilogue = grouped        ? over_groups(epilogue)
                  : tile.swapped ? with_beta_as_addend(epilogue)
                                 : epilogue,
      .group_ends = operands.group_ends};
  if (grouped) params.whole_a = gpu::make_tensor_map(view_of(plan, a, false, a_box_rows));
  if (plan.math.widens()) {
    params.slabs = slabs_of(plan, b);
  } else if (plan::is_wide(tile)) {
    params.b = gpu::make_interleaving_map(view_of(plan, b, false, b_box_rows));
  } else {
    const bool streams_b = grouped || tile.swapped;
    params.b = gpu::make_tensor_map(view_of(plan, b, plan.b.transposed(), b_box_rows, streams_b));
  }
  if (plan.math.summing == plan::Summing::block_scaled) add_block_scales(params, plan, operands);
  if (params.path == plan::ResultPath::boxes) {
    params.box_row_bytes = static_cast<int>(storage_bytes(epilogue.output, epilogue.n));
    // With so short a K the product does little but write C, and the consumers have time for it.
    params.warps_store =
        params.streaming && schedule.k_blocks == 1 && params.box_row_bytes % 16 == 0;
    params.c = result_map(params.epilogue, tile,
                          grouped ? stacked_a.matrices : schedule.splits * schedule.matrices);
  }
  return params;
}

}  // namespace tj::gemm
