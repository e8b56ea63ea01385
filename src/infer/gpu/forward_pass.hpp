#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "cards/card.hpp"
#include "tensorjoule/infer.hpp"

namespace tj::mlp {

struct PassProblem {
  const Network& network;  ///< validated
  std::int64_t examples;
  std::int64_t batch;  ///< at most `examples`
  cards::Card card;    ///< with only the SMs that may be used
  bool skip_zeros = false;
};

struct PassFacts {
  MlpKernel kernel = MlpKernel::automatic;
  std::int64_t launches = 0;
  std::int64_t physical_macs = 0;
  std::size_t device_bytes = 0;
  std::string description;
};

/// One way of running tj::Mlp.
class ForwardPass {
 public:
  virtual ~ForwardPass() = default;

  virtual void enqueue(const std::byte* inputs, std::byte* outputs, Stream stream) = 0;
  [[nodiscard]] virtual PassFacts facts() const = 0;
};

std::unique_ptr<ForwardPass> make_layered_pass(const PassProblem& problem);

/// Planning visits each.
inline constexpr std::int64_t kMostChainedBatches = 1'000'000;

/// Nothing unless the network is INT8 with a hidden layer, and the card a Hopper with two SMs.
std::unique_ptr<ForwardPass> make_chained_pass(const PassProblem& problem);

/// Whether that would cost less than the layered pass.
bool suits_chaining(const PassProblem& problem);

/// Nothing if the batch is too large, the weights do not fit, or the blocks cannot all run at once.
std::unique_ptr<ForwardPass> make_persistent_pass(const PassProblem& problem);

}  // namespace tj::mlp
