#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "page/results.hpp"
#include "tensorjoule/render/document.hpp"
#include "tensorjoule/render/units.hpp"

// What findings are written with.
namespace tj::page {

/// Empty if the record lacks the rows.
using MaybeFinding = std::optional<Finding>;

/// The few with the lowest ranks open the page, and the others stay in their sections. Only a
/// finding that a newcomer can follow gets a rank.
struct RankedFinding {
  MaybeFinding finding;
  std::optional<int> rank;
};

/// One kind of work that our kernels and a vendor's library both do.
struct Rivalry {
  std::string work;     ///< "Convolutions"
  std::string library;  ///< "cuDNN"
  Rows rows;            ///< measured; our sound ones with a `versus` count
  std::string (*name_case)(const Json& row) = nullptr;  ///< "the network at batch 16"
};

inline double time_of(const Json& row) { return value_at(row, key::seconds); }
inline double gross_of(const Json& row) { return value_at(row, key::joules); }
inline double net_of(const Json& row) { return value_at(row, key::net_joules); }
inline std::string in_joules(double value) { return quantity(value, "J"); }

/// " on the H200"; nothing for a row of the lead run, which findings are about.
inline std::string on_other_card(const Json& row, const Results& results) {
  return run_of(row) == results.lead_run ? "" : " on the " + card_of(row, results);
}

/// "the 8192³ product in FP16".
inline std::string product_case(const Json& row) {
  return "the " + product_label(row) + " product in " + text_of(row, added::format_label);
}

/// The row with the least net energy, or null.
inline Json cheapest(const Rows& rows) { return least(rows, key::net_joules); }

inline double geometric_mean(const std::vector<double>& ratios) {
  double sum = 0;
  for (const double ratio : ratios) sum += std::log(ratio);
  return std::exp(sum / static_cast<double>(ratios.size()));
}

}  // namespace tj::page
