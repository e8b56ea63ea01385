#include "case_maker.hpp"

#include "core/integers.hpp"

namespace tj::test {

GemmCase within_swapped_epilogues(GemmCase made) {
  Epilogue& steps = made.problem.epilogue;
  if (made.problem.output == Format::int8) steps.beta = 0;
  if (made.problem.output == Format::int32) steps = {.bias = steps.bias, .relu = steps.relu};
  return made;
}

// Half the cases are friendly to TMA, which random sizes and strides would hardly ever be.
GemmCase CaseMaker::with_planner_choices() {
  const bool aligned = chance(2);
  return laid_out({size(330), size(400), size(k_blocks(format_, format_ == Format::b1 ? 3 : 7))},
                  aligned);
}

GemmCase CaseMaker::with_few_rows() {
  const bool aligned = !chance(3);
  const std::int64_t k = size(std::min<std::int64_t>(k_blocks(format_, 20), 2600));
  GemmCase made = laid_out({up_to(one_of({1, 8, 16, 32, 70})), size(300), k}, aligned);
  made.problem.constant_b = chance(2);
  return made;
}

GemmCase CaseMaker::with_small_shape() {
  const bool aligned = !chance(3);
  return laid_out({size(200), size(200), size(k_blocks(format_, format_ == Format::b1 ? 1 : 3))},
                  aligned);
}

GemmCase CaseMaker::wgmma(GemmCase made) {
  const std::vector<GemmOptions> tiles = wgmma_tiles(made.problem);
  made.options = tiles.at(random_() % tiles.size());
  made.options.cluster_m = made.problem.groups > 0 ? 1 : one_of({1, 1, 2, 2, 4});
  made.options.cluster_n = made.problem.groups > 0 ? 1 : one_of({1, 1, 2, 2, 4});
  if (made.options.cluster_m * made.options.cluster_n > 8) made.options.cluster_m = 2;
  share_out(made.options, made.options.cluster_m * made.options.cluster_n);
  return made;
}

GemmCase CaseMaker::mma_sync(GemmCase made) {
  const std::vector<GemmOptions> tiles = mma_sync_tiles(made.problem);
  made.options = tiles.at(random_() % tiles.size());
  share_out(made.options, 1);
  return made;
}

GemmCase CaseMaker::swapped(GemmCase made) {
  const std::vector<GemmOptions> tiles = swapped_tiles(made.problem);
  GemmOptions& options = made.options;
  options = {.kernel = GemmKernel::swapped};
  if (!tiles.empty()) options = tiles[random_() % tiles.size()];
  options.split_k = one_of({1, 1, 1, 2, 3, 4, 6, 8});
  options.cluster_n = options.split_k == 1 && options.tile_m >= 128 ? one_of({1, 2}) : 1;
  options.sm_limit = options.split_k > 1 ? 0 : options.cluster_n * one_of({0, 1, 1, 2});
  return within_swapped_epilogues(made);
}

GemmCase CaseMaker::on_wide_tile() {
  GemmCase made;
  do {
    made = laid_out({size(700), 16 * up_to(45), size(k_blocks(format_, 7))}, !chance(4));
  } while (made.problem.a.order != Order::row_major || made.problem.b.order != Order::column_major);
  if (is_fp8(format_)) made.problem.accumulation = Accumulation::fast;
  made.options = {.tile_m = is_integer(format_) ? 208 : 200, .cluster_n = one_of({1, 2, 2})};
  made.options.sm_limit = made.options.cluster_n * one_of({0, 1, 2});
  return within_swapped_epilogues(made);
}

GemmCase CaseMaker::with_model_epilogue(GemmCase made) {
  GemmProblem& problem = made.problem;
  if (is_integer(problem.output.value_or(format_))) {
    problem.output = problem.output == Format::int32 ? Format::fp32 : Format::bf16;
    problem.pointer_alignment = std::max(problem.pointer_alignment, 2);
  }
  Epilogue& steps = problem.epilogue;
  // Activations bend only near zero.
  if (!chance(3)) steps.alpha = bits(format_) == 8 && is_integer(format_) ? 2e-5F : 0.1F;
  steps.row_scale = problem.recipe == Recipe::plain && chance(2);
  steps.bias = !chance(3);
  if (!chance(4)) steps.bias_format = one_of({Format::fp32, Format::fp16, Format::bf16});
  steps.activation =
      one_of({Activation::none, Activation::gelu, Activation::gelu_tanh, Activation::silu});
  if (steps.activation != Activation::none) steps.relu = false;
  steps.residual = chance(2);
  if (!steps.residual) return made;
  steps.beta = 0;
  made.residual_in_c = chance(3);
  problem.residual_stride =
      made.residual_in_c ? problem.c_stride
                         : stride(problem.output.value_or(format_), problem.shape.n, chance(2));
  return made;
}

GemmCase CaseMaker::with_block_scales(GemmCase made) {
  const auto layout = [&](std::int64_t rows, std::int64_t columns) {
    const Order order = one_of({Order::row_major, Order::column_major});
    return MatrixLayout{
        order, stride(Format::fp32, order == Order::row_major ? columns : rows, chance(3))};
  };
  const auto [m, n, k] = made.problem.shape;
  made.problem.block_scales = {layout(m, ceil_div(k, 128)),
                               layout(ceil_div(k, 128), ceil_div(n, 128))};
  made.problem.accumulation = Accumulation::accurate;
  made.problem.epilogue.operand_scales = false;
  return made;
}

GemmCase CaseMaker::batched(GemmCase made) {
  GemmProblem& problem = made.problem;
  const auto [m, n, k] = problem.shape;
  const Format output = problem.output.value_or(format_);
  problem.batch = chance(30) ? 0 : one_of({2, 2, 3, 5});
  problem.matrix_strides.a = chance(4) ? 0 : matrix_stride(format_, problem.a, m, k);
  problem.matrix_strides.b = chance(4) ? 0 : matrix_stride(format_, problem.b, k, n);
  if (made.residual_in_c) return made;
  problem.matrix_strides.c = matrix_stride(output, {Order::row_major, problem.c_stride}, m, n);
  if (chance(5)) {  // side by side, as attention's heads are
    problem.matrix_strides.c = std::max(problem.c_stride, n);
    problem.c_stride = problem.batch * std::max(problem.c_stride, n);
  }
  return made;
}

GemmCase CaseMaker::grouped(GemmCase made) {
  GemmProblem& problem = made.problem;
  const auto [m, n, k] = problem.shape;
  problem.groups = one_of({1, 2, 3, 5, 8});
  problem.bit_product = BitProduct::and_popcount;
  problem.matrix_strides.b = chance(8) ? 0 : matrix_stride(format_, problem.b, k, n);
  for (std::int64_t group = 0; group < problem.groups; ++group) {
    const bool empty = group > 0 && chance(4);
    made.group_ends.push_back(empty ? made.group_ends.back() : static_cast<int>(up_to(m + 1) - 1));
  }
  std::ranges::sort(made.group_ends);
  if (!chance(3)) {
    made.group_ends.back() = static_cast<int>(m);
    return made;
  }
  // Rows in no group have no B, and so nothing that could depend on which B it is.
  if (is_integer(format_) && problem.epilogue.bias) problem.epilogue.column_scale = false;
  return made;
}

GemmCase CaseMaker::for_recipe(Recipe recipe, std::int64_t most_rows) {
  const Shape shape{up_to(most_rows), size(300), size(most_rows > 64 ? 900 : 2200)};
  GemmProblem problem{.shape = shape,
                      .format = format_,
                      .output = chance(4) ? Format::fp32 : format_,
                      .recipe = recipe};
  if (chance(2)) problem.shape.n = round_up(shape.n, 8);
  problem.a.stride = stride(format_, shape.k, !chance(4));
  problem.c_stride = stride(format_, problem.shape.n, !chance(4));
  if (recipe == Recipe::w4a16) problem.weight_group = one_of({32, 64, 128});
  if (recipe == Recipe::fp8 && chance(3)) problem.accumulation = Accumulation::fast;
  problem.constant_b = chance(2);
  GemmCase made{.problem = problem, .seed = random_()};
  return chance(2) ? with_model_epilogue(made) : made;
}

// Favours the tiny, and the neighbours of tile edges.
std::int64_t CaseMaker::size(std::int64_t largest) {
  if (chance(40)) return 0;
  const auto any = static_cast<std::int64_t>(random_() % largest);
  if (chance(6)) return 1 + any % 17;
  return chance(3) ? round_up(any + 1, 64) + one_of({-1, 0, 0, 1}) : 1 + any;
}

std::int64_t CaseMaker::stride(Format format, std::int64_t length, bool aligned) {
  const int unit = aligned ? 128 / bits(format) : std::max(1, 8 / bits(format));
  if (!aligned && chance(2)) return 0;
  return round_up(length, unit) + unit * one_of<std::int64_t>({0, 0, 1, 3});
}

// Dense, or with a gap that keeps the alignment, or with one that spoils it.
std::optional<std::int64_t> CaseMaker::matrix_stride(Format format, MatrixLayout layout,
                                                     std::int64_t rows, std::int64_t columns) {
  if (chance(2)) return std::nullopt;
  if (layout.order == Order::column_major) std::swap(rows, columns);
  const int per_byte = std::max(1, 8 / bits(format));
  return rows * std::max(layout.stride, round_up(columns, per_byte)) +
         (chance(2) ? per_byte : 384 / bits(format));
}

GemmCase CaseMaker::laid_out(Shape shape, bool aligned) {
  GemmProblem problem{.shape = shape, .format = format_};
  if (aligned && !chance(3)) problem.shape.n = round_up(problem.shape.n, 16);
  const auto [m, n, k] = problem.shape;

  const Format output = is_integer(format_) && !chance(3)
                            ? one_of({Format::int32, Format::int32, Format::int8})
                            : one_of({Format::fp32, Format::fp16, Format::bf16});
  problem.output = output;
  if (chance(3)) problem.a.order = Order::column_major;
  if (chance(3)) problem.b.order = Order::row_major;
  problem.a.stride = stride(format_, problem.a.order == Order::row_major ? k : m, aligned);
  problem.b.stride = stride(format_, problem.b.order == Order::row_major ? n : k, aligned);
  problem.c_stride = stride(output, n, aligned);
  problem.pointer_alignment = std::max({aligned ? one_of({16, 256}) : one_of({1, 4, 8, 16, 16}),
                                        bits(format_) / 8, bits(output) / 8});
  if (!chance(3)) problem.epilogue = epilogue();
  if (format_ == Format::b1) {
    problem.bit_product =
        one_of({BitProduct::and_popcount, BitProduct::hamming, BitProduct::plus_minus});
  }
  if (is_fp8(format_) && chance(2)) problem.accumulation = Accumulation::fast;
  return {.problem = problem, .seed = random_()};
}

Epilogue CaseMaker::epilogue() {
  return {.alpha = one_of({1.0F, 1.0F, -0.7F, 0.03F}),
          .beta = one_of({0.0F, 0.0F, 0.0F, 1.0F, -0.6F}),
          .operand_scales = chance(4),
          .column_scale = chance(3),
          .bias = chance(2),
          .relu = chance(3)};
}

// With few SMs, each block walks many tiles and its pipeline wraps around.
void CaseMaker::share_out(GemmOptions& options, int cluster_size) {
  options.split_k = one_of({1, 1, 1, 2, 3, 5});
  options.sm_limit = cluster_size * one_of({0, 1, 1, 2, 3});
}

}  // namespace tj::test
