#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "gpu/buffer.hpp"
#include "gpu/stream.hpp"
#include "infer/gpu/forward_pass.hpp"
#include "infer/gpu/layer_product.hpp"
#include "infer/gpu/staged_graph.hpp"

namespace tj::mlp {
namespace {

// Below this many rows a layer is quicker than its launch, so launches come from a graph.
constexpr std::int64_t kGraphBelowRows = 2048;
// Building a graph takes time and memory for every node, so long passes replay a short one.
constexpr std::int64_t kGraphBatches = 64;

class LayeredPass final : public ForwardPass {
 public:
  explicit LayeredPass(const PassProblem& problem)
      : examples_(problem.examples), batch_(problem.batch) {
    const Network& network = problem.network;
    for (std::size_t i = 0; i < network.layers.size(); ++i) {
      layers_.push_back(upload_layer(problem, i));
    }
    input_row_bytes_ = storage_bytes(network.format, network.layers.front().inputs);
    output_row_bytes_ = storage_bytes(output_format(network), network.layers.back().outputs);

    whole_batch_ = plan_batch(batch_, problem.card);
    if (examples_ % batch_ != 0) short_batch_ = plan_batch(examples_ % batch_, problem.card);
    allocate_scratch(network.format);
    if (batch_ < kGraphBelowRows && examples_ / batch_ > 1) build_graph();
  }

  void enqueue(const std::byte* inputs, std::byte* outputs, Stream stream) override {
    const PassRows pass{inputs, outputs, examples_};
    if (graph_ && !gpu::is_capturing(stream)) {
      graph_->run(pass, stream);
      launch_batches(graph_->rest_of(pass), stream);
    } else {
      launch_batches(pass, stream);
    }
  }

  [[nodiscard]] PassFacts facts() const override {
    const auto sparse = std::ranges::count(layers_, true, &DeviceLayer::sparse);
    PassFacts facts{
        .kernel = MlpKernel::layered,
        .device_bytes = hidden_[0].bytes() + hidden_[1].bytes() + workspace_.bytes() +
                        (graph_ ? graph_->device_bytes() : 0),
        .description = fmt::format("fused GEMMs{}{}, the first {}", graph_ ? " in a graph" : "",
                                   sparse > 0 ? fmt::format(", {} of them sparse", sparse) : "",
                                   whole_batch_.front().description())};
    for (const DeviceLayer& layer : layers_) facts.device_bytes += layer.arrays.bytes();
    for (const auto& [gemms, times] : {std::pair{&whole_batch_, examples_ / batch_},
                                       std::pair{&short_batch_, std::int64_t{1}}}) {
      for (const LayerProduct& gemm : *gemms) {
        facts.launches += times * gemm.launches();
        facts.physical_macs += times * gemm.physical_macs();
      }
    }
    return facts;
  }

 private:
  // A batch's rows lose their 16-byte alignment only where the stride has too, and then the planner
  // does not rely on it.
  [[nodiscard]] std::vector<LayerProduct> plan_batch(std::int64_t rows,
                                                     const plan::Card& card) const {
    std::vector<LayerProduct> gemms;
    gemms.reserve(layers_.size());
    for (const DeviceLayer& layer : layers_) gemms.emplace_back(layer, rows, card);
    return gemms;
  }

  void allocate_scratch(Format format) {
    std::array<std::int64_t, 2> strides{};
    for (std::size_t i = 0; i + 1 < layers_.size(); ++i) {
      strides.at(i % 2) = std::max(strides.at(i % 2), layers_[i].problem.c_stride);
    }
    hidden_ = {gpu::Buffer(storage_bytes(format, batch_ * strides[0])),
               gpu::Buffer(storage_bytes(format, batch_ * strides[1]))};
    std::int64_t workspace = 0;
    for (const auto* gemms : {&whole_batch_, &short_batch_}) {
      for (const LayerProduct& gemm : *gemms) {
        workspace = std::max(workspace, gemm.workspace_bytes());
      }
    }
    workspace_ = gpu::Buffer(workspace);
  }

  void build_graph() {
    graph_.emplace(std::min(kGraphBatches, examples_ / batch_) * batch_, input_row_bytes_,
                   output_row_bytes_,
                   [this](const PassRows& rows, Stream stream) { launch_batches(rows, stream); });
  }

  void launch_batches(const PassRows& pass, Stream stream) const {
    const auto [inputs, outputs, rows] = pass;
    for (std::int64_t row = 0; row < rows; row += batch_) {
      const std::vector<LayerProduct>& gemms = rows - row < batch_ ? short_batch_ : whole_batch_;
      const std::byte* source = inputs + row * input_row_bytes_;
      for (std::size_t i = 0; i < layers_.size(); ++i) {
        std::byte* destination =
            i + 1 == layers_.size() ? outputs + row * output_row_bytes_ : hidden_.at(i % 2).data();
        gemms[i].enqueue(layers_[i].operands(source, destination, workspace_.data()), stream);
        source = destination;
      }
    }
  }

  std::int64_t examples_;
  std::int64_t batch_;
  std::int64_t input_row_bytes_ = 0;
  std::int64_t output_row_bytes_ = 0;
  std::vector<DeviceLayer> layers_;
  std::vector<LayerProduct> whole_batch_;
  std::vector<LayerProduct> short_batch_;
  std::array<gpu::Buffer, 2> hidden_;  ///< layers alternate between them
  gpu::Buffer workspace_;
  std::optional<StagedGraph> graph_;
};

}  // namespace

std::unique_ptr<ForwardPass> make_layered_pass(const PassProblem& problem) {
  return std::make_unique<LayeredPass>(problem);
}

}  // namespace tj::mlp
