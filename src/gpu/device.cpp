#include "gpu/device.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "gpu/check.hpp"

namespace tj::gpu {
namespace {

std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

}  // namespace

DeviceInfo describe_device(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  return {.ordinal = ordinal,
          .name = properties.name,
          .uuid = uuid_text(properties.uuid),
          .compute_capability = properties.major * 10 + properties.minor,
          .sm_count = properties.multiProcessorCount,
          .shared_bytes_per_block = static_cast<int>(properties.sharedMemPerBlockOptin),
          .l2_bytes = properties.l2CacheSize,
          .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem)};
}

int device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) cudaGetLastError();
  return count;
}

const DeviceInfo& current_device() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "looking for a GPU");
  check(cudaSetDevice(ordinal), "opening the GPU");

  // Reading the properties takes milliseconds, far longer than planning a GEMM.
  static std::mutex mutex;
  static std::map<int, DeviceInfo> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(ordinal)) known.emplace(ordinal, describe_device(ordinal));
  return known.at(ordinal);
}

}  // namespace tj::gpu
