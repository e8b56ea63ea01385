#pragma once

#include "meter/statistics.hpp"
#include "tensorjoule/measurement.hpp"

namespace tj::meter {

/// A ratio with its interval and verdict, given the uncertainty of its logarithm.
Ratio judge_ratio(double value, const Uncertainty& of_logarithm, double margin);

}  // namespace tj::meter
