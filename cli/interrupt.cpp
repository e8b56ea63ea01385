#include "interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <exception>

#include "console.hpp"

namespace tj::cli {
namespace {

// Posting a semaphore is one of the few things that a signal handler may do.
sem_t watcher_wakes;
std::atomic<bool> interrupted = false;

void note_interrupt(int /*signal*/) {
  interrupted = true;
  sem_post(&watcher_wakes);
}

}  // namespace

InterruptWatch::InterruptWatch(std::function<void()> last_words) {
  sem_init(&watcher_wakes, 0, 0);
  watcher_ = std::thread([last_words = std::move(last_words)] {
    while (sem_wait(&watcher_wakes) != 0) continue;
    if (!interrupted) return;
    try {
      last_words();
    } catch (const std::exception& error) {
      complain(error.what());
    }
    ::kill(::getpid(), SIGINT);  // dying of the signal stops a shell's loop too
  });

  sigaction(SIGINT, nullptr, &previous_);
  if (previous_.sa_handler == SIG_IGN) return;  // a background job
  struct sigaction action {};
  action.sa_handler = note_interrupt;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
}

InterruptWatch::~InterruptWatch() {
  sigaction(SIGINT, &previous_, nullptr);
  sem_post(&watcher_wakes);
  watcher_.join();
  sem_destroy(&watcher_wakes);
}

}  // namespace tj::cli
