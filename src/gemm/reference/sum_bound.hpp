#pragma once

#include <algorithm>

#include "tensorjoule/gemm/problem.hpp"

namespace tj::formats {

/// How far a correctly computed dot product may lie from the exact one, before the result is
/// rounded. docs/internals/baselines.md derives it. The call operator also runs in kernels.
class SumBound {
 public:
  /// Allows no error.
  SumBound() = default;
  explicit SumBound(const GemmProblem& problem);

  /// `sum` is Σab and `magnitude` is Σ|a||b|.
  constexpr double operator()(double sum, double magnitude) const {
    if (magnitude == 0) return 0;
    const double size = std::max(sum, -sum);
    const double partial_sum = std::min(magnitude, size + wander_ * magnitude);
    const double fp8_partial_sum = fp8_run_share_ * size + fp8_wander_ * magnitude;
    const double fp8_cuts = fp8_unsigned_cuts_ + terms_ * size / magnitude;
    return per_partial_sum_ * partial_sum + per_magnitude_ * magnitude +
           0x1p-13 * fp8_partial_sum * fp8_cuts;
  }

 private:
  double terms_ = 0;
  double wander_ = 0;
  double per_partial_sum_ = 0;
  double per_magnitude_ = 0;
  double fp8_run_share_ = 0;
  double fp8_wander_ = 0;
  double fp8_unsigned_cuts_ = 0;
};

}  // namespace tj::formats
