#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace tj::cli {

/// While one lives, Ctrl-C runs `last_words` on a thread of its own and then ends the program.
/// That takes effect at once, even while the main thread waits for the GPU. A second Ctrl-C
/// does not wait for the last words.
class InterruptWatch {
 public:
  explicit InterruptWatch(std::function<void()> last_words);
  ~InterruptWatch();

  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

 private:
  struct sigaction previous_ {};
  std::thread watcher_;
};

}  // namespace tj::cli
