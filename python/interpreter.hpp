#pragma once

#include <functional>

#include "bindings.hpp"
#include "tensorjoule/core/interruptible.hpp"

// The interpreter's lock. Use these, and never nanobind's guards, call operator or std::function
// caster: once Python is exiting, it ends a daemon thread that asks for the lock by unwinding it,
// which aborts the process at the first C++ destructor. Here such a thread sleeps until the end.
namespace tj::python {

/// Lets other Python threads run, and Ctrl-C in, for as long as it lives.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  Interruptible interruptible_;
};

/// For a whole binding: `native.def("f", f, WithoutLock())`.
using WithoutLock = nb::call_guard<Unlocked>;

/// Holds the lock for as long as it lives, whether or not the thread had it.
class Locked {
 public:
  Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked();

 private:
  PyThreadState* resumed_;
  PyGILState_STATE ensured_ = PyGILState_UNLOCKED;
};

/// Needs the lock. What the function raises reaches Python unchanged.
nb::object call_python(nb::handle function, const nb::tuple& arguments = {});

/// Calls `function` under the lock. It borrows the function, which the caller keeps alive.
std::function<void()> callback(nb::handle function);

/// Raises what a signal's handler raises, such as Ctrl-C's KeyboardInterrupt. It takes the lock.
void raise_pending_signal();

}  // namespace tj::python
