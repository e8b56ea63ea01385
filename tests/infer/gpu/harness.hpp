#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gpu/buffer.hpp"
#include "gpu/stream.hpp"
#include "network/expected.hpp"
#include "tensorjoule/infer.hpp"

namespace tj::mlp {

/// A network, random inputs and the outputs that they must give.
struct Problem {
  Problem(Network of_network, std::int64_t example_count, std::uint64_t seed = 1);

  [[nodiscard]] std::int64_t output_bytes() const;
  [[nodiscard]] std::string description() const;

  Network network;
  std::int64_t examples;
  std::vector<std::byte> inputs;
  ExpectedOutputs expected;
};

/// Inputs aligned to only the 16 bytes promised, which end where their allocation does.
class DeviceInputs {
 public:
  explicit DeviceInputs(const std::vector<std::byte>& inputs);

  void replace(const std::vector<std::byte>& inputs);
  [[nodiscard]] const std::byte* data() const;

 private:
  gpu::Buffer buffer_;
};

/// Poisoned outputs, aligned to only 16 bytes, between guard bands.
class GuardedOutputs {
 public:
  explicit GuardedOutputs(std::int64_t bytes);

  void poison();
  [[nodiscard]] std::byte* data() const;
  /// The outputs. A guard band that was written to fails the test.
  [[nodiscard]] std::vector<float> read(const Network& network) const;
  /// Fails the test, but returns, unless they are right.
  void expect_solves(const Problem& problem) const;

 private:
  gpu::Buffer buffer_;
};

inline constexpr std::chrono::seconds kPatience{10};

/// Waits for `stream`. Nothing can follow a kernel that hangs, so that ends the program.
void wait_for(const gpu::OwnedStream& stream, std::chrono::seconds patience = kPatience);

/// Such as "batch 16, sm_limit 0, persistent, …".
std::string plan_description(const Mlp& plan, std::int64_t batch, const MlpOptions& options = {});

/// Plans and runs one pass and checks it. A failure or an error names its case, and returns.
void expect_correct_pass(const Problem& problem, std::int64_t batch, const MlpOptions& options,
                         std::chrono::seconds patience = kPatience);

inline constexpr std::int64_t kLargestPersistentBatch = 64;

/// Whether the SMs' shared memory has room for the 12 MB of INT8 weights, as the A100's has.
bool can_hold_ciresan();

/// A test that runs with each MlpKernel that the GPU has.
class EachKernel : public testing::TestWithParam<MlpKernel> {
 protected:
  void SetUp() override;

  static MlpOptions options() { return {.kernel = GetParam()}; }

  /// The chained kernel leaves floats and lone layers to the planner's choice.
  static MlpOptions options(const Network& network) {
    const bool refused = GetParam() == MlpKernel::chained &&
                         (network.format != Format::int8 || network.layers.size() == 1);
    return refused ? MlpOptions{} : options();
  }

  /// expect_correct_pass at each of `batches` that the kernel takes.
  static void expect_correct(const Problem& problem, const std::vector<std::int64_t>& batches,
                             std::chrono::seconds patience = kPatience);
};

}  // namespace tj::mlp
