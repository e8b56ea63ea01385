#include "tensorjoule/meter/track.hpp"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "gpu/check.hpp"
#include "gpu/device.hpp"
#include "meter/track/timeline.hpp"
#include "tensorjoule/gpu.hpp"

namespace tj {
namespace {

/// By default, a query or a release in any thread spoils a graph that another thread is capturing.
class BesideCaptures {
 public:
  BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

class CudaTimeline final : public meter::Timeline {
 public:
  explicit CudaTimeline(int device) : device_(device) {}
  CudaTimeline(const CudaTimeline&) = delete;
  CudaTimeline& operator=(const CudaTimeline&) = delete;

  ~CudaTimeline() override {
    const BesideCaptures harmless;
    for (cudaEvent_t event : all_) cudaEventDestroy(event);
  }

  StreamState state_of(Stream stream) override {
    const std::optional<DeviceScope> scope = enter_device();
    if (is_being_captured(stream)) return StreamState::captured;
    const BesideCaptures harmless;
    const cudaError_t status = cudaStreamQuery(stream);
    if (status == cudaErrorNotReady) {
      // This is the user's thread, whose next check of a launch must not find it.
      if (cudaPeekAtLastError() == status) cudaGetLastError();
      return StreamState::busy;
    }
    gpu::check(status, "marking a span");
    return StreamState::idle;
  }

  Mark mark(Stream stream) override {
    const std::optional<DeviceScope> scope = enter_device();
    cudaEvent_t event = spare_event();
    gpu::check(cudaEventRecord(event, stream), "marking a span");
    return event;
  }

  std::optional<double> reached(Mark mark) override {
    // This thread is the tracker's own, so its device need not be put back.
    if (!std::exchange(reader_ready_, true)) {
      cudaStreamCaptureMode relaxed = cudaStreamCaptureModeRelaxed;
      gpu::check(cudaThreadExchangeStreamCaptureMode(&relaxed), "preparing to follow spans");
      gpu::check(cudaSetDevice(device_), "preparing to follow spans");
    }
    auto* event = static_cast<cudaEvent_t>(mark);
    const cudaError_t status = cudaEventQuery(event);
    if (status == cudaErrorNotReady) return std::nullopt;
    gpu::check(status, "following a span");
    if (origin_ == nullptr) {
      origin_ = event;
      return origin_seconds_;
    }
    float milliseconds = 0;
    gpu::check(cudaEventElapsedTime(&milliseconds, origin_, event), "timing a span");
    const double seconds = origin_seconds_ + static_cast<double>(milliseconds) / 1000;
    // CUDA gives differences in single precision, so the origin has to stay near.
    if (seconds > origin_seconds_ + 1) {
      std::swap(origin_, event);
      origin_seconds_ = seconds;
    }
    const std::lock_guard lock(mutex_);
    spare_.push_back(event);
    return seconds;
  }

  [[nodiscard]] std::string doubt() const override {
    if (other_device_ < 0) return {};
    return fmt::format(
        "this is GPU {}, but spans were opened while GPU {} was current; choose the device before "
        "tracking starts",
        device_, other_device_.load());
  }

 private:
  std::optional<DeviceScope> enter_device() {
    int current = 0;
    gpu::check(cudaGetDevice(&current), "asking for the current device");
    if (current == device_) return std::nullopt;
    // Other threads start on device 0, whatever they go on to use.
    if (std::this_thread::get_id() == starter_) other_device_ = current;
    return std::optional<DeviceScope>(std::in_place, device_);
  }

  static bool is_being_captured(Stream stream) {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
    // The default stream is out of bounds while a stream that it would wait for is captured.
    if (status == cudaErrorStreamCaptureImplicit) {
      cudaGetLastError();
      return true;
    }
    gpu::check(status, "marking a span");
    return capture != cudaStreamCaptureStatusNone;
  }

  cudaEvent_t spare_event() {
    const std::lock_guard lock(mutex_);
    cudaEvent_t event = nullptr;
    if (spare_.empty()) {
      gpu::check(cudaEventCreate(&event), "creating an event");
      return all_.emplace_back(event);
    }
    event = spare_.back();
    spare_.pop_back();
    return event;
  }

  int device_;
  std::thread::id starter_ = std::this_thread::get_id();
  std::atomic<int> other_device_ = -1;

  std::mutex mutex_;
  std::vector<cudaEvent_t> all_;
  std::vector<cudaEvent_t> spare_;

  // The reading thread's own.
  bool reader_ready_ = false;
  cudaEvent_t origin_ = nullptr;
  double origin_seconds_ = 0;
};

}  // namespace

Tracker track(const TrackOptions& options) {
  const gpu::DeviceInfo& device = gpu::current_device();
  return Tracker(Meter(device.uuid), options, std::make_shared<CudaTimeline>(device.ordinal));
}

}  // namespace tj
