#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "core/integers.hpp"
#include "gpu/tensor_map.hpp"
#include "infer/gpu/aligned_inputs.hpp"
#include "infer/gpu/chain_jobs.hpp"
#include "infer/gpu/layer_product.hpp"
#include "tensorjoule/sparse/weights.hpp"

namespace tj::mlp {
namespace {

std::span<const Layer> hidden_layers(const Network& network) {
  return std::span(network.layers).first(network.layers.size() - 1);
}

bool is_two_of_four(const Layer& layer) {
  return is_sparse_on_host({layer.weights.data(), Format::int8, layer.outputs, layer.inputs});
}

// The last layer is usually narrow and has outputs of its own kind, so it is an ordinary GEMM.
class ChainedPass final : public ForwardPass {
 public:
  ChainedPass(const PassProblem& problem, bool sparse)
      : examples_(problem.examples),
        batch_(problem.batch),
        sparse_(sparse),
        kernel_(chained_kernel(sparse)),
        grid_{.blocks = static_cast<unsigned>(problem.card.sm_count / kPairBlocks * kPairBlocks),
              .cluster_size = kPairBlocks},
        inputs_(problem),
        weights_(hidden_layers(problem.network), sparse),
        last_layer_(upload_layer(problem, weights_.layers.size())),
        output_row_bytes_(
            storage_bytes(output_format(problem.network), last_layer_.problem.shape.n)) {
    // A longer batch is taken in parts, which keeps the list of jobs small.
    constexpr std::int64_t kMostJobs = 1 << 16;
    std::int64_t runs = 0;
    for (const plan::ChainLayer& layer : weights_.layers) runs += layer.runs;
    part_rows_ = std::min(batch_, ceil_div(kMostJobs, runs) * kBandRows);

    std::int64_t counters = 0;
    std::int64_t lines = 0;
    std::int64_t workspace = 0;
    for_each_part([&](std::int64_t /*first*/, std::int64_t rows) {
      if (parts_.contains(rows)) return;
      const JobList list = list_jobs(weights_, static_cast<int>(ceil_div(rows, kBandRows)),
                                     static_cast<int>(grid_.blocks) / kPairBlocks);
      Part part{gpu::Buffer::copy_of(list.jobs), LayerProduct(last_layer_, rows, problem.card)};
      counters = std::max<std::int64_t>(counters, list.counters);
      lines = std::max<std::int64_t>(lines, list.activation_lines);
      workspace = std::max(workspace, part.last_layer.workspace_bytes());
      parts_.emplace(rows, std::move(part));
    });
    counters_ = gpu::Buffer(counters * sizeof(int));
    activations_ = gpu::Buffer(lines * plan::kBlockBytes);
    last_inputs_ = gpu::Buffer(part_rows_ * last_layer_.problem.a.stride);
    workspace_ = gpu::Buffer(workspace);
    gpu::prepare(kernel_);
  }

  void enqueue(const std::byte* inputs, std::byte* outputs, Stream stream) override {
    const std::byte* aligned = inputs_.enqueue(inputs, stream);
    for_each_part([&](std::int64_t first, std::int64_t rows) {
      const Part& part = parts_.at(rows);
      const auto map = [&](const std::byte* data, std::int64_t stride, int box_rows) {
        return gpu::make_tensor_map({.data = data,
                                     .row_bytes = stride,
                                     .stride = stride,
                                     .rows = rows,
                                     .box_rows = box_rows});
      };
      const ChainParams params{
          .inputs =
              map(aligned + first * inputs_.stride(), inputs_.stride(), kBandRows / kPairBlocks),
          .outputs = map(last_inputs_.data(), last_layer_.problem.a.stride, kBandRows),
          .jobs = part.jobs.data<ChainJob>(),
          .counters = counters_.data<int>(),
          .weights = weights_.slabs.data(),
          .channels = weights_.channels.data<Channel>(),
          .activations = activations_.data()};
      gpu::check(cudaMemsetAsync(counters_.data(), 0, counters_.bytes(), stream),
                 "clearing a network's counters");
      gpu::launch(kernel_, grid_, &params, stream);
      part.last_layer.enqueue(
          last_layer_.operands(last_inputs_.data(), outputs + first * output_row_bytes_,
                               workspace_.data()),
          stream);
    });
  }

