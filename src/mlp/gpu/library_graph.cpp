#include "mlp/gpu/library_graph.hpp"

#include "gpu/check.hpp"

namespace tj::mlp {

LibraryGraph::LibraryGraph(const LibraryMlp& network, const std::byte* inputs, std::byte* outputs)
    : inputs_(inputs), outputs_(outputs) {
  const std::int64_t rows = kBatchesPerGraph * network.batch();
  // Staging pays only for a graph that is launched more than once.
  if (network.examples() >= 2 * rows) {
    replays_ = network.examples() / rows;
    staged_inputs_ = gpu::Buffer(rows * network.input_row_bytes());
    staged_outputs_ = gpu::Buffer(rows * network.output_row_bytes());
    staged_.emplace([&](cudaStream_t stream) {
      network.run(staged_inputs_.data(), staged_outputs_.data(), rows, stream);
    });
  }
  if (const std::int64_t done = replays_ * rows; done < network.examples()) {
    rest_.emplace([&](cudaStream_t stream) {
      network.run(inputs + done * network.input_row_bytes(),
                  outputs + done * network.output_row_bytes(), network.examples() - done, stream);
    });
  }
}

void LibraryGraph::run(Stream stream) const {
  const auto copy = [stream](std::byte* to, const std::byte* from, std::size_t bytes) {
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream),
               "staging the baseline's batches");
  };
  for (std::int64_t i = 0; staged_ && i < replays_; ++i) {
    copy(staged_inputs_.data(), inputs_ + i * staged_inputs_.bytes(), staged_inputs_.bytes());
    staged_->launch(stream);
    copy(outputs_ + i * staged_outputs_.bytes(), staged_outputs_.data(), staged_outputs_.bytes());
  }
  if (rest_) rest_->launch(stream);
}

}  // namespace tj::mlp
