// What only many bands show: their order, and memory that is used again.

#include <gmock/gmock.h>

#include "infer/gpu/harness.hpp"
#include "network/support.hpp"
#include "support/refuses.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::mlp {
namespace {

constexpr MlpOptions kChained{.kernel = MlpKernel::chained};

Network pruned(Network network) {
  for (Layer& layer : network.layers) {
    prune_on_host({layer.weights.data(), Format::int8, layer.outputs, layer.inputs},
                  layer.weights.data());
  }
  return network;
}

TEST(ChainedKernel, IsExactOnRandomNetworksOverManyBands) {
  TJ_REQUIRE_HOPPER();
  Random random(31);
  for (int i = 0; i < 10; ++i) {
    std::vector<std::int64_t> widths = random_widths(random, i % 3 == 0 ? 60 : 700);
    widths.push_back(random.between(1, 40));
    const Network network = i % 5 == 4 ? study_network(widths, random.next())
                                       : seeded_network(widths, Format::int8, random.next());
    const Problem problem(i % 2 == 0 ? network : pruned(network), random.between(3000, 6000));
    for (const int sm_limit : {2, 7, 0}) {
      expect_correct_pass(problem, problem.examples,
                          {.kernel = MlpKernel::chained, .sm_limit = sm_limit});
    }
    expect_correct_pass(problem, random.between(300, 2000), kChained);
  }
}

TEST(ChainedKernel, SkipsZerosOnlyIfEveryHiddenLayerHasThem) {
  TJ_REQUIRE_HOPPER();
  const Network dense = seeded_network({96, 130, 70, 10}, Format::int8, 32);
  Network partly = pruned(dense);
  partly.layers.front() = dense.layers.front();
  const auto described = [](const Network& network, bool skip_zeros) {
    return Mlp(network, 500, 500, {MlpKernel::chained, 0, skip_zeros}).description();
  };
  EXPECT_THAT(described(pruned(dense), true), testing::StartsWith("sparse"));
  EXPECT_THAT(described(pruned(dense), false), testing::StartsWith("dense"));
  EXPECT_THAT(described(partly, true), testing::StartsWith("dense"));
}

TEST(ChainedKernel, TakesALongBatchInParts) {
  TJ_REQUIRE_HOPPER();
  const std::vector<std::int64_t> deep(700, 2);
  const Problem problem(seeded_network(deep, Format::int8, 34), 20000);
  EXPECT_GT(Mlp(problem.network, 20000, 20000, kChained).launches(),
            Mlp(problem.network, 10000, 10000, kChained).launches());
  expect_correct_pass(problem, 20000, kChained);
}

TEST(ChainedKernel, IsChosenForLargeBatchesOfWideLayers) {
  TJ_REQUIRE_HOPPER();
  const Network wide = seeded_network({100, 1000, 500, 10}, Format::int8, 35);
  const Network narrow = seeded_network({100, 300, 100, 10}, Format::int8, 35);
  EXPECT_EQ(Mlp(wide, 60000, 60000).kernel(), MlpKernel::chained);
  EXPECT_EQ(Mlp(wide, 60000, 30000).kernel(), MlpKernel::layered);  // its rows need padding
  EXPECT_EQ(Mlp(wide, 2000, 2000).kernel(), MlpKernel::layered);
  EXPECT_EQ(Mlp(narrow, 60000, 60000).kernel(), MlpKernel::layered);
}

TEST(ChainedKernel, RefusesFloatsAndALoneSm) {
  TJ_REQUIRE_HOPPER();
  const Network floats = seeded_network({40, 50, 12}, Format::fp16, 33);
  const Network integers = seeded_network({40, 50, 12}, Format::int8, 33);
  EXPECT_TRUE(refuses([&] { return Mlp(floats, 100, 100, kChained); }, {"INT8"}));
  EXPECT_TRUE(refuses(
      [&] {
        return Mlp(integers, 100, 100, {MlpKernel::chained, 1});
      },
      {"two SMs"}));
}

}  // namespace
}  // namespace tj::mlp
