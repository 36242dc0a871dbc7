#include <optional>
#include <vector>

#include "ops/explanation.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/matmul_choice.hpp"
#include "ops/staging.hpp"
#include "plan/matmul_problem.hpp"
#include "plan/planner.hpp"
#include "tegula/tegula.hpp"

namespace tegula {
namespace {

using Candidate = plan::Candidate<plan::MatmulProblem>;

ops::MatmulTensors tensors_of(const TensorView& a, const TensorView& b, const MutableTensorView& out,
                              const MatmulOptions& options, const std::optional<TensorView>& group_ends = {}) {
  return {a, b, out, options.bias, options.a_scale, options.b_scale, group_ends};
}

/// The tensors with `out` in place of their own, and what `move` makes of each of the others.
template <class Move>
ops::MatmulTensors moved(const ops::MatmulTensors& host, const MutableTensorView& out, const Move& move) {
  const auto any = [&](const std::optional<TensorView>& view) { return view ? TensorView(move(*view)) : view; };
  return {move(host.a), move(host.b), out, any(host.bias), any(host.a_scale), any(host.b_scale), any(host.group_ends)};
}

/// The tensors as `device` will see them, for planning: those that are to be sent from the host have no address yet.
ops::MatmulTensors as_sent(const ops::MatmulTensors& host, Device device) {
  const auto layout = [&](const TensorView& view) { return ops::staged_layout(view, device); };
  ops::MatmulTensors there = moved(host, layout(host.out), layout);
  // A plan never reads the ends, but knows that there are groups by their address.
  there.group_ends = host.group_ends;
  return there;
}

/// All that is decided before anything runs.
struct Choice {
  Choice(const ops::MatmulTensors& tensors, const MatmulOptions& options)
      : device(ops::check_matmul(tensors, options)),
        backend(&runtime::backend_of(device)),
        problem(device == tensors.a.device ? ops::matmul_problem(tensors, options)
                                           : ops::matmul_problem(as_sent(tensors, device), options)) {
    const auto choice = ops::matmul_chooser().choose(tensors.operation(), problem, *backend, options.kernel);
    candidate = choice.candidate;
    seconds = choice.seconds;
  }

  Device device;
  runtime::Backend* backend;
  plan::MatmulProblem problem;
  const Candidate* candidate;
  double seconds;
};

/// Notes whether workspace could not be had, which is known before anything is launched.
class NotingAllocator : public Allocator {
 public:
  explicit NotingAllocator(Allocator& source) : source_(&source) {}

  void* allocate(std::size_t bytes, Stream stream) override {
    has_failed_ = true;
    void* const memory = source_->allocate(bytes, stream);
    has_failed_ = memory == nullptr;
    return memory;
  }
  void deallocate(void* memory, Stream stream) noexcept override { source_->deallocate(memory, stream); }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  Allocator* source_;
  bool has_failed_ = false;
};

/// Where `auto` has chosen Ozaki's product and its workspace cannot be had, the native one is the faster.
void run(const Choice& choice, plan::MatmulProblem problem, const MatmulOptions& options) {
  runtime::Backend& backend = *choice.backend;
  NotingAllocator allocator(options.allocator != nullptr ? *options.allocator : backend);
  try {
    plan::run(choice.candidate->plan(problem, backend), backend, options.stream, &allocator);
  } catch (...) {
    if (!allocator.has_failed() || problem.method != Method::automatic || !options.kernel.empty()) throw;
    problem.method = Method::native;
    const Candidate* const native = ops::matmul_chooser().choose("matmul", problem, backend, {}).candidate;
    if (native == choice.candidate) throw;
    plan::run(native->plan(problem, backend), backend, options.stream, options.allocator);
  }
}

void multiply(const ops::MatmulTensors& tensors, const MatmulOptions& options) {
  const Choice choice(tensors, options);
  choice.backend->check_affordable(choice.seconds);
  if (choice.problem.is_empty()) return;
  if (choice.device == tensors.a.device) return run(choice, choice.problem, options);

  ops::Staging there(choice.device, options.stream);
  const MutableTensorView out = options.beta != 0.0 ? there.send(tensors.out) : there.room_for(tensors.out);
  const ops::MatmulTensors sent = moved(tensors, out, [&](const TensorView& view) { return there.send(view); });
  run(choice, ops::matmul_problem(sent, options), options);
  there.fetch(sent.out, tensors.out);
}

Explanation explain(const ops::MatmulTensors& tensors, const MatmulOptions& options) {
  const Choice choice(tensors, options);
  return ops::explanation_of(ops::matmul_chooser(), *choice.candidate, choice.problem, *choice.backend);
}

}  // namespace

void matmul(const TensorView& a, const TensorView& b, const MutableTensorView& out, const MatmulOptions& options) {
  multiply(tensors_of(a, b, out, options), options);
}

void grouped_matmul(const TensorView& a, const TensorView& b, const TensorView& group_ends,
                    const MutableTensorView& out, const MatmulOptions& options) {
  multiply(tensors_of(a, b, out, options, group_ends), options);
}

Explanation explain_matmul(const TensorView& a, const TensorView& b, const TensorView& out,
                           const MatmulOptions& options) {
  return explain(tensors_of(a, b, ops::unwritten(out), options), options);
}

Explanation explain_grouped_matmul(const TensorView& a, const TensorView& b, const TensorView& group_ends,
                                   const TensorView& out, const MatmulOptions& options) {
  return explain(tensors_of(a, b, ops::unwritten(out), options, group_ends), options);
}

plan::MatmulProblem ops::planned_matmul(const TensorView& a, const TensorView& b, const MutableTensorView& out,
                                        const MatmulOptions& options) {
  return Choice(tensors_of(a, b, out, options), options).problem;
}

}  // namespace tegula
