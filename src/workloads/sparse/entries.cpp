#include "workloads/sparse/entries.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "record/finished_rows.hpp"
#include "sparse/plan.hpp"
#include "tensorjoule/record/workload_keys.hpp"
#include "tensorjoule/sparse/weights.hpp"
#include "workloads/gemm/variants.hpp"

namespace tj::workloads {
namespace {

bool has_impl(const SparseStudyOptions& options, SparseImpl impl) {
  return std::ranges::count(options.impls, impl) > 0;
}

void check_sparse_options(const SparseStudyOptions& options) {
  if (options.impls.empty()) refuse("no implementation was given; use own, dense or cusparselt");
  const GemmStudyOptions& products = options.products;
  for (const Format format : products.formats) compressed_bytes({Recipe::plain, format});
  for (const Recipe recipe : products.recipes) compressed_bytes({recipe, Format::bf16});
  if (!has_impl(options, SparseImpl::own) && overrides_planner(products.planner)) {
    refuse("the planner's options apply only to our sparse kernel, which is not being measured");
  }
}

SparseContest entries_for(const GemmContest& products, const SparseStudyOptions& options) {
  SparseContest entries;
  for (const GemmEntry& product : products) {
    sparse::resolved_sparse(product.problem);
    for (const SparseImpl impl : {SparseImpl::own, SparseImpl::dense}) {
      if (has_impl(options, impl)) entries.push_back({impl, product});
    }
  }
  if (entries.empty() && std::ranges::any_of(products, [](const GemmEntry& product) {
        return product.problem.recipe != Recipe::plain || !is_bare(product.problem);
      })) {
    refuse("the cuSPARSELt baseline takes no recipe, scales or epilogue; add --impl own");
  }
  if (has_impl(options, SparseImpl::cusparselt)) {
    const auto& [impl, first, cold] = products.front();
    GemmProblem plain = plain_counterpart(first, first.format);
    // It has no way to promote FP8 sums.
    if (is_fp8(plain.format)) plain.accumulation = Accumulation::fast;
    entries.push_back({SparseImpl::cusparselt, {GemmImpl::cublaslt, plain, cold}});
  }
  return entries;
}

}  // namespace

std::vector<SparseContest> sparse_contests(const SparseStudyOptions& options) {
  check_sparse_options(options);
  GemmStudyOptions dense = options.products;
  dense.impls = {GemmImpl::own};
  dense.finished_rows.clear();
  const auto is_finished = [&](const SparseEntry& entry) {
    return record::is_verified(sparse_identity(entry, options.products),
                               options.products.finished_rows);
  };
  std::vector<SparseContest> contests;
  for (const GemmContest& products : gemm_contests(dense)) {
    SparseContest entries = entries_for(products, options);
    if (!std::ranges::all_of(entries, is_finished)) contests.push_back(std::move(entries));
  }
  return contests;
}

Json sparse_identity(const SparseEntry& entry, const GemmStudyOptions& options) {
  Json row = gemm_identity(entry.product, options);
  set(row, {key::sparse(true), key::impl(name(entry.impl))});
  return row;
}

}  // namespace tj::workloads
