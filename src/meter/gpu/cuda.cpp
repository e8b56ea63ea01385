#include "tensorjoule/meter/cuda.hpp"

#include <memory>

#include "gpu/check.hpp"
#include "gpu/device.hpp"
#include "meter/board/visible_boards.hpp"
#include "tensorjoule/gpu.hpp"

namespace tj {
namespace {

using SharedEvent = std::shared_ptr<CUevent_st>;

SharedEvent record_event(Stream stream) {
  cudaEvent_t event = nullptr;
  gpu::check(cudaEventCreate(&event), "creating an event");
  SharedEvent owned(event, cudaEventDestroy);
  gpu::check(cudaEventRecord(event, stream), "recording an event");
  return owned;
}

/// The device's clock. CUDA gives only differences, in single precision, so they are summed.
class EventTimeline {
 public:
  double await(const SharedEvent& event) {
    gpu::check(cudaEventSynchronize(event.get()), "running the measured work");
    if (latest_) {
      float milliseconds = 0;
      gpu::check(cudaEventElapsedTime(&milliseconds, latest_.get(), event.get()), "timing events");
      seconds_ += static_cast<double>(milliseconds) / 1000;
    }
    latest_ = event;
    return seconds_;
  }

 private:
  SharedEvent latest_;
  double seconds_ = 0;
};

}  // namespace

Meter open_meter() { return Meter(gpu::current_device().uuid); }

Workload stream_workload(Stream stream, std::function<void()> call) {
  return {.call = std::move(call),
          .synchronize =
              [stream] { gpu::check(cudaStreamSynchronize(stream), "running the measured work"); },
          .mark =
              [stream, timeline = std::make_shared<EventTimeline>()] {
                return [timeline, event = record_event(stream)] { return timeline->await(event); };
              }};
}

Workload device_workload(std::function<void()> call) {
  return {.call = std::move(call),
          .synchronize = [] { gpu::check(cudaDeviceSynchronize(), "running the measured work"); }};
}

std::vector<std::string> open_cuda_contexts() {
  const int count = gpu::device_count();
  for (int device = 0; device < count; ++device) {
    int mode = 0;
    gpu::check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, device),
               "reading the compute mode");
    if (mode != cudaComputeModeDefault) return {};
  }
  std::vector<std::string> uuids(static_cast<std::size_t>(count));
  for (int device = 0; device < count; ++device) {
    const DeviceScope scope(device);
    uuids[static_cast<std::size_t>(device)] = gpu::current_device().uuid;
  }
  return uuids;
}

std::vector<std::string> cuda_device_uuids() {
  const int count = gpu::device_count();
  std::vector<std::string> uuids;
  uuids.reserve(static_cast<std::size_t>(count));
  for (int device = 0; device < count; ++device) uuids.push_back(gpu::describe_device(device).uuid);
  return uuids;
}

}  // namespace tj
