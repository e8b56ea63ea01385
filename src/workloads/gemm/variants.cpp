#include "workloads/gemm/variants.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "core/fail.hpp"
#include "gemm/plan/fp64_split.hpp"

namespace tj::workloads {
namespace {

constexpr auto kSmoothSteps = std::to_array<std::pair<EpilogueStep, Activation>>({
    {EpilogueStep::gelu, Activation::gelu},
    {EpilogueStep::gelu_tanh, Activation::gelu_tanh},
    {EpilogueStep::silu, Activation::silu},
});

bool measures(const GemmStudyOptions& options, GemmImpl impl) {
  return std::ranges::count(options.impls, impl) > 0;
}

std::vector<Format> usual_formats(const GemmStudyOptions& options,
                                  const std::vector<Recipe>& recipes) {
  const auto prepared = std::ranges::find_if(recipes, [](Recipe r) { return r != Recipe::plain; });
  std::vector<Format> formats;
  if (prepared != recipes.end()) formats.push_back(formats_of(*prepared).front());
  if (!options.scales.empty()) formats.push_back(Format::e4m3);
  if (!formats.empty()) return formats;
  if (!options.layer_rows.empty()) formats.push_back(Format::bf16);
  formats.push_back(Format::fp16);
  if (options.suite || options.random_shapes > 0) formats.push_back(Format::int8);
  return formats;
}

// Each format must suit some recipe, and each recipe some format.
void refuse_unpaired(const std::vector<Format>& formats, const std::vector<Recipe>& recipes) {
  for (const Format format : formats) {
    const auto takes = [&](Recipe recipe) { return find_recipe(format, recipe) != nullptr; };
    if (std::ranges::none_of(recipes, takes)) recipe_for(format, recipes.front());
  }
  for (const Recipe recipe : recipes) {
    const auto suits = [&](Format format) { return find_recipe(format, recipe) != nullptr; };
    if (std::ranges::none_of(formats, suits)) recipe_for(formats.front(), recipe);
  }
}

void refuse_unoffered(const GemmProblem& problem, const GemmStudyOptions& options) {
  const RecipeTraits& recipe = recipe_of(problem);
  if (std::ranges::any_of(options.impls, [&](GemmImpl impl) { return offers(impl, recipe); })) {
    return;
  }
  if (measures(options, GemmImpl::own)) {
    refuse("tensorjoule has no {} kernel of its own; use --impl cublaslt", name(problem.format));
  }
  if (problem.recipe != Recipe::plain) {
    refuse("cuBLASLt takes no {} weights; use --impl own", name(problem.recipe));
  }
  refuse("there is no cuBLASLt baseline for {} by {}; use --impl own", name(problem.format),
         name(problem.b_format.value_or(problem.format)));
}

GemmProblem variant_for(Format format, Recipe recipe, const GemmStudyOptions& options) {
  const RecipeTraits& row = recipe_for(format, recipe);
  GemmProblem problem{.format = format, .pointer_alignment = 256, .recipe = recipe};
  problem.batch = options.batch;
  problem.groups = options.groups;
  if (is_fp8(row.instruction())) problem.accumulation = options.accumulation;
  if (bits(format) == 1) problem.bit_product = options.bit_product;
  if (row.b.scaling == Scaling::group) problem.weight_group = options.weight_group;
  if (is_fp8(format) && options.b_format != format) problem.b_format = options.b_format;
  return problem;
}

GemmProblem with_scales(GemmProblem problem, GemmScales scales) {
  if (scales == GemmScales::block) {
    problem.block_scales = BlockScales{{Order::column_major}, {Order::column_major}};
  } else {
    problem.epilogue.row_scale = problem.epilogue.column_scale = true;
  }
  return problem;
}

GemmProblem with_epilogue(GemmProblem problem, const std::vector<EpilogueStep>& steps) {
  const Format output = recipe_of(problem).output;
  if (is_integer(output)) {
    refuse("--epilogue needs a result in floating point, and {} gives {}; use --recipe w8a8",
           name(problem.format), name(output));
  }
  Epilogue& epilogue = problem.epilogue;
  epilogue.bias = std::ranges::count(steps, EpilogueStep::bias) > 0;
  epilogue.residual = std::ranges::count(steps, EpilogueStep::residual) > 0;
  epilogue.relu = std::ranges::count(steps, EpilogueStep::relu) > 0;
  if (epilogue.bias) epilogue.bias_format = output;
  for (const auto& [step, activation] : kSmoothSteps) {
    if (std::ranges::count(steps, step) == 0) continue;
    if (epilogue.activation != Activation::none) refuse("there are two activations; choose one");
    epilogue.activation = activation;
  }
  return problem;
}

// The bare product, then it with each kind of scales, then each of those with the epilogue.
std::vector<GemmProblem> with_additions(const GemmProblem& bare, const GemmStudyOptions& options) {
  std::vector<GemmProblem> variants = {bare};
  for (const GemmScales scales : options.scales) {
    if (is_fp8(bare.format)) variants.push_back(with_scales(bare, scales));
  }
  if (options.epilogue.empty() || !recipe_of(bare).own_kernel) return variants;
  for (std::size_t i = 0, end = variants.size(); i < end; ++i) {
    variants.push_back(with_epilogue(variants[i], options.epilogue));
  }
  return variants;
}

void require_possible(Format format, const GemmStudyOptions& options) {
  if (format == Format::fp64_split && !plan::fp64_split_allows(options.planner)) {
    refuse("fp64-split has one kernel and one tile, and takes K whole");
  }
  const GemmProblem bare = variant_for(format, Recipe::plain, options);
  for (const GemmProblem& problem : with_additions(bare, options)) resolved(problem);
}

void refuse_idle_options(const GemmStudyOptions& options,
                         const std::vector<GemmProblem>& variants) {
  const auto none = [&](auto test) { return std::ranges::none_of(variants, test); };
  if (none([&](const GemmProblem& each) { return each.accumulation == options.accumulation; })) {
    refuse("--accumulation applies only to FP8; add --format e4m3 or e5m2");
  }
  if (none([&](const GemmProblem& each) { return each.bit_product == options.bit_product; })) {
    refuse("--bit-product applies only to 1-bit operands; add --format b1");
  }
  if (none([&](const GemmProblem& each) { return each.weight_group == options.weight_group; })) {
    refuse("--weight-group applies only to INT4 weights; add --recipe w4a16");
  }
  if ((options.b_format || !options.scales.empty()) &&
      none([](const GemmProblem& each) { return is_fp8(each.format); })) {
    refuse("{} applies only to plain FP8; add --format e4m3 or e5m2",
           options.b_format ? "--b-format" : "--scales");
  }
  if (measures(options, GemmImpl::own) &&
      !none([](const GemmProblem& each) { return recipe_of(each).own_kernel; })) {
    return;
  }
  if (overrides_planner(options.planner)) {
    refuse("the planner's options apply only to our own kernels, and none is being measured");
  }
  if (!options.scales.empty() || !options.epilogue.empty()) {
    refuse("{} applies only to our own kernels, and none is being measured",
           options.scales.empty() ? "--epilogue" : "--scales");
  }
}

}  // namespace

bool offers(GemmImpl impl, const RecipeTraits& recipe) {
  if (impl == GemmImpl::own) return recipe.own_kernel;
  return recipe.recipe == Recipe::plain && recipe.baseline == recipe.format;
}

std::vector<GemmProblem> gemm_variants(const GemmStudyOptions& options) {
  if (options.impls.empty()) refuse("no implementation was given; use own, cublaslt or both");
  const auto recipes = options.recipes.empty() ? std::vector{Recipe::plain} : options.recipes;
  const auto formats = options.formats.empty() ? usual_formats(options, recipes) : options.formats;
  refuse_unpaired(formats, recipes);

  std::vector<GemmProblem> variants;
  for (const Format format : formats) {
    for (const Recipe recipe : recipes) {
      if (find_recipe(format, recipe) == nullptr) continue;
      const GemmProblem problem = variant_for(format, recipe, options);
      refuse_unoffered(problem, options);
      std::ranges::copy(with_additions(problem, options), std::back_inserter(variants));
    }
  }
  refuse_idle_options(options, variants);
  return variants;
}

std::optional<std::string> why_ruled_out(Format format, const GemmStudyOptions& options) {
  // E4M3 takes every scale and epilogue, so what it refuses is a fault of the options themselves.
  require_possible(Format::e4m3, options);
  try {
    require_possible(format, options);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

GemmProblem plain_counterpart(const GemmProblem& problem, Format format) {
  GemmProblem plain{.shape = problem.shape,
                    .format = format,
                    .pointer_alignment = problem.pointer_alignment,
                    .bit_product = problem.bit_product,
                    .b_format = problem.b_format,
                    .batch = problem.batch,
                    .groups = problem.groups};
  if (is_fp8(format)) plain.accumulation = problem.accumulation;
  return resolved(plain);
}

std::optional<GemmScales> scales_of(const GemmProblem& problem) {
  if (problem.block_scales) return GemmScales::block;
  if (problem.epilogue.row_scale) return GemmScales::row_column;
  return {};
}

std::string epilogue_of(const GemmProblem& problem) {
  const Epilogue& epilogue = problem.epilogue;
  std::string steps;
  const auto add = [&](bool present, EpilogueStep step) {
    if (present) steps.append(steps.empty() ? "" : "+").append(name(step));
  };
  add(epilogue.bias, EpilogueStep::bias);
  add(epilogue.residual, EpilogueStep::residual);
  add(epilogue.relu, EpilogueStep::relu);
  for (const auto& [step, activation] : kSmoothSteps) add(epilogue.activation == activation, step);
  return steps;
}

}  // namespace tj::workloads
