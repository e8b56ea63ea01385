#pragma once

#include <cstdint>
#include <string>

namespace tj::gpu {

struct DeviceInfo {
  int ordinal = 0;
  std::string name;
  std::string uuid;            ///< as NVML spells it: "GPU-xxxxxxxx-…"
  int compute_capability = 0;  ///< 90 for Hopper
  int sm_count = 0;
  int shared_bytes_per_block = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t memory_bytes = 0;
};

/// 0 also without a driver.
int device_count();

inline bool device_available() { return device_count() > 0; }

/// Opens no context, and takes milliseconds.
DeviceInfo describe_device(int ordinal);

/// The calling thread's CUDA device, with its context opened. Without one, the error says why.
const DeviceInfo& current_device();

}  // namespace tj::gpu
