// A plan run again and again, and in company: races, stale results and deadlocks.

#include <fmt/core.h>

#include "gpu/device.hpp"
#include "infer/gpu/harness.hpp"
#include "infer/gpu/occupy.hpp"
#include "support/require_gpu.hpp"
#include "tensorjoule/core/shape.hpp"

namespace tj::mlp {
namespace {

using namespace std::chrono_literals;

/// Three sets of inputs for one network, so that no pass has the inputs of the two before it.
std::vector<Problem> input_variants(const Network& network, std::int64_t examples) {
  return {{network, examples, 1}, {network, examples, 2}, {network, examples, 3}};
}

const std::vector<Problem>& medium_variants() {
  static const std::vector<Problem> variants =
      input_variants(seeded_network({300, 700, 450, 130, 10}, Format::int8, 21), 77);
  return variants;
}

/// Large enough that a persistent kernel needs most of the SMs.
const std::vector<Problem>& ciresan_variants() {
  static const std::vector<Problem> variants =
      input_variants(seeded_network(ciresan_layers(), Format::int8, 22), 77);
  return variants;
}

/// Passes queued on one stream with no wait between them, each into outputs of its own.
class QueuedPasses {
 public:
  QueuedPasses(const std::vector<Problem>& variants, std::int64_t batch, const MlpOptions& options,
               int passes)
      : variants_(&variants),
        plan_(variants.front().network, variants.front().examples, batch, options),
        description_(variants.front().description() + ", " + plan_description(plan_, batch)) {
    for (const Problem& variant : variants) inputs_.emplace_back(variant.inputs);
    for (int i = 0; i < passes; ++i) outputs_.emplace_back(variants.front().output_bytes());
  }

  void enqueue(std::size_t pass) {
    plan_.run(inputs_[pass % inputs_.size()].data(), outputs_[pass].data(), stream_.get());
  }

  void enqueue_all() {
    for (std::size_t pass = 0; pass < outputs_.size(); ++pass) enqueue(pass);
  }

  void wait() const {
    SCOPED_TRACE(description_);
    wait_for(stream_);
  }

  void expect_all_correct() const {
    wait();
    for (std::size_t pass = 0; pass < outputs_.size(); ++pass) {
      SCOPED_TRACE(fmt::format("{}, pass {}", description_, pass));
      outputs_[pass].expect_solves((*variants_)[pass % variants_->size()]);
    }
  }

 private:
  const std::vector<Problem>* variants_;
  Mlp plan_;
  std::string description_;
  std::vector<DeviceInputs> inputs_;
  std::vector<GuardedOutputs> outputs_;
  gpu::OwnedStream stream_;
};

TEST_P(EachKernel, PassesBackToBack) {
  const std::vector<Problem> floats =
      input_variants(seeded_network({300, 700, 130, 10}, Format::bf16, 23), 77);
  for (const auto* variants : {&medium_variants(), &ciresan_variants(), &floats}) {
    for (const std::int64_t batch : {3, 16, 64}) {
      QueuedPasses passes(*variants, batch, options(variants->front().network),
                          GetParam() == MlpKernel::persistent ? 24 : 4);
      passes.enqueue_all();
      passes.expect_all_correct();
    }
  }
}

TEST_P(EachKernel, NewInputsAtTheSameAddressGiveNewOutputs) {
  const std::vector<Problem>& variants = medium_variants();
  Mlp planned(variants[0].network, variants[0].examples, 16, options());
  Mlp plan = std::move(planned);
  DeviceInputs inputs(variants[0].inputs);
  GuardedOutputs outputs(variants[0].output_bytes());
  const gpu::OwnedStream stream;
  for (std::size_t pass = 0; pass < 9; ++pass) {
    SCOPED_TRACE(fmt::format("{}, pass {}", plan_description(plan, 16), pass));
    const Problem& problem = variants[pass % variants.size()];
    inputs.replace(problem.inputs);
    outputs.poison();
    plan.run(inputs.data(), outputs.data(), stream.get());
    wait_for(stream);
    outputs.expect_solves(problem);
  }
}

TEST_P(EachKernel, CapturedInTheCallersGraph) {
  const std::vector<Problem>& variants = medium_variants();
  for (const std::int64_t batch : {1, 16, 64}) {
    Mlp plan(variants[0].network, variants[0].examples, batch, options());
    DeviceInputs inputs(variants[0].inputs);
    GuardedOutputs outputs(variants[0].output_bytes());
    const auto run = [&](Stream stream) { plan.run(inputs.data(), outputs.data(), stream); };
    const gpu::Graph graph(run);  // the plan's very first run
    const gpu::OwnedStream stream;
    for (std::size_t pass = 0; pass < 5; ++pass) {
      SCOPED_TRACE(fmt::format("{}, pass {}", plan_description(plan, batch), pass));
      const Problem& problem = variants[pass % variants.size()];
      inputs.replace(problem.inputs);
      outputs.poison();
      if (pass == 3) {
        run(stream.get());  // a direct run between replays must not upset them
      } else {
        graph.launch(stream.get());
      }
      wait_for(stream);
      outputs.expect_solves(problem);
    }
  }
}

TEST_P(EachKernel, WhileAnotherKernelOccupiesSms) {
  const int sms = gpu::current_device().sm_count;
  const gpu::OwnedStream other;
  for (const int occupied : {1, sms / 2, sms - 1}) {
    SCOPED_TRACE(fmt::format("{} SMs occupied", occupied));
    QueuedPasses passes(ciresan_variants(), 16, options(), 3);
    passes.enqueue(0);  // loading a kernel would wait for the other one to end
    passes.wait();
    occupy_sms(occupied, 20ms, other.get());
    passes.enqueue(1);
    passes.enqueue(2);
    passes.expect_all_correct();
  }
}

TEST_P(EachKernel, TwoPlansAtOnceDoNotDeadlock) {
  constexpr int kPasses = 6;
  QueuedPasses first(ciresan_variants(), 4, options(), kPasses);
  QueuedPasses second(ciresan_variants(), 16, options(), kPasses);
  for (int pass = 0; pass < kPasses; ++pass) {
    first.enqueue(pass);
    second.enqueue(pass);
  }
  first.wait();
  second.expect_all_correct();
  first.expect_all_correct();
}

TEST(MlpPlan, RunsOnAnyNumberOfSms) {
  TJ_REQUIRE_GPU();
  for (const int sm_limit : {1, 2, 3, 5, 7, 16, 33, 1000}) {
    for (const std::int64_t batch : {4, 33, 77}) {
      expect_correct_pass(medium_variants().front(), batch, {.sm_limit = sm_limit});
    }
  }
}

}  // namespace
}  // namespace tj::mlp
