#pragma once

#include "core/integers.hpp"
#include "gpu/buffer.hpp"
#include "gpu/check.hpp"
#include "infer/gpu/forward_pass.hpp"

namespace tj::mlp {

/// A pass's inputs in rows of whole 16-byte pieces: the caller's, or else a copy padded with zeros.
class AlignedInputs {
 public:
  explicit AlignedInputs(const PassProblem& problem)
      : rows_(problem.examples),
        row_bytes_(storage_bytes(problem.network.format, problem.network.layers.front().inputs)) {
    if (stride() == row_bytes_) return;
    copy_ = gpu::Buffer(rows_ * stride());
    copy_.fill(0);
  }

  [[nodiscard]] std::int64_t stride() const { return round_up(row_bytes_, 16); }
  [[nodiscard]] std::size_t device_bytes() const { return copy_.bytes(); }

  const std::byte* enqueue(const std::byte* inputs, Stream stream) const {
    if (copy_.bytes() == 0) return inputs;
    gpu::check(cudaMemcpy2DAsync(copy_.data(), stride(), inputs, row_bytes_, row_bytes_, rows_,
                                 cudaMemcpyDeviceToDevice, stream),
               "padding a network's inputs");
    return copy_.data();
  }

 private:
  std::int64_t rows_;
  std::int64_t row_bytes_;
  gpu::Buffer copy_;
};

}  // namespace tj::mlp
