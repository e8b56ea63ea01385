#include "workloads/gemm/chapter.hpp"
#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "tensorjoule/workloads/gemm.hpp"

namespace tj::workloads::chapters {
namespace {

// A batch of tokens through the largest layer of an 8B model.
constexpr Shape kDecodeShape = {16, 28672, 4096};

ReportStep gemm_step(Format format, const std::vector<GemmImpl>& impls, const Protocol& protocol) {
  return study_step(
      fmt::format("{} GEMM{}", name(format),
                  impls.size() > 1 ? "" : fmt::format(", {}", name(impls.front()))),
      study_gemm,
      {.shapes = {kStudyShape}, .formats = {format}, .impls = impls, .protocol = protocol});
}

ReportStep narrow_weights_step(const Protocol& protocol) {
  GemmStudyOptions options = {
      .shapes = {kDecodeShape}, .formats = {Format::bf16}, .protocol = protocol};
  for (const RecipeTraits& row : kRecipes) {
    if (row.format == Format::bf16 && row.b.preparation == Preparation::shuffled) {
      options.recipes.push_back(row.recipe);
    }
  }
  return study_step("narrow weights", study_gemm, options);
}

std::vector<ReportStep> gemm_steps(const StepOptions& options) {
  const Protocol& protocol = options.protocol;
  const std::vector<GemmImpl> both = {GemmImpl::own, GemmImpl::cublaslt};
  std::vector<ReportStep> steps;
  for (const Format format : gemm_formats(both)) {
    const RecipeTraits& recipe = recipe_for(format);
    if (!recipe.own_kernel) continue;  // measured beside the split format whose baseline it is
    steps.push_back(gemm_step(format, both, protocol));
    for (const GemmImpl impl : both) {
      const Format alone = impl == GemmImpl::cublaslt ? recipe.baseline.value_or(format) : format;
      if (std::ranges::count(gemm_formats({impl}), alone) == 0) continue;
      steps.back().pieces.push_back(gemm_step(alone, {impl}, protocol));
    }
  }
  steps.push_back(narrow_weights_step(protocol));
  return steps;
}

}  // namespace

Chapter gemm_chapter() {
  return {
      .name = "gemm",
      .heading = "precision",
      .place = 10,
      .covers = [](const Json& row) { return is_of(row, "gemm") && get(row, key::sparse) != true; },
      .steps = gemm_steps,
      .derive_rows = add_whole_errors,
      .section = precision_section,
      .findings = precision_findings,
      .rivalries = product_rivalries,
      .compare_cards = compare_cards_on_products,
      .later_cards = later_cards_on_products};
}

}  // namespace tj::workloads::chapters
