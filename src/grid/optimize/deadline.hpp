#pragma once

#include <chrono>
#include <functional>
#include <utility>

namespace tj::grid {

class Deadline {
 public:
  /// `stop`, if given, can bring it forward to now.
  explicit Deadline(double seconds, std::function<bool()> stop = {})
      : seconds_(seconds), stop_(std::move(stop)) {}

  [[nodiscard]] bool passed() const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    return elapsed.count() >= seconds_ || (stop_ && stop_());
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double seconds_;
  std::function<bool()> stop_;
};

}  // namespace tj::grid
