#pragma once

#include <string>
#include <vector>

#include "tensorjoule/render/chart.hpp"

namespace tj::render {

struct Tick {
  double position = 0;
  std::string label;
};

/// Whether `axis` has a place for `value`.
bool can_place(const Axis& axis, double value);

/// Maps an axis's values to the positions from `start` to `end`.
class Scale {
 public:
  /// The scale takes in every one of `values` that the axis can place.
  Scale(const Axis& axis, const std::vector<double>& values, double start, double end);

  /// Values beyond the scale land on its ends.
  [[nodiscard]] double position(double value) const;
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void fit_shares(const std::vector<double>& shares);
  void add_logarithmic_ticks(const std::string& unit);

  bool logarithmic_;
  double low_ = 0;  // an index, a share or a logarithm
  double high_ = 1;
  double start_;
  double end_;
  std::vector<Tick> ticks_;
};

}  // namespace tj::render
