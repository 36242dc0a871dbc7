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
  boost::context::fiber inside;
  boost::context::fiber outside;
};

void Fiber::start(std::function<void()> body) {
  const auto run = [state = state_.get(), body = std::move(body)](boost::context::fiber&& outside) {
    state->outside = std::move(outside);
    body();
    return std::move(state->outside);
  };
  state_->inside = boost::context::fiber(std::allocator_arg, State::Loan{&state_->stack}, run);
}

bool Fiber::resume() {
  state_->inside = std::move(state_->inside).resume();
  return !state_->inside;
}

void Fiber::suspend() { state_->outside = std::move(state_->outside).resume(); }

#else

struct Fiber::State {
  Stack stack;
  ucontext_t inside{};
  ucontext_t outside{};
  std::function<void()> body;
  bool returned = false;

  /// `makecontext` passes only ints, so a new body finds its state here.
  static inline thread_local State* resumed = nullptr;

  static void run() {
    State* state = resumed;
    state->body();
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
  swapcontext(&state_->outside, &state_->inside);
  return state_->returned;
}

void Fiber::suspend() { swapcontext(&state_->inside, &state_->outside); }

#endif

Fiber::Fiber() : state_(std::make_unique<State>()) {}
Fiber::~Fiber() = default;

}  // namespace tegula::sim
