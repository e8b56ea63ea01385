#include "plan/resident_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/integers.hpp"

namespace tj::plan {
namespace {

struct Residence {
  std::vector<Slice> slices;
  std::int64_t bytes = 0;

  // An SM runs its slices one after another. Those of one layer are wanted at the same moment, and
  // those of neighbouring layers nearly so, as groups of rows follow each other through the network.
  [[nodiscard]] double contention(int layer) const {
    double total = 0;
    for (const Slice& slice : slices) total += std::pow(8.0, -std::abs(slice.layer - layer));
    return total;
  }
};

}  // namespace

std::int64_t slice_weight_bytes(std::int64_t inputs, int element_bytes) {
  return round_up(inputs * element_bytes, kSpanBytes) * kSliceOutputs;
}

std::optional<std::vector<std::vector<Slice>>> place_slices(const ResidentProblem& problem) {
  const std::vector<std::int64_t>& widths = problem.widths;
  std::vector<int> largest_first(widths.size() - 1);
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater{}, [&](int layer) { return widths[layer]; });

  std::vector<Residence> sms(problem.sms);
  for (const int layer : largest_first) {
    const std::int64_t bytes =
        slice_weight_bytes(widths[layer], problem.element_bytes) + problem.slice_overhead_bytes;
    const auto is_full = [&](const Residence& sm) { return sm.bytes + bytes > problem.bytes_per_sm; };
    for (int output = 0; output < widths[layer + 1]; output += kSliceOutputs) {
      const auto best = std::ranges::min_element(sms, {}, [&](const Residence& sm) {
        return std::pair(is_full(sm), sm.contention(layer));
      });
      if (best == sms.end() || is_full(*best)) return std::nullopt;
      best->slices.push_back({layer, output});
      best->bytes += bytes;
    }
  }

  std::vector<std::vector<Slice>> placement;
  for (Residence& sm : sms) {
    std::ranges::stable_sort(sm.slices, {}, &Slice::layer);
    if (!sm.slices.empty()) placement.push_back(std::move(sm.slices));
  }
  return placement;
}

}  // namespace tj::plan
