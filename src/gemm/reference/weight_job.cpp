#include "gemm/reference/weight_job.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "gpu/pointer.hpp"
#include "tensorjoule/formats/mx.hpp"

namespace tj::gemm {

WeightJob::WeightJob(const WeightsFormat& format, const void* prepared)
    : format_(format.format),
      outputs_(format.outputs),
      inputs_(format.inputs),
      bytes_(static_cast<std::uint8_t*>(const_cast<void*>(prepared))),
      words_(reinterpret_cast<std::uint32_t*>(bytes_)) {
  const plan::WeightLayout layout = plan::weight_layout(format);
  if (layout.bytes > 0) gpu::require_pointer(prepared, 16, "the prepared weights");
  element_ = layout.recipe.element;
  scaling_ = layout.recipe.scaling;
  bits_ = bits(element_);
  slab_bytes_ = layout.slab_bytes;
  blocks_ = ceil_div(inputs_, plan::kSlabSide);
  scales_offset_ = layout.scales_offset;
  const std::int64_t runs = ceil_div(outputs_, plan::kSlabSide);
  shares_ = slab_bytes_ == 0 ? scales_offset_ / 4 : runs * blocks_ * 2 * plan::kSlabThreads;

  if (scaling_ == Scaling::line) {
    input_shift_ = 32;  // more than any line has
    unit_rows_ = outputs_;
    unit_columns_ = given_columns_ = 1;
    return;
  }
  const int length = scaling_ == Scaling::mx ? formats::kMxBlock : format.group;
  input_shift_ = std::countr_zero(static_cast<unsigned>(length));
  output_shift_ = scaling_ == Scaling::block ? input_shift_ : 0;
  unit_rows_ = runs * plan::kSlabSide >> output_shift_;
  unit_columns_ = blocks_ * plan::kSlabSide / length;
  given_columns_ = ceil_div(inputs_, length);
}

WeightJob::WeightJob(const WeightsFormat& format, const void* prepared, float* dequantised)
    : WeightJob(format, prepared) {
  if (shares_ > 0) gpu::require_pointer(dequantised, 4, "the values");
  dequantised_ = dequantised;
}

WeightJob::WeightJob(const WeightsFormat& format, const UnpackedMatrix& values, void* prepared)
    : WeightJob(format, prepared) {
  if (values.rows != outputs_ || values.columns != inputs_) {
    refuse("the values are {}x{}, but the weights have {} outputs and {} inputs", values.rows,
           values.columns, outputs_, inputs_);
  }
  values_ = source_rows(values);
}

WeightJob::WeightJob(const WeightsFormat& format, const QuantisedWeights& weights, void* prepared)
    : WeightJob(format, prepared) {
  if (outputs_ > 0 && inputs_ > 0) gpu::require_pointer(weights.codes, 1, "the codes");
  if (units() > 0) gpu::require_pointer(weights.scales, 4, "the scales");
  if (weights.zeros != nullptr && scaling_ != Scaling::group) {
    refuse("{} has no zeros; only w4a16 does", name(format.recipe));
  }
  quantised_ = true;
  given_ = weights;
}

namespace {

constexpr std::int64_t kUnitsInStretch = 256;
constexpr std::int64_t kSharesInStretch = 4096;

void prepare_on_host(const WeightJob& job, Recipe recipe) {
  run_in_stretches(job.units(), kUnitsInStretch, [&](std::int64_t unit) {
    if (job.write_scale(unit, job.extent(unit, 0, 1))) return;
    refuse("these are not {} weights: {}", name(recipe),
           recipe == Recipe::w4a16 ? "a code is above 15, or a zero above 16"
                                   : "a code has too many bits, or a scale is not a power of two");
  });
  run_in_stretches(job.shares(), kSharesInStretch,
                   [&](std::int64_t share) { job.write_codes(share); });
}

}  // namespace
}  // namespace tj::gemm

void tj::prepare_weights_on_host(const WeightsFormat& format, const UnpackedMatrix& values,
                                 void* prepared) {
  gemm::prepare_on_host({format, values, prepared}, format.recipe);
}

void tj::prepare_weights_on_host(const WeightsFormat& format, const QuantisedWeights& weights,
                                 void* prepared) {
  gemm::prepare_on_host({format, weights, prepared}, format.recipe);
}

void tj::dequantize_on_host(const WeightsFormat& format, const void* prepared, float* values) {
  const gemm::WeightJob job(format, prepared, values);
  run_in_stretches(job.shares(), gemm::kSharesInStretch,
                   [&](std::int64_t share) { job.read_values(share); });
}
