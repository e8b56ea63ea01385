#include "infer/chain_plan.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

#include "core/integers.hpp"

namespace tj::plan {
namespace {

// Time is counted in the blocks of K that one pair multiplies. Longer allowances than these leave
// more of the activations to fall out of L2, and cost more energy than the waits that they spare.
constexpr double kPassingOn = 8;  // from a job's last block until its results can be read
constexpr double kVacating = 3;   // and until what it read can be overwritten

class Timetable {
 public:
  explicit Timetable(const ChainProblem& problem) : problem_(problem) {
    int runs = 0;
    double delay = 0;
    for (const ChainLayer& layer : problem.layers) {
      delays_.push_back(delay);
      delay += layer.blocks + kPassingOn;
      band_time_ += static_cast<double>(layer.runs) * layer.blocks / problem.pairs;
      runs += layer.runs;
    }
    const double mean_runs = static_cast<double>(runs) / static_cast<double>(delays_.size());
    end_bands_ = std::min(static_cast<int>(problem.pairs / mean_runs), (problem.bands - 1) / 2);
  }

  // The first bands move together, and so do the last, or most pairs would idle at both ends.
  [[nodiscard]] double start(int layer, int band) const {
    return std::clamp(band, end_bands_ / 2, problem_.bands - 1 - end_bands_) * band_time_ +
           delays_[layer];
  }

  [[nodiscard]] double end(int layer, int band) const {
    return start(layer, band) + problem_.layers[layer].blocks;
  }

 private:
  const ChainProblem& problem_;
  std::vector<double> delays_;
  double band_time_ = 0;
  int end_bands_ = 0;
};

}  // namespace

ChainOrder order_chain(const ChainProblem& problem) {
  const Timetable times(problem);
  const auto layers = static_cast<int>(problem.layers.size());
  ChainOrder order{.slots = std::vector(layers, 0)};
  for (int layer = 0; layer < layers; ++layer) {
    std::deque<ChainLink> occupants;  // the oldest first
    for (int band = 0; band < problem.bands; ++band) {
      ChainLink& link = order.links.emplace_back(ChainLink{layer, band});
      if (layer + 1 == layers) continue;
      const auto has_left = [&](const ChainLink& old) {
        return times.start(layer + 1, old.band) < times.start(layer, band) &&
               times.end(layer + 1, old.band) + kVacating < times.end(layer, band);
      };
      // The slot that was freed last is the likeliest to be in L2.
      const auto staying = std::ranges::partition_point(occupants, has_left);
      if (staying == occupants.begin()) {
        link.slot = order.slots[layer]++;
      } else {
        link.slot = std::prev(staying)->slot;
        link.evicted_band = std::prev(staying)->band;
        occupants.erase(std::prev(staying));
      }
      occupants.push_back(link);
    }
  }
  std::ranges::sort(order.links, {}, [&](const ChainLink& link) {
    return std::tuple(times.start(link.layer, link.band), link.layer, link.band);
  });
  return order;
}

}  // namespace tj::plan
