#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <future>
#include <thread>
#include <vector>

#include "core/integers.hpp"
#include "tensorjoule/core/interruptible.hpp"

namespace tj {

/// Calls task(i) for each i below `tasks`, and passes on an exception from any of them.
template <class Task>
void run_on_all_cores(std::int64_t tasks, const Task& task) {
  const auto threads = std::min<std::int64_t>(std::thread::hardware_concurrency(), tasks);
  std::atomic<std::int64_t> next = 0;
  const auto work = [&] {
    try {
      for (std::int64_t i = next++; i < tasks; i = next++) {
        Interruptible::allow();
        task(i);
      }
    } catch (...) {
      next = tasks;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::int64_t i = 1; i < threads; ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

/// The same for steps so short that a core should take `stretch` of them at a time.
template <class Step>
void run_in_stretches(std::int64_t steps, std::int64_t stretch, const Step& step) {
  run_on_all_cores(ceil_div(steps, stretch), [&](std::int64_t task) {
    for (std::int64_t i = task * stretch; i < std::min(steps, (task + 1) * stretch); ++i) step(i);
  });
}

}  // namespace tj
