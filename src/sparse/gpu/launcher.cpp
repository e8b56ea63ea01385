#include "sparse/gpu/launcher.hpp"

#include <array>
#include <utility>

#include "core/integers.hpp"
#include "gemm/gpu/epilogue_params.hpp"
#include "gemm/sm90/wgmma_params.hpp"
#include "gpu/tensor_map.hpp"
#include "sparse/gpu/kernels.hpp"
#include "sparse/layout.hpp"
#include "sparse/tiles.hpp"

namespace tj::sparse {
namespace {

template <int... kRows>
gpu::Kernel kernel_for(const plan::GemmPlan& product,
                       std::integer_sequence<int, kRows...> /*rows*/) {
  constexpr std::array kFinders{sparse_kernel<kRows>...};
  const plan::Tile tile = product.tiling.tile;
  return kFinders.at(math_row(product.problem, tile))(tile);
}

SparseParams params_for(const plan::GemmPlan& product, const plan::Card& card, const gemm::Lines& a,
                        const GemmOperands& operands) {
  const auto& [tile, cluster, schedule] = product.tiling;
  SparseParams params{};
  params.weights = static_cast<const std::byte*>(operands.b);
  params.block_stride = product.weights.stride;
  params.last_slab = static_cast<int>((product.b.lines - 1) / kSlabOutputs);
  params.bf16 = product.math.a == Format::bf16;

  params.a_box_rows = plan::operand_box(product.a, tile.m, cluster.n).rows;
  params.a = gpu::make_tensor_map({.data = a.data,
                                   .row_bytes = product.k_bytes,
                                   .stride = a.stride,
                                   .rows = a.count,
                                   .box_rows = params.a_box_rows});
  params.schedule = schedule;
  params.cluster = cluster;
  params.end_item = schedule.items();
  params.stage_bytes = sparse::stage_bytes(product, product.tiling);
  params.one_wave = schedule.items() <= schedule.clusters * cluster.k;
  // A kernel that has copied A lets this one start only after all earlier ones have ended.
  params.early_b = product.problem.constant_b || product.a.copied();
  params.admits_late = tile.shares_sm() && schedule.clusters * cluster.size() <= card.sm_count;

  params.epilogue = gemm::with_beta_as_addend(gemm::final_epilogue(product, operands));
  params.plain = gemm::is_plain(params.epilogue, product.math);
  params.result_bits = bits(product.output);
  params.path = result_path(product);
  params.streaming =
      storage_bytes(product.output, product.a.lines * product.b.lines) > card.l2_bytes / 2;
  if (params.path == plan::ResultPath::boxes) params.c = gemm::result_map(params.epilogue, tile);
  return params;
}

}  // namespace

Launcher::Launcher(const Plan& plan, const plan::Card& card)
    : plan_(plan), card_(card), dense_(plan.dense, card) {
  if (plan.product.k_bytes == 0) return;
  kernel_ = kernel_for(plan.product, std::make_integer_sequence<int, kMaths.size()>{});
  gpu::prepare(kernel_);
}

void Launcher::enqueue(const GemmOperands& operands, Stream stream) const {
  if (plan_.product.k_bytes == 0) return dense_.enqueue(operands, stream);
  const SparseParams params =
      params_for(plan_.product, card_, dense_.prepare_a(operands, stream), operands);
  gpu::launch(kernel_, gemm::main_grid(plan_.product.tiling, card_), &params, stream);
}

}  // namespace tj::sparse
