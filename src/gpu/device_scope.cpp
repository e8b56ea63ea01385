#include <cuda_runtime_api.h>

#include "core/fail.hpp"
#include "gpu/check.hpp"
#include "gpu/device.hpp"
#include "tensorjoule/gpu.hpp"

namespace tj {

bool gpu_available() { return gpu::device_available(); }

int usable_device(std::optional<int> device) {
  const int count = gpu::device_count();
  // Without any GPU, current_device() is what says why.
  if (!device || count == 0) return gpu::current_device().ordinal;
  if (*device < 0 || *device >= count)
    refuse("there is no GPU {}; use 0 to {}", *device, count - 1);
  return *device;
}

void wait_for(Stream stream) { gpu::check(cudaStreamSynchronize(stream), "waiting for a stream"); }

DeviceScope::DeviceScope(int device) : device_(device) {
  gpu::check(cudaGetDevice(&previous_), "asking for the current device");
  if (device_ != previous_) gpu::check(cudaSetDevice(device_), "choosing a device");
}

DeviceScope::~DeviceScope() {
  if (device_ != previous_) cudaSetDevice(previous_);
}

}  // namespace tj
