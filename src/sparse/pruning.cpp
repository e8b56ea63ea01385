#include "sparse/pruning.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "gemm/plan/strides.hpp"
#include "gpu/pointer.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::sparse {

DenseRows::DenseRows(const UnpackedMatrix& matrix)
    : bytes_(static_cast<std::uint8_t*>(const_cast<void*>(matrix.data))),
      halves_(reinterpret_cast<std::uint16_t*>(bytes_)),
      words_(reinterpret_cast<std::uint32_t*>(bytes_)),
      format_(matrix.format),
      bits_(bits(format_)),
      rows_(matrix.rows),
      columns_(matrix.columns) {
  if (format_ != Format::fp32 && bits_ != 16 && format_ != Format::int8 &&
      format_ != Format::e4m3) {
    refuse("cannot prune {} values; use fp32, fp16, bf16, int8 or e4m3", name(format_));
  }
  if (std::min(rows_, columns_) < 0 || std::max(rows_, columns_) > kMaxDimension) {
    refuse("cannot prune {}x{} values: each size must be from 0 to {}", rows_, columns_,
           kMaxDimension);
  }
  if (groups() > 0) gpu::require_pointer(matrix.data, bits_ / 8, "the values");
  stride_ = plan::resolved_stride("the values", format_, rows_, columns_, matrix.stride);
}

void DenseRows::refuse_crowded(std::int64_t group) const {
  const std::int64_t first = column_of(group);
  refuse(
      "the weights are not 2:4: output {} has more than two that are not zero among inputs {} to "
      "{}; prune them first, or ask for that",
      row_of(group), first, std::min(first + kGroupInputs, columns_) - 1);
}

DenseRows pruned_rows(UnpackedMatrix values, void* pruned) {
  values.data = pruned;
  return DenseRows(values);
}

std::optional<std::int64_t> first_crowded_on_host(const DenseRows& rows) {
  for (std::int64_t group = 0; group < rows.groups(); ++group) {
    if (rows.is_crowded(group)) return group;
  }
  return std::nullopt;
}

}  // namespace tj::sparse

bool tj::is_sparse_on_host(const UnpackedMatrix& values) {
  return !sparse::first_crowded_on_host(sparse::DenseRows(values));
}

void tj::prune_on_host(const UnpackedMatrix& values, void* pruned) {
  const sparse::DenseRows from(values);
  const sparse::DenseRows to = sparse::pruned_rows(values, pruned);
  run_in_stretches(from.groups(), sparse::kStretch,
                   [&](std::int64_t group) { from.prune(group, to); });
}
