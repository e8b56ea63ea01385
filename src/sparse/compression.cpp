#include "sparse/compression.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "gpu/pointer.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::sparse {

Compression::Compression(const WeightsFormat& format, const void* compressed)
    : outputs_(format.outputs),
      inputs_(format.inputs),
      bytes_(static_cast<std::uint8_t*>(const_cast<void*>(compressed))),
      halves_(reinterpret_cast<std::uint16_t*>(bytes_)),
      floats_(reinterpret_cast<float*>(bytes_)) {
  const plan::WeightLayout layout = weight_layout(format);
  if (layout.bytes > 0) gpu::require_pointer(compressed, 16, "the compressed weights");
  element_ = layout.recipe.element;
  bits_ = bits(element_);
  scaled_ = layout.recipe.scaling == Scaling::line;
  scales_offset_ = layout.scales_offset;
}

Compression::Compression(const WeightsFormat& format, const UnpackedMatrix& values,
                         void* compressed)
    : Compression(format, compressed) {
  if (values.rows != outputs_ || values.columns != inputs_) {
    refuse("the values are {}x{}, but the weights have {} outputs and {} inputs", values.rows,
           values.columns, outputs_, inputs_);
  }
  if (scaled_) {
    gemm::source_rows(values);
  } else if (values.format != element_) {
    refuse("plain {} weights are used as they are, and these values are {}; convert them first",
           name(element_), name(values.format));
  }
  values_ = DenseRows(values);
}

Compression::Compression(const WeightsFormat& format, const void* compressed, float* decompressed)
    : Compression(format, compressed) {
  if (runs() > 0) gpu::require_pointer(decompressed, 4, "the values");
  decompressed_ = decompressed;
}

}  // namespace tj::sparse

void tj::compress_weights_on_host(const WeightsFormat& format, const UnpackedMatrix& values,
                                  Pruning pruning, void* compressed) {
  const sparse::Compression job(format, values, compressed);
  if (pruning == Pruning::refused) {
    if (const auto group = sparse::first_crowded_on_host(job.values())) {
      job.values().refuse_crowded(*group);
    }
  }
  run_in_stretches(job.scales(), sparse::kStretch, [&](std::int64_t output) {
    job.write_scale(output, job.largest(output, 0, 1));
  });
  run_in_stretches(job.runs(), sparse::kStretch, [&](std::int64_t run) { job.write_run(run); });
}

void tj::decompress_on_host(const WeightsFormat& format, const void* compressed, float* values) {
  const sparse::Compression job(format, compressed, values);
  run_in_stretches(job.runs(), sparse::kStretch, [&](std::int64_t run) { job.read_run(run); });
}
