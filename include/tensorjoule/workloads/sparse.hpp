#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tensorjoule/workloads/gemm.hpp"

namespace tj {

enum class SparseImpl : std::uint8_t {
  own,        ///< tj::SparseGemm
  dense,      ///< tj::Gemm, which multiplies the zeros too
  cusparselt  ///< the baseline
};

std::string_view name(SparseImpl impl);
SparseImpl parse_sparse_impl(std::string_view text);

struct SparseStudyOptions {
  /// What to multiply and how to measure it. Its `impls` are ignored, and its `planner` is the
  /// sparse kernel's.
  GemmStudyOptions products;
  std::vector<SparseImpl> impls = {SparseImpl::own, SparseImpl::dense, SparseImpl::cusparselt};
};

/// As study_gemm, with B pruned to 2:4; docs/reference/keys.md lists the keys. Where cuSPARSELt
/// is missing or declines a product, the other rows are measured and have a warning that says so.
Record study_sparse(const SparseStudyOptions& options, const Observer& observer = {});

}  // namespace tj
