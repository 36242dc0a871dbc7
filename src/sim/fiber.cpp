#include "sim/fiber.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "tegula/core/error.hpp"

#ifdef TEGULA_BOOST_CONTEXT
#include <boost/context/fiber.hpp>
#else
#include <ucontext.h>
#endif

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/common_interface_defs.h>
#endif

namespace tegula::sim {
namespace {

/// Pages that cost nothing until they are touched, above a guard that turns an overflow into a fault.
class Stack {
 public:
  static constexpr std::size_t bytes = std::size_t{256} << 10U;

  Stack() : mapping_(mmap(nullptr, guard_bytes + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ != MAP_FAILED && mprotect(bottom(), bytes, PROT_READ | PROT_WRITE) == 0) return;
    if (mapping_ != MAP_FAILED) munmap(mapping_, guard_bytes + bytes);
    detail::fail(Error::Kind::memory, "too little memory for the stacks of the simulated threads");
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() { munmap(mapping_, guard_bytes + bytes); }

  [[nodiscard]] std::byte* bottom() const { return static_cast<std::byte*>(mapping_) + guard_bytes; }

 private:
  static constexpr std::size_t guard_bytes = std::size_t{64} << 10U;
  void* mapping_;
};

/// Tells AddressSanitizer of each change of stack, which it would otherwise take for a wild one.
class Crossing {
 public:
#if defined(__SANITIZE_ADDRESS__)
  void entering(const Stack& stack) { __sanitizer_start_switch_fiber(&outer_frames_, stack.bottom(), Stack::bytes); }
  void entered() { __sanitizer_finish_switch_fiber(inner_frames_, &outer_bottom_, &outer_bytes_); }
  void leaving() { __sanitizer_start_switch_fiber(&inner_frames_, outer_bottom_, outer_bytes_); }
  void left() { __sanitizer_finish_switch_fiber(outer_frames_, nullptr, nullptr); }

 private:
  void* outer_frames_ = nullptr;
  void* inner_frames_ = nullptr;
  const void* outer_bottom_ = nullptr;
  std::size_t outer_bytes_ = 0;
#else
  static void entering(const Stack& /*stack*/) {}
  static void entered() {}
  static void leaving() {}
  static void left() {}
#endif
};

}  // namespace

#ifdef TEGULA_BOOST_CONTEXT

struct Fiber::State {
  /// Lends the stack to Boost, which would otherwise map one for each body.
  struct Loan {
    const Stack* stack;
    [[nodiscard]] boost::context::stack_context allocate() const {
      boost::context::stack_context context;
      context.size = Stack::bytes;
      context.sp = stack->bottom() + Stack::bytes;
      return context;
    }
    void deallocate(boost::context::stack_context& /*context*/) const noexcept {}
  };

  Stack stack;
  Crossing crossing;
  boost::context::fiber inside;
  boost::context::fiber outside;
};

void Fiber::start(std::function<void()> body) {
  const auto run = [state = state_.get(), body = std::move(body)](boost::context::fiber&& outside) {
    state->outside = std::move(outside);
    state->crossing.entered();
    body();
    state->crossing.leaving();
    return std::move(state->outside);
  };
  state_->inside = boost::context::fiber(std::allocator_arg, State::Loan{&state_->stack}, run);
}

bool Fiber::resume() {
  state_->crossing.entering(state_->stack);
  state_->inside = std::move(state_->inside).resume();
  state_->crossing.left();
  return !state_->inside;
}

void Fiber::suspend() {
  state_->crossing.leaving();
  state_->outside = std::move(state_->outside).resume();
  state_->crossing.entered();
}

#else

struct Fiber::State {
  Stack stack;
  Crossing crossing;
  ucontext_t inside{};
  ucontext_t outside{};
  std::function<void()> body;
  bool returned = false;

  /// `makecontext` passes only ints, so a new body finds its state here.
  static inline thread_local State* resumed = nullptr;

  static void run() {
    State* state = resumed;
    state->crossing.entered();
    state->body();
    state->crossing.leaving();
    state->returned = true;
  }
};

void Fiber::start(std::function<void()> body) {
  state_->body = std::move(body);
  state_->returned = false;
  getcontext(&state_->inside);
  state_->inside.uc_stack.ss_sp = state_->stack.bottom();
  state_->inside.uc_stack.ss_size = Stack::bytes;
  state_->inside.uc_link = &state_->outside;
  makecontext(&state_->inside, State::run, 0);
}

bool Fiber::resume() {
  State::resumed = state_.get();
  state_->crossing.entering(state_->stack);
  swapcontext(&state_->outside, &state_->inside);
  state_->crossing.left();
  return state_->returned;
}

void Fiber::suspend() {
  state_->crossing.leaving();
  swapcontext(&state_->inside, &state_->outside);
  state_->crossing.entered();
}

#endif

Fiber::Fiber() : state_(std::make_unique<State>()) {}
Fiber::~Fiber() = default;

}  // namespace tegula::sim
