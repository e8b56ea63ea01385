#include "meter/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tj::meter {

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

Uncertainty Uncertainty::scaled(double factor) const {
  return {standard_error * std::abs(factor), degrees_of_freedom};
}

double Uncertainty::half_width(double confidence) const {
  namespace policies = boost::math::policies;
  using InDoubles = policies::policy<policies::promote_double<false>>;
  const boost::math::students_t_distribution<double, InDoubles> student(degrees_of_freedom);
  return standard_error * quantile(student, (1 + confidence) / 2);
}

Uncertainty operator+(const Uncertainty& a, const Uncertainty& b) {
  const double total = std::hypot(a.standard_error, b.standard_error);
  if (total == 0) return a;
  const auto weight = [&](const Uncertainty& term) {
    return std::pow(term.standard_error / total, 4) / term.degrees_of_freedom;
  };
  return {total, 1 / (weight(a) + weight(b))};
}

Uncertainty error_of_mean(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  return {standard_deviation(values) / std::sqrt(count), count - 1};
}

}  // namespace tj::meter
