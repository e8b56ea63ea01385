#include "gpu/stream.hpp"

#include "gpu/check.hpp"

namespace tj::gpu {

OwnedStream::OwnedStream() : stream_(nullptr, cudaStreamDestroy) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
}

void OwnedStream::synchronize() const { check(cudaStreamSynchronize(get()), "running GPU work"); }

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "asking whether a stream is being captured");
  return status != cudaStreamCaptureStatusNone;
}

Graph::Graph(const std::function<void(cudaStream_t)>& enqueue)
    : executable_(nullptr, cudaGraphExecDestroy) {
  const OwnedStream stream;
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal),
        "starting to capture a graph");
  try {
    enqueue(stream.get());
  } catch (...) {
    if (cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
    throw;
  }
  check(cudaStreamEndCapture(stream.get(), &graph), "capturing a graph");

  cudaGraphExec_t executable = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  check(status, "instantiating a graph");
  executable_.reset(executable);
}

void Graph::launch(cudaStream_t stream) const {
  check(cudaGraphLaunch(executable_.get(), stream), "launching a graph");
}

}  // namespace tj::gpu
