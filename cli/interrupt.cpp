#include "interrupt.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <exception>

#include "console.hpp"

namespace tj::cli {
namespace {

// Posting a semaphore is one of the few things that a signal handler may do.
sem_t watcher_wakes;
using Clock = std::chrono::steady_clock;
std::atomic<Clock::time_point> interrupted_at;

// Dying of the signal stops a shell's loop too.
void die_of_interrupt() {
  std::signal(SIGINT, SIG_DFL);
  ::kill(::getpid(), SIGINT);
}

// `timeout` signals its child and then its own group, so only a later signal is a second Ctrl-C.
void note_interrupt(int /*signal*/) {
  const Clock::time_point now = Clock::now();
  if (Clock::time_point first; interrupted_at.compare_exchange_strong(first, now)) {
    sem_post(&watcher_wakes);
  } else if (now - first > std::chrono::milliseconds(250)) {
    die_of_interrupt();
  }
}

}  // namespace

InterruptWatch::InterruptWatch(std::function<void()> last_words) {
  sem_init(&watcher_wakes, 0, 0);
  watcher_ = std::thread([last_words = std::move(last_words)] {
    while (sem_wait(&watcher_wakes) != 0) continue;
    if (interrupted_at.load() == Clock::time_point{}) return;
    try {
      last_words();
    } catch (const std::exception& error) {
      complain(error.what());
    }
    die_of_interrupt();
  });

  sigaction(SIGINT, nullptr, &previous_);
  if (previous_.sa_handler == SIG_IGN) return;  // a background job
  struct sigaction action {};
  action.sa_handler = note_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

InterruptWatch::~InterruptWatch() {
  sigaction(SIGINT, &previous_, nullptr);
  sem_post(&watcher_wakes);
  watcher_.join();
  sem_destroy(&watcher_wakes);
}

}  // namespace tj::cli
