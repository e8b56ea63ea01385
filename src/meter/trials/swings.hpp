#pragma once

#include <span>
#include <vector>

#include "meter/board/sampler.hpp"
#include "meter/statistics.hpp"
#include "meter/trials/load.hpp"

// At the power cap, the controller swings the clock to and fro. That is no noise: it repeats, and
// so cancels over whole swings, and what does not repeat from one swing to the next is the error.
namespace tj::meter {

inline constexpr double kSwingSeconds = 1;
/// The controller first lets a new load run over the cap, and that is not to be measured.
inline constexpr double kSwingLeadSeconds = 0.35;

/// Whether the controller has been holding back the load that began at `since`.
bool is_swinging(const Sampler& sampler, const Board& board, double since);

/// Cuts each of two trials into as many equal slices.
std::vector<Trial> slices_of(std::span<const Trial> swings, std::span<const Tick> ticks,
                             const Progress& progress, double period);

/// The uncertainty of `quantity`'s mean, from the differences between like slices of two swings.
Uncertainty swing_uncertainty(std::span<const Trial> slices, double (Trial::*quantity)() const);

}  // namespace tj::meter
