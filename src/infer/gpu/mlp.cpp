#include "tensorjoule/infer.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "gemm/gpu/launcher.hpp"
#include "gpu/pointer.hpp"
#include "infer/gpu/forward_pass.hpp"
#include "infer/resident_plan.hpp"

namespace tj {
namespace {

std::unique_ptr<mlp::ForwardPass> choose_pass(const mlp::PassProblem& problem, MlpKernel wanted) {
  if (problem.card.compute_capability < 80) {
    refuse("the network kernels need compute capability 8.0 or later");
  }
  if (wanted == MlpKernel::chained ||
      (wanted == MlpKernel::automatic && mlp::suits_chaining(problem))) {
    if (auto pass = mlp::make_chained_pass(problem)) return pass;
  }
  if (wanted == MlpKernel::chained) {
    refuse(
        "the chained kernel needs an INT8 network with a hidden layer, two SMs of a Hopper card "
        "and at most {} batches; use the automatic or layered kernel",
        mlp::kMostChainedBatches);
  }
  if (wanted != MlpKernel::layered) {
    if (auto pass = mlp::make_persistent_pass(problem)) return pass;
  }
  if (wanted == MlpKernel::persistent) {
    refuse(
        "the persistent kernel needs a batch of at most {} and weights that fit in the shared "
        "memory of {} SMs running at once; use the automatic or layered kernel",
        plan::kMaxResidentBatch, problem.card.sm_count);
  }
  return mlp::make_layered_pass(problem);
}

}  // namespace

struct Mlp::State {
  std::unique_ptr<mlp::ForwardPass> pass;
  std::uintptr_t input_bytes = 0;
  std::uintptr_t output_bytes = 0;
  bool works_in_place = false;  // a row is read before any layer writes over it
  mlp::PassFacts facts = pass->facts();
};

Mlp::Mlp(const Network& network, std::int64_t examples, std::int64_t batch,
         const MlpOptions& options) {
  validate(network);
  if (std::min(examples, batch) < 1 || std::max(examples, batch) > kMaxDimension) {
    refuse("{} examples in batches of {}: each must be from 1 to {}", examples, batch,
           kMaxDimension);
  }
  const plan::Card card = gemm::current_card().limited_to(options.sm_limit);
  const auto bytes = [&](std::int64_t width, Format format) {
    return static_cast<std::uintptr_t>(examples * width * bits(format) / 8);
  };
  const auto in = bytes(network.layers.front().inputs, network.format);
  const auto out = bytes(network.layers.back().outputs, output_format(network));
  state_ = std::make_unique<State>(
      State{choose_pass({network, examples, std::min(batch, examples), card, options.skip_zeros},
                        options.kernel),
            in, out, in == out && network.layers.size() > 1});
}

Mlp::Mlp(Mlp&&) noexcept = default;
Mlp& Mlp::operator=(Mlp&&) noexcept = default;
Mlp::~Mlp() = default;

void Mlp::run(const void* inputs, void* outputs, Stream stream) {
  gpu::require_pointer(inputs, 16, "the network's inputs");
  gpu::require_pointer(outputs, 16, "the network's outputs");
  const auto in = reinterpret_cast<std::uintptr_t>(inputs);
  const auto out = reinterpret_cast<std::uintptr_t>(outputs);
  const bool overlap = in < out + state_->output_bytes && out < in + state_->input_bytes;
  if (overlap && !(in == out && state_->works_in_place)) {
    refuse("the network's outputs overlap its inputs; give them memory of their own");
  }
  state_->pass->enqueue(static_cast<const std::byte*>(inputs), static_cast<std::byte*>(outputs),
                        stream);
}

MlpKernel Mlp::kernel() const { return state_->facts.kernel; }
std::int64_t Mlp::launches() const { return state_->facts.launches; }
std::int64_t Mlp::physical_macs() const { return state_->facts.physical_macs; }
std::size_t Mlp::device_bytes() const { return state_->facts.device_bytes; }
std::string Mlp::description() const { return state_->facts.description; }

}  // namespace tj
