#pragma once

#include <span>

#include "tensorjoule/measurement.hpp"

namespace tj::meter {

void validate_margin(double margin);

/// Whether `protocol` asks for verdicts against the first contender that these results lack.
bool needs_more_trials(std::span<const Measurement> results, const Protocol& protocol);

}  // namespace tj::meter