  [[nodiscard]] PassFacts facts() const override {
    PassFacts facts{.kernel = MlpKernel::chained,
                    .device_bytes = inputs_.device_bytes() + last_layer_.arrays.bytes(),
                    .description = fmt::format("{} layers chained through L2, and a last GEMM",
                                               sparse_ ? "sparse" : "dense")};
    for (const gpu::Buffer* buffer : {&weights_.slabs, &weights_.channels, &counters_,
                                      &activations_, &last_inputs_, &workspace_}) {
      facts.device_bytes += buffer->bytes();
    }
    for (const auto& [rows, part] : parts_) facts.device_bytes += part.jobs.bytes();
    std::int64_t macs_per_row = 0;
    for (std::size_t i = 0; i < weights_.layers.size(); ++i) {
      const int instructions = ceil_div(weights_.first_jobs[i].steps, sparse_ ? 2 : 1);
      macs_per_row += std::int64_t{weights_.layers[i].runs} * kRunOutputs * instructions * 32;
    }
    for_each_part([&](std::int64_t /*first*/, std::int64_t rows) {
      const LayerProduct& last = parts_.at(rows).last_layer;
      facts.launches += 1 + last.launches();
      facts.physical_macs += checked_product(round_up(rows, kBandRows), macs_per_row, "the pass") +
                             last.physical_macs();
    });
    return facts;
  }

 private:
  struct Part {
    gpu::Buffer jobs;
    LayerProduct last_layer;
  };

  template <class Visit>
  void for_each_part(Visit visit) const {
    for (std::int64_t batch = 0; batch < examples_; batch += batch_) {
      const std::int64_t end = std::min(batch + batch_, examples_);
      for (std::int64_t first = batch; first < end; first += part_rows_) {
        visit(first, std::min(part_rows_, end - first));
      }
    }
  }

  std::int64_t examples_;
  std::int64_t batch_;
  bool sparse_;
  gpu::Kernel kernel_;
  gpu::Grid grid_;
  AlignedInputs inputs_;
  ChainWeights weights_;
  DeviceLayer last_layer_;
  std::int64_t output_row_bytes_;
  std::int64_t part_rows_ = 0;
  std::map<std::int64_t, Part> parts_;  ///< by their rows
  gpu::Buffer counters_;
  gpu::Buffer activations_;
  gpu::Buffer last_inputs_;
  gpu::Buffer workspace_;
};

}  // namespace

std::unique_ptr<ForwardPass> make_chained_pass(const PassProblem& problem) {
  const Network& network = problem.network;
  if (network.format != Format::int8 || network.layers.size() < 2 ||
      problem.card.compute_capability != 90 || problem.card.sm_count < kPairBlocks ||
      problem.examples / problem.batch > kMostChainedBatches) {
    return nullptr;
  }
  return std::make_unique<ChainedPass>(
      problem, problem.skip_zeros && std::ranges::all_of(hidden_layers(network), is_two_of_four));
}

bool suits_chaining(const PassProblem& problem) {
  // Below this, the ends of the chain leave too many pairs idle.
  constexpr std::int64_t kFewestRows = 7000;
  constexpr double kMostPadding = 1.1;
  if (problem.network.format != Format::int8 || problem.batch < kFewestRows) return false;
  // Rows that need padding would all be copied at once, where the layered pass copies a batch.
  if (problem.network.layers.front().inputs % 16 != 0 && problem.batch < problem.examples) {
    return false;
  }
  const std::span<const Layer> hidden = hidden_layers(problem.network);
  std::int64_t weights = 0;
  std::int64_t padded = 0;
  for (const Layer& layer : hidden) {
    weights += layer.inputs * layer.outputs;
    padded += layer.inputs * round_up(layer.outputs, kRunOutputs);
  }
  // The layered kernel can skip the zeros of some layers and not of others.
  const auto sparse = problem.skip_zeros ? std::ranges::count_if(hidden, is_two_of_four) : 0;
  return hidden.size() > 1 && (sparse == 0 || sparse == std::ssize(hidden)) &&
         weights <= problem.card.l2_bytes / 3 &&
         static_cast<double>(padded) <= kMostPadding * static_cast<double>(weights);
}

}  // namespace tj::mlp
