#include <fmt/core.h>

#include "infer/gpu/harness.hpp"
#include "infer/gpu/library_graph.hpp"
#include "infer/gpu/library_mlp.hpp"
#include "network/support.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/core/shape.hpp"

namespace tj::mlp {
namespace {

void expect_correct_baseline(const Problem& problem, std::int64_t batch, double effort = 0) {
  SCOPED_TRACE(fmt::format("{}, batch {}", problem.description(), batch));
  try {
    const gpu::Buffer inputs = library_inputs(problem.network, problem.inputs);
    const LibraryMlp network(problem.network, inputs, batch, effort);
    const gpu::OwnedStream stream;
    GuardedOutputs outputs(problem.output_bytes());
    network.run(inputs.data(), outputs.data(), problem.examples, stream.get());
    outputs.expect_solves(problem);

    SCOPED_TRACE("in a graph");
    const LibraryGraph graph(network, inputs.data(), outputs.data());
    outputs.poison();
    graph.run(stream.get());
    outputs.expect_solves(problem);
  } catch (const Error& error) {
    ADD_FAILURE() << error.what();
  }
}

TEST(MlpBaseline, IsCorrectInEveryFormatAndBatchSize) {
  TJ_REQUIRE_GPU();
  for (const Format format : {Format::int8, Format::fp16, Format::bf16}) {
    Network network = seeded_network({50, 333, 130, 10}, format, 31);
    for (const std::int64_t batch : {1, 16, 70}) expect_correct_baseline({network, 70}, batch);

    network = seeded_network({64, 32}, format, 32);
    network.fp32_outputs = true;
    network.relu_on_outputs = true;
    expect_correct_baseline({network, 70}, 33);
  }
}

TEST(MlpBaseline, IsCorrectAfterItsSearch) {
  TJ_REQUIRE_GPU();
  expect_correct_baseline({study_network({784, 500, 10}, 33), 40}, 16, 0.2);
}

TEST(MlpBaseline, IsCorrectOnLargeBatches) {
  TJ_REQUIRE_GPU();
  expect_correct_baseline({seeded_network({48, 1000, 403}, Format::int8, 34), 3001}, 3001);
}

TEST(MlpBaseline, ReplaysGiveEachBatchItsOwnInputsAndOutputs) {
  TJ_REQUIRE_GPU();
  constexpr std::int64_t kBatches = LibraryGraph::kBatchesPerGraph;
  const Network network = seeded_network({20, 30, 7}, Format::int8, 35);
  expect_correct_baseline({network, 2 * kBatches}, 1);
  expect_correct_baseline({network, 3 * (3 * kBatches + 5) + 2}, 3);
}

TEST(MlpBaseline, CountsWhatTheStudyCounts) {
  TJ_REQUIRE_GPU();
  const gpu::Buffer inputs(std::size_t{60000} * 784);
  const LibraryMlp network(study_network(ciresan_layers(), 1), inputs, 16, 0);
  EXPECT_EQ(network.launches(), 22500 + 22500);
  EXPECT_EQ(network.physical_macs(), 722'503'680'000);
}

}  // namespace
}  // namespace tj::mlp
