#pragma once

#include <functional>
#include <memory>

namespace tegula::sim {

/// A stack of its own, on which one body after another can run and be suspended.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// The fiber must be new, or its last body must have returned. The body must not throw.
  void start(std::function<void()> body);

  /// Runs the body until it suspends or returns. Gives whether it has returned.
  bool resume();

  /// From within the body: goes back to where `resume` was called.
  void suspend();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tegula::sim
