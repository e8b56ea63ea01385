#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "gpu/check.hpp"
#include "tensorjoule/core/stream.hpp"

namespace tj::test {

/// Ends the program, naming `what`, if the stream is stuck: nothing can run after a deadlock.
inline void wait_for(Stream stream, const std::string& what,
                     std::chrono::seconds patience = std::chrono::seconds(15)) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (cudaStreamQuery(stream) == cudaErrorNotReady) {
    if (std::chrono::steady_clock::now() > deadline) {
      ADD_FAILURE() << "the GPU hangs in " << what;
      std::fflush(nullptr);
      std::_Exit(EXIT_FAILURE);
    }
    std::this_thread::yield();
  }
  gpu::check(cudaStreamSynchronize(stream), "running GPU work");
}

}  // namespace tj::test
