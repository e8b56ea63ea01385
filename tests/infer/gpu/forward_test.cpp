#include <algorithm>
#include <map>

#include "infer/gpu/harness.hpp"
#include "network/support.hpp"
#include "support/refuses.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/core/shape.hpp"

namespace tj::mlp {
namespace {

using Widths = std::vector<std::int64_t>;
constexpr auto kNetworkFormats = {Format::int8, Format::fp16, Format::bf16};

/// With mid-range activations, and made once: 12 million weights take a while.
const Problem& ciresan_problem(Format format) {
  static std::map<Format, Problem> made;
  if (!made.contains(format)) {
    made.emplace(format, Problem(seeded_network(ciresan_layers(), format, 1), 150));
  }
  return made.at(format);
}

TEST_P(EachKernel, OneLayer) {
  for (const Widths& widths :
       {Widths{128, 64}, Widths{1, 1}, Widths{784, 10}, Widths{33, 1}, Widths{3, 517}}) {
    for (const Format format : kNetworkFormats) {
      expect_correct(Problem(seeded_network(widths, format, 2), 70), {1, 16, 70});
    }
  }
}

TEST_P(EachKernel, Int8IsExactAtEveryBatchSize) {
  const Problem problem(seeded_network({200, 333, 130, 77, 10}, Format::int8, 3), 301);
  expect_correct(problem, {1, 4, 7, 8, 9, 16, 17, 32, 33, 63, 64, 65, 100, 128, 129, 300, 301});
}

TEST_P(EachKernel, FloatsAreWithinTheirBoundAtEveryBatchSize) {
  for (const Format format : {Format::fp16, Format::bf16}) {
    const Problem problem(seeded_network({200, 333, 130, 77, 10}, format, 4), 150);
    expect_correct(problem, {1, 4, 7, 16, 33, 64, 100, 150});
  }
}

TEST_P(EachKernel, FewerExamplesThanABatch) {
  const Network network = seeded_network({40, 50, 12}, Format::int8, 5);
  expect_correct(Problem(network, 1), {1, 16, 1000});
  expect_correct(Problem(network, 5), {5, 64});
}

TEST_P(EachKernel, RandomWidths) {
  Random random(6);
  for (int i = 0; i < 24; ++i) {
    const Format format = i % 2 == 0 ? Format::int8 : i % 4 == 1 ? Format::fp16 : Format::bf16;
    const Widths widths = random_widths(random, i % 3 == 0 ? 40 : 900);
    const Problem problem(seeded_network(widths, format, random.next()), random.between(65, 200));
    expect_correct(problem, {random.between(1, 64), random.between(65, 200)});
  }
}

TEST_P(EachKernel, UnusualShapes) {
  const Widths deep(14, 48);
  for (const Widths& widths : {Widths{4500, 24, 5}, Widths{5, 4100, 24}, Widths{90, 1, 90}, deep}) {
    expect_correct(Problem(seeded_network(widths, Format::int8, 7), 70), {6, 70});
  }
}

TEST_P(EachKernel, EveryKindOfOutput) {
  for (const Format format : kNetworkFormats) {
    for (const bool fp32_outputs : {false, true}) {
      for (const bool relu : {false, true}) {
        Network network = seeded_network({72, 150, relu ? 10 : 67}, format, 8);
        network.fp32_outputs = fp32_outputs;
        network.relu_on_outputs = relu;
        expect_correct(Problem(network, 90), {7, 90});
      }
    }
  }
}

TEST_P(EachKernel, LayersWithoutBias) {
  for (const Format format : kNetworkFormats) {
    Network network = seeded_network({72, 150, 40, 10}, format, 9);
    for (const int layer : {0, 2}) {
      network.layers[layer].bias.clear();
      network.layers[layer].integer_bias.clear();
    }
    expect_correct(Problem(network, 90), {16, 90});
  }
}

TEST_P(EachKernel, Int8WithoutScalesSaturates) {
  Network network = study_network({100, 200, 64, 30}, 10);
  expect_correct(Problem(network, 90), {1, 16, 90});
  network.relu_on_outputs = false;
  expect_correct(Problem(network, 90), {16, 90});
  network.fp32_outputs = true;  // the sums themselves, which hide nothing
  expect_correct(Problem(network, 90), {16, 90});
}

TEST_P(EachKernel, Int8RoundsTiesToEven) {
  Network network = seeded_network({2, 96}, Format::int8, 11);
  Layer& layer = network.layers.front();
  std::ranges::fill(layer.weights, std::byte{1});
  for (int j = 0; j < layer.outputs; ++j) {
    layer.integer_bias[j] = j - 48;
    layer.scales[j] = j % 3 == 0 ? -0.5F : 0.5F;
  }
  expect_correct(Problem(network, 70), {16, 70});
}

TEST_P(EachKernel, Int8SumsBeyondTheIntegersOfFp32) {
  Network network = seeded_network({300, 40}, Format::int8, 12);
  network.fp32_outputs = true;
  for (std::int32_t& bias : network.layers.front().integer_bias) bias += 1 << 28;
  expect_correct(Problem(network, 70), {16, 70});
}

TEST_P(EachKernel, AnExampleOfNaNsSpoilsNoOther) {
  constexpr std::int64_t kInputs = 77;
  constexpr std::int64_t kOutputs = 9;
  constexpr std::int64_t kSpoilt = 3;
  const Problem problem(seeded_network({kInputs, 101, kOutputs}, Format::fp16, 13), 40);
  std::vector<std::byte> spoilt = problem.inputs;
  std::fill_n(&spoilt[kSpoilt * kInputs * 2], kInputs * 2, std::byte{0xFF});

  Mlp plan(problem.network, problem.examples, 7, options(problem.network));
  const DeviceInputs inputs(spoilt);
  const GuardedOutputs outputs(problem.output_bytes());
  const gpu::OwnedStream stream;
  plan.run(inputs.data(), outputs.data(), stream.get());
  wait_for(stream);

  std::vector<float> results = outputs.read(problem.network);
  const std::vector<float> clean = reference_forward(problem.network, problem.inputs);
  std::copy_n(&clean[kSpoilt * kOutputs], kOutputs, &results[kSpoilt * kOutputs]);
  EXPECT_EQ(problem.expected.mismatch(results).value_or(""), "");
}

TEST_P(EachKernel, CiresanInInt8) {
  expect_correct(ciresan_problem(Format::int8), {1, 4, 7, 16, 33, 64, 100, 150});
  static const Problem study(study_network(ciresan_layers(), 1), 150);
  expect_correct(study, {16, 150});
}

TEST_P(EachKernel, SanitizeSmallNetworks) {
  constexpr std::chrono::seconds kUnderSanitizer{120};
  expect_correct(Problem(seeded_network({50, 150, 10}, Format::int8, 14), 19), {8, 19},
                 kUnderSanitizer);
  expect_correct(Problem(seeded_network({33, 70, 9}, Format::fp16, 15), 7), {3}, kUnderSanitizer);
}

TEST(MlpCiresan, RunsInFp16AndBf16) {
  TJ_REQUIRE_GPU();
  for (const Format format : {Format::fp16, Format::bf16}) {
    for (const std::int64_t batch : {1, 16, 64, 150}) {
      expect_correct_pass(ciresan_problem(format), batch, {});
    }
  }
}

TEST(MlpCiresan, SmallBatchesTakeOneLaunch) {
  TJ_REQUIRE_GPU();
  if (!can_hold_ciresan()) GTEST_SKIP() << "needs a GPU with more shared memory";
  for (const std::int64_t batch : {1, 4, 16}) {
    const Mlp plan(ciresan_problem(Format::int8).network, 60000, batch);
    EXPECT_EQ(plan.kernel(), MlpKernel::persistent) << plan_description(plan, batch);
    EXPECT_EQ(plan.launches(), 1) << plan_description(plan, batch);
  }
}

TEST(MlpCiresan, FallsBackWhenItsWeightsDoNotFitTheSms) {
  TJ_REQUIRE_GPU();
  const Problem& problem = ciresan_problem(Format::int8);
  for (const int sm_limit : {1, 8, 50, 64, 100, 114}) {
    expect_correct_pass(problem, 16, {.sm_limit = sm_limit});
  }
  EXPECT_EQ(Mlp(problem.network, 150, 16, {.sm_limit = 8}).kernel(), MlpKernel::layered);
  const MlpOptions forced{.kernel = MlpKernel::persistent, .sm_limit = 8};
  EXPECT_TRUE(
      refuses([&] { return Mlp(problem.network, 150, 16, forced); }, {"persistent kernel"}));
}

/// 60,000 examples that repeat 150, a period that shares only a factor of two with any tile.
TEST(MlpCiresan, WholePassesAreExactInUnderHalfAGigabyte) {
  TJ_REQUIRE_GPU();
  constexpr std::int64_t kExamples = 60000;
  const Problem& problem = ciresan_problem(Format::int8);
  const std::int64_t repeats = kExamples / problem.examples;
  std::vector<std::byte> repeated;
  for (std::int64_t i = 0; i < repeats; ++i) {
    repeated.insert(repeated.end(), problem.inputs.begin(), problem.inputs.end());
  }
  const DeviceInputs inputs(repeated);
  const gpu::OwnedStream stream;

  for (const std::int64_t batch : {60000, 7001, 64, 16, 4, 1}) {
    if (batch < 16 && !can_hold_ciresan()) continue;
    Mlp plan(problem.network, kExamples, batch);
    SCOPED_TRACE(plan_description(plan, batch));
    EXPECT_LT(plan.device_bytes() + repeated.size() + repeats * problem.output_bytes(),
              500'000'000);

    const GuardedOutputs outputs(repeats * problem.output_bytes());
    plan.run(inputs.data(), outputs.data(), stream.get());
    wait_for(stream);
    const std::vector<float> results = outputs.read(problem.network);
    const std::int64_t period = std::ssize(results) / repeats;
    std::int64_t wrong_repeats = 0;
    for (std::int64_t i = 0; i < repeats; ++i) {
      const auto mismatch =
          problem.expected.mismatch(std::span(results).subspan(i * period, period));
      if (mismatch && ++wrong_repeats <= 3) {
        ADD_FAILURE() << "counting from example " << i * problem.examples << ", " << *mismatch;
      }
    }
    EXPECT_EQ(wrong_repeats, 0) << "of " << repeats;
  }
}

TEST(MlpPlan, RefusesWhatItCannotRun) {
  TJ_REQUIRE_GPU();
  const Network network = seeded_network({40, 50, 12}, Format::int8, 16);
  Network broken = network;
  broken.layers.back().weights.pop_back();
  const MlpOptions persistent{.kernel = MlpKernel::persistent};
  EXPECT_TRUE(refuses([&] { return Mlp(network, 100, 65, persistent); }, {"persistent kernel"}));
  EXPECT_TRUE(refuses([&] { return Mlp(network, 100, 0); }, {"batches of 0"}));
  EXPECT_TRUE(refuses([&] { return Mlp(network, -1, 16); }, {"-1 examples"}));
  EXPECT_TRUE(refuses([&] { return Mlp(broken, 100, 16); }, {"bytes of weights"}));
  EXPECT_TRUE(refuses([&] { return Mlp(Network{}, 100, 16); }, {"at least one layer"}));
}

}  // namespace
}  // namespace tj::mlp
