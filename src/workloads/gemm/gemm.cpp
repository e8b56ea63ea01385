#include "tensorjoule/workloads/gemm.hpp"

#include <algorithm>
#include <cmath>

#include "tensorjoule/core/choices.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "workloads/gemm/entries.hpp"
#include "workloads/gemm/variants.hpp"

namespace tj {
namespace {

constexpr auto kGemmImplNames = std::to_array<std::string_view>({"own", "cublaslt"});
constexpr auto kAccumulationNames = std::to_array<std::string_view>({"accurate", "fast"});
constexpr auto kBitProductNames = std::to_array<std::string_view>({"and", "hamming", "plus-minus"});
constexpr auto kValueHintNames =
    std::to_array<std::string_view>({"none", "non-negative", "sparse"});
constexpr auto kGemmKernelNames =
    std::to_array<std::string_view>({"auto", "wgmma", "mma-sync", "swapped"});
constexpr auto kGemmScalesNames = std::to_array<std::string_view>({"row-column", "block"});
constexpr auto kEpilogueStepNames =
    std::to_array<std::string_view>({"bias", "residual", "relu", "gelu", "gelu-tanh", "silu"});

}  // namespace

Record study_gemm(const GemmStudyOptions& options, const Observer& observer) {
  const std::vector<workloads::GemmContest> contests = workloads::gemm_contests(options);
  Record record = new_record();
  if (!contests.empty()) workloads::measure_gemm_contests(contests, options, observer, record);
  return record;
}

std::vector<Format> gemm_formats(const std::vector<GemmImpl>& impls) {
  std::vector<Format> formats;
  for (const Format format : formats_of(Recipe::plain)) {
    const auto offers = [&](GemmImpl impl) { return workloads::offers(impl, recipe_for(format)); };
    if (std::ranges::any_of(impls, offers)) formats.push_back(format);
  }
  return formats;
}

std::vector<Format> formats_that_suit(
    const GemmStudyOptions& options,
    const std::function<void(Format format, std::string_view why)>& on_left_out) {
  std::vector<Format> formats;
  for (const Format format : gemm_formats(options.impls)) {
    const auto takes = [&](Recipe recipe) { return find_recipe(format, recipe) != nullptr; };
    if (!options.recipes.empty() && std::ranges::none_of(options.recipes, takes)) continue;
    const std::optional<std::string> why = workloads::why_ruled_out(format, options);
    if (!why) formats.push_back(format);
    if (why && on_left_out) on_left_out(format, *why);
  }
  return formats;
}

RatioSummary summarise_gemm_ratio(const Record& record, Format format, std::string_view ratio) {
  const auto* const cost = std::ranges::find(
      key::kCosts, ratio, [](const key::Cost& known) { return known.ratio.name; });
  if (cost == key::kCosts.end()) return {};
  RatioSummary summary;
  double log_sum = 0;
  for (const Json& row : record.rows) {
    const double value = value_at(row, key::versus / cost->ratio);
    if (!(value > 0) || get(row, key::workload) != "gemm" ||
        get(row, key::format) != name(format) || !get(row, key::shape)) {
      continue;
    }
    ++summary.shapes;
    log_sum += std::log(value);
    if (value > summary.worst) {
      summary.worst = value;
      summary.worst_shape = parse_shape(text_of(row, key::shape));
    }
  }
  if (summary.shapes > 0) summary.geometric_mean = std::exp(log_sum / summary.shapes);
  return summary;
}

std::string_view name(GemmImpl impl) { return kGemmImplNames.at(static_cast<std::size_t>(impl)); }

std::string_view name(Accumulation accumulation) {
  return kAccumulationNames.at(static_cast<std::size_t>(accumulation));
}

std::string_view name(BitProduct product) {
  return kBitProductNames.at(static_cast<std::size_t>(product));
}

std::string_view name(ValueHint hint) { return kValueHintNames.at(static_cast<std::size_t>(hint)); }

std::string_view name(GemmScales scales) {
  return kGemmScalesNames.at(static_cast<std::size_t>(scales));
}

std::string_view name(EpilogueStep step) {
  return kEpilogueStepNames.at(static_cast<std::size_t>(step));
}

GemmImpl parse_gemm_impl(std::string_view text) {
  return parse_choice<GemmImpl>(text, kGemmImplNames, "implementation");
}

Accumulation parse_accumulation(std::string_view text) {
  return parse_choice<Accumulation>(text, kAccumulationNames, "accumulation");
}

BitProduct parse_bit_product(std::string_view text) {
  return parse_choice<BitProduct>(text, kBitProductNames, "bit product");
}

ValueHint parse_value_hint(std::string_view text) {
  return parse_choice<ValueHint>(text, kValueHintNames, "hint");
}

GemmScales parse_gemm_scales(std::string_view text) {
  return parse_choice<GemmScales>(text, kGemmScalesNames, "kind of scales");
}

EpilogueStep parse_epilogue_step(std::string_view text) {
  return parse_choice<EpilogueStep>(text, kEpilogueStepNames, "epilogue step");
}

GemmKernel parse_gemm_kernel(std::string_view text) {
  return parse_choice<GemmKernel>(text, kGemmKernelNames, "kernel");
}

}  // namespace tj
