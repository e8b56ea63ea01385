#include "gpu/buffer.hpp"

#include "gpu/check.hpp"

namespace tj::gpu {
namespace {

template <class Operation>
void between_synchronisations(const char* doing, Operation operation) {
  check(cudaDeviceSynchronize(), "running earlier GPU work");
  check(operation(), doing);
  check(cudaDeviceSynchronize(), doing);
}

}  // namespace

Buffer::Buffer(std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating a buffer");
  memory_.reset(memory);
}

void Buffer::Free::operator()(void* memory) const { cudaFree(memory); }

void Buffer::upload(const void* source, std::size_t bytes, std::size_t offset) {
  between_synchronisations("copying to the GPU", [&] {
    return cudaMemcpy(data() + offset, source, bytes, cudaMemcpyHostToDevice);
  });
}

void Buffer::download(void* destination, std::size_t bytes, std::size_t offset) const {
  between_synchronisations("copying from the GPU", [&] {
    return cudaMemcpy(destination, data() + offset, bytes, cudaMemcpyDeviceToHost);
  });
}

void Buffer::fill(unsigned char value) {
  if (bytes() == 0) return;
  between_synchronisations("filling a buffer", [&] { return cudaMemset(data(), value, bytes()); });
}

}  // namespace tj::gpu
