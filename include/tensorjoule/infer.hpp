#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tensorjoule/core/stream.hpp"
#include "tensorjoule/network.hpp"

namespace tj {

enum class MlpKernel : std::uint8_t {
  automatic,
  layered,     ///< a GEMM with a fused epilogue per layer and batch, in a CUDA graph
  persistent,  ///< one launch per pass, with the weights resident in shared memory
  chained      ///< INT8 on Hopper: the hidden layers in one launch, with activations kept in L2
};

/// Overrides for the planner.
struct MlpOptions {
  MlpKernel kernel = MlpKernel::automatic;
  /// The most SMs to occupy; 0 means all.
  int sm_limit = 0;
  /// Whether the layered and chained kernels may skip the zeros of layers whose weights are 2:4.
  bool skip_zeros = true;
};

/// A network's forward pass, planned for the current CUDA device. The plan owns a device copy of
/// the weights and the buffers between layers, so its runs must not overlap one another.
class Mlp {
 public:
  /// Plans passes over `examples` rows, `batch` at a time; the last batch may be short.
  Mlp(const Network& network, std::int64_t examples, std::int64_t batch,
      const MlpOptions& options = {});
  Mlp(Mlp&&) noexcept;
  Mlp& operator=(Mlp&&) noexcept;
  ~Mlp();

  /// Enqueues one pass. A batch starts only after the one before has written its outputs. Both
  /// arrays are dense, row-major device memory aligned to 16 bytes, with a row per example.
  /// Never synchronises, and may be captured in a CUDA graph.
  void run(const void* inputs, void* outputs, Stream stream);

  /// The kernel that the planner chose.
  [[nodiscard]] MlpKernel kernel() const;
  /// Kernel launches in one pass.
  [[nodiscard]] std::int64_t launches() const;
  /// Multiply-accumulates that the tensor cores perform in one pass, padding included.
  [[nodiscard]] std::int64_t physical_macs() const;
  /// The device memory that the plan holds.
  [[nodiscard]] std::size_t device_bytes() const;
  [[nodiscard]] std::string description() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tj
