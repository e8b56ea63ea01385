#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>

namespace tj::gpu {

/// Owns a stream that does not synchronise with the default one.
class OwnedStream {
 public:
  OwnedStream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  void synchronize() const;

 private:
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_;
};

bool is_capturing(cudaStream_t stream);

/// An executable CUDA graph.
class Graph {
 public:
  /// Captures what `enqueue` puts on the stream that it is given.
  explicit Graph(const std::function<void(cudaStream_t)>& enqueue);

  void launch(cudaStream_t stream) const;

 private:
  std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> executable_;
};

}  // namespace tj::gpu
