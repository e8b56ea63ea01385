#include "infer/chain_plan.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "core/random.hpp"

namespace tj::plan {
namespace {

TEST(ChainOrder, PutsEveryLinkAfterWhatItWaitsFor) {
  Random random(41);
  for (int trial = 0; trial < 200; ++trial) {
    ChainProblem problem{.bands = static_cast<int>(random.between(1, 90)),
                         .pairs = static_cast<int>(random.between(1, 66))};
    for (auto left = random.between(1, 7); left > 0; --left) {
      problem.layers.push_back(
          {static_cast<int>(random.between(1, 12)), static_cast<int>(random.between(1, 40))});
    }
    const ChainOrder order = order_chain(problem);
    std::set<std::pair<int, int>> done;           // by layer and band
    std::map<std::pair<int, int>, int> occupant;  // of a layer's slot
    for (const auto& [layer, band, slot, evicted_band] : order.links) {
      ASSERT_TRUE(layer == 0 || done.contains({layer - 1, band}));
      ASSERT_TRUE(done.insert({layer, band}).second);
      if (layer + 1 == std::ssize(problem.layers)) continue;
      ASSERT_LT(slot, order.slots[layer]);
      int& held = occupant.try_emplace({layer, slot}, -1).first->second;
      ASSERT_EQ(evicted_band, held);
      ASSERT_TRUE(held < 0 || done.contains({layer + 1, held}));
      held = band;
    }
    ASSERT_EQ(done.size(), problem.layers.size() * problem.bands);
  }
}

TEST(ChainOrder, NeedsNoMoreMemoryForALongerBatch) {
  const std::vector<ChainLayer> ciresan{{10, 7}, {8, 20}, {6, 16}, {4, 12}, {2, 8}, {1, 4}};
  const std::vector<int> slots = order_chain({ciresan, 235, 66}).slots;
  EXPECT_EQ(order_chain({ciresan, 2000, 66}).slots, slots);
  for (const int count : slots) EXPECT_LE(count, 24);
}

}  // namespace
}  // namespace tj::plan
