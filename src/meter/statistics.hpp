#pragma once

#include <span>
#include <vector>

namespace tj::meter {

double mean(std::span<const double> values);

/// The upper of the middle two, if their number is even.
double median(std::vector<double> values);

/// The sample SD of two or more values.
double standard_deviation(std::span<const double> values);

struct Uncertainty {
  double standard_error = 0;
  double degrees_of_freedom = 1;

  [[nodiscard]] Uncertainty scaled(double factor) const;

  /// Half the width of Student's two-sided interval.
  [[nodiscard]] double half_width(double confidence = 0.95) const;
};

/// The uncertainty of a sum of independent terms, after Welch and Satterthwaite.
Uncertainty operator+(const Uncertainty& a, const Uncertainty& b);

Uncertainty error_of_mean(std::span<const double> values);

}  // namespace tj::meter
