#include "grid/optimize/allocation.hpp"

#include <algorithm>
#include <utility>

#include "grid/optimize/interval_flow.hpp"

namespace tj::grid {
namespace {

// A flow cannot be interrupted, and one of this size takes up to about a second.
constexpr std::size_t kMaxFlowValues = 30000;

/// Which of equally cheap answers a flow gives. Long lifetimes in the nearer ring pack it tightly;
/// the others keep a search moving.
enum class TieBreak : std::uint8_t { longer_near, shorter_near, any };

class Allocation {
 public:
  explicit Allocation(const Dataflow& flow)
      : lifetimes_(lifetimes_of(flow)), rings_(outermost_ring(flow) + 1) {
    for (ValueId id = 0; id < flow.values.size(); ++id) rings_[flow.values[id].ring].push_back(id);
  }

  [[nodiscard]] std::uint32_t last_ring() const { return rings_.size() - 1; }

  void store(Dataflow& flow) const {
    for (std::uint32_t ring = 1; ring <= last_ring(); ++ring) {
      for (const ValueId id : rings_[ring]) flow.values[id].ring = ring;
    }
  }

  /// Gathers the outermost values in one ring, as many as a flow can take.
  void pool() {
    while (last_ring() > 1 && tractable(last_ring() - 1, last_ring())) {
      const std::vector<ValueId> outer = std::move(rings_.back());
      rings_.pop_back();
      rings_.back().insert(rings_.back().end(), outer.begin(), outer.end());
    }
  }

  /// Keeps the best of the last ring's values there, and opens a ring for the rest.
  bool spill(Random& random) {
    rings_.emplace_back();
    share(last_ring() - 1, last_ring(), INT32_MAX, TieBreak::longer_near, random);
    return !rings_.back().empty();
  }

  void share(std::uint32_t near, std::uint32_t far, std::int32_t far_cells, TieBreak tie,
             Random& random) {
    if (!tractable(near, far)) return;
    std::vector<ValueId> both = std::exchange(rings_[near], {});
    both.insert(both.end(), rings_[far].begin(), rings_[far].end());
    rings_[far].clear();

    std::vector<Claim> claims;
    claims.reserve(both.size());
    for (const ValueId id : both) {
      const auto [begin, end, reads] = lifetimes_[id];
      const auto length =
          static_cast<std::int64_t>(8 * (end - begin) + random.below(end - begin + 1));
      const std::int64_t preference = tie == TieBreak::longer_near ? length
                                      : tie == TieBreak::shorter_near
                                          ? -length
                                          : std::int64_t(random.below(1024)) - 512;
      claims.push_back({begin, end, (std::int64_t{reads} << 36) + preference});
    }
    const std::vector<bool> chosen = choose_near(claims, ring_cells(near), far_cells);
    for (std::size_t i = 0; i < both.size(); ++i) rings_[chosen[i] ? near : far].push_back(both[i]);
  }

  void evict_excess(std::uint32_t ring) {
    std::vector<ValueId> values = std::exchange(rings_[ring], {});
    std::sort(values.begin(), values.end());  // by when they begin
    std::vector<ValueId> live;
    for (const ValueId id : values) {
      if (std::ssize(live) == ring_cells(ring)) {
        std::erase_if(live, [&](ValueId other) {
          const bool over = lifetimes_[other].end <= lifetimes_[id].begin;
          if (over) rings_[ring].push_back(other);
          return over;
        });
      }
      live.push_back(id);
      if (std::ssize(live) <= ring_cells(ring)) continue;
      const auto victim = std::ranges::min_element(live, {}, [&](ValueId other) {
        return std::pair(lifetimes_[other].reads, ~lifetimes_[other].end);
      });
      if (ring == last_ring()) rings_.emplace_back();
      rings_[ring + 1].push_back(*victim);
      live.erase(victim);
    }
    rings_[ring].insert(rings_[ring].end(), live.begin(), live.end());
  }

 private:
  [[nodiscard]] bool tractable(std::uint32_t near, std::uint32_t far) const {
    return rings_[near].size() + rings_[far].size() <= kMaxFlowValues;
  }

  std::vector<Lifetime> lifetimes_;
  std::vector<std::vector<ValueId>> rings_;  // from index 1
};

}  // namespace

void make_fit(Dataflow& flow) {
  Allocation allocation(flow);
  for (std::uint32_t ring = 1; ring <= allocation.last_ring(); ++ring)
    allocation.evict_excess(ring);
  allocation.store(flow);
}

void refill_rings(Dataflow& flow, Random& random, const Deadline& deadline) {
  Allocation allocation(flow);
  allocation.pool();
  while (!deadline.passed() && allocation.spill(random)) {
  }
  allocation.store(flow);
  make_fit(flow);  // whatever there was no time for
}

void trade_rings(Dataflow& flow, Random& random, const Deadline& deadline) {
  Allocation allocation(flow);
  for (std::uint32_t near = 1; near < allocation.last_ring() && !deadline.passed(); ++near) {
    for (const std::size_t far : {std::size_t{near + 1}, near + 2 + random.below(3)}) {
      if (far > allocation.last_ring()) continue;
      allocation.share(near, far, ring_cells(far), static_cast<TieBreak>(random.below(3)), random);
    }
  }
  allocation.store(flow);
}

}  // namespace tj::grid
