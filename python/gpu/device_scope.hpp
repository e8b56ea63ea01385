#pragma once

#include <cuda_runtime_api.h>

#include "gpu/check.hpp"

namespace tj::python {

/// Makes a device current for a while. The caller's libraries see the same current device as we do,
/// so it has to be put back.
class DeviceScope {
 public:
  explicit DeviceScope(int device) : device_(device) {
    gpu::check(cudaGetDevice(&previous_), "asking for the current device");
    if (device_ != previous_) gpu::check(cudaSetDevice(device_), "choosing a device");
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (device_ != previous_) cudaSetDevice(previous_);
  }

 private:
  int device_;
  int previous_ = 0;
};

}  // namespace tj::python
