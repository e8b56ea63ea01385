#pragma once

#include <array>
#include <vector>

#include "tensorjoule/render/document.hpp"
#include "workloads/chapter.hpp"

// Where the model says that a matrix product's joules go.
namespace tj::workloads::chapters {

struct EnergyPart {
  NumberKey key;
  const char* heading;
  const char* phrase;
  const char* colour;
};

inline constexpr std::array<EnergyPart, 5> kEnergyParts = {
    {{key::joules_split / key::arithmetic, "Arithmetic", "arithmetic", "#4fc9a2"},
     {key::joules_split / key::shared, "Shared", "shared memory", "#c3e88d"},
     {key::joules_split / key::l2, "L2", "L2", "#c9a7f0"},
     {key::joules_split / key::hbm, "HBM", "HBM", "#f5c26b"},
     {key::joules_split / key::idle, "Idle", "idle power", "#b4bac6"}}};

/// The share of each of kEnergyParts in a prediction; empty unless it has them all.
std::vector<double> energy_shares(const Json& prediction);

/// Whether the measured row is of the kernel that the predictor describes. One that leaves FP8 sums
/// in the tensor core has other tiles.
bool is_predictable(const Json& row);

/// The predictions for `product`. Each gains that kernel's sound row from its run as `measured`.
Rows with_measurements(const Subject& product);

/// The shares for the first card that has predictions.
Bars split_bars(const Subject& product);

void add_prediction_table(Section& section, const Subject& product);

}  // namespace tj::workloads::chapters
