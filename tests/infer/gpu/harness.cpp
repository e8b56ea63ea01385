#include "infer/gpu/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "gpu/check.hpp"
#include "network/support.hpp"
#include "support/require_gpu.hpp"
#include "support/wait_for.hpp"
#include "tensorjoule/core/error.hpp"
#include "tensorjoule/core/shape.hpp"

namespace tj::mlp {
namespace {

constexpr std::size_t kInputOffset = 16;
constexpr std::size_t kGuardBytes = 65536 + 16;
constexpr unsigned char kPoison = 0xFF;  // NaN in every float format

std::string kernel_label(MlpKernel kernel) {
  if (kernel == MlpKernel::automatic) return "automatic";
  if (kernel == MlpKernel::chained) return "chained";
  return kernel == MlpKernel::layered ? "layered" : "persistent";
}

}  // namespace

Problem::Problem(Network of_network, std::int64_t example_count, std::uint64_t seed)
    : network(std::move(of_network)),
      examples(example_count),
      inputs(random_inputs(network, examples, seed)),
      expected(network, inputs) {}

std::int64_t Problem::output_bytes() const {
  return storage_bytes(output_format(network), examples * network.layers.back().outputs);
}

std::string Problem::description() const {
  const Layer& last = network.layers.back();
  return fmt::format("{} {} to {}{}{}{}, {} examples", layers_to_string(layer_widths(network)),
                     name(network.format), name(output_format(network)),
                     last.scales.empty() ? "" : ", scales",
                     last.bias.empty() && last.integer_bias.empty() ? "" : ", bias",
                     network.relu_on_outputs ? ", ReLU on outputs" : "", examples);
}

DeviceInputs::DeviceInputs(const std::vector<std::byte>& inputs)
    : buffer_(kInputOffset + inputs.size()) {
  buffer_.fill(kPoison);
  replace(inputs);
}

void DeviceInputs::replace(const std::vector<std::byte>& inputs) {
  buffer_.upload(inputs.data(), inputs.size(), kInputOffset);
}

const std::byte* DeviceInputs::data() const { return buffer_.data() + kInputOffset; }

GuardedOutputs::GuardedOutputs(std::int64_t bytes) : buffer_(bytes + 2 * kGuardBytes) { poison(); }

void GuardedOutputs::poison() { buffer_.fill(kPoison); }

std::byte* GuardedOutputs::data() const { return buffer_.data() + kGuardBytes; }

std::vector<float> GuardedOutputs::read(const Network& network) const {
  const std::vector<std::byte> host = buffer_.to_host();
  const std::span all(host);
  const auto written = [](std::span<const std::byte> guard) {
    return std::ssize(guard) - std::ranges::count(guard, std::byte{kPoison});
  };
  EXPECT_EQ(written(all.first(kGuardBytes)), 0) << "bytes written before the outputs";
  EXPECT_EQ(written(all.last(kGuardBytes)), 0) << "bytes written after the outputs";
  return decode_all(output_format(network), all.subspan(kGuardBytes, all.size() - 2 * kGuardBytes));
}

void GuardedOutputs::expect_solves(const Problem& problem) const {
  if (const auto mismatch = problem.expected.mismatch(read(problem.network))) {
    ADD_FAILURE() << *mismatch << " (an output never written reads as -1 or NaN)";
  }
}

void wait_for(const gpu::OwnedStream& stream, std::chrono::seconds patience) {
  test::wait_for(stream.get(), "a pass", patience);
}

std::string plan_description(const Mlp& plan, std::int64_t batch, const MlpOptions& options) {
  return fmt::format("batch {}, sm_limit {}, {}: {}", batch, options.sm_limit,
                     kernel_label(plan.kernel()), plan.description());
}

void expect_correct_pass(const Problem& problem, std::int64_t batch, const MlpOptions& options,
                         std::chrono::seconds patience) {
  SCOPED_TRACE(problem.description());
  std::string stage = fmt::format("planning batch {}, sm_limit {}", batch, options.sm_limit);
  try {
    Mlp plan(problem.network, problem.examples, batch, options);
    stage = plan_description(plan, batch, options);
    SCOPED_TRACE(stage);
    EXPECT_NE(plan.kernel(), MlpKernel::automatic);
    EXPECT_TRUE(options.kernel == MlpKernel::automatic || plan.kernel() == options.kernel);
    const int share = plan.description().find("sparse") == std::string::npos ? 1 : 2;
    EXPECT_GE(plan.physical_macs(), logical_macs(problem.network, problem.examples) / share);

    const DeviceInputs inputs(problem.inputs);
    const GuardedOutputs outputs(problem.output_bytes());
    const gpu::OwnedStream stream;
    plan.run(inputs.data(), outputs.data(), stream.get());
    wait_for(stream, patience);
    outputs.expect_solves(problem);
  } catch (const Error& error) {
    ADD_FAILURE() << stage << ": " << error.what();
    // A fault poisons the context: every later case would fail only because of this one.
    gpu::check(cudaDeviceSynchronize(), "recovering from the failure above");
  }
}

bool can_hold_ciresan() {
  const gpu::DeviceInfo& device = gpu::current_device();
  return device.sm_count * device.shared_bytes_per_block >= 16'000'000;
}

void EachKernel::SetUp() {
  TJ_REQUIRE_GPU();
  if (GetParam() == MlpKernel::chained) {
    TJ_REQUIRE_HOPPER();
  }
  if (GetParam() == MlpKernel::persistent && !can_hold_ciresan()) {
    GTEST_SKIP() << "needs a GPU with more shared memory";
  }
}

void EachKernel::expect_correct(const Problem& problem, const std::vector<std::int64_t>& batches,
                                std::chrono::seconds patience) {
  for (const std::int64_t batch : batches) {
    if (GetParam() == MlpKernel::persistent && batch > kLargestPersistentBatch) continue;
    expect_correct_pass(problem, batch, options(problem.network), patience);
  }
}

INSTANTIATE_TEST_SUITE_P(Mlp, EachKernel,
                         testing::Values(MlpKernel::layered, MlpKernel::persistent,
                                         MlpKernel::chained, MlpKernel::automatic),
                         [](const auto& tested) { return kernel_label(tested.param); });

}  // namespace tj::mlp
