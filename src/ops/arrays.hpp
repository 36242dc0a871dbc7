#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/explanation.hpp"
#include "ops/staging.hpp"
#include "plan/chooser.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

/// The arrays of a call, and its way from their checks to a launch. It keeps the views' addresses, and points them at
/// the copies if they are sent to another device.
class Arrays {
 public:
  /// `subject` is what Metal has no kernel for.
  explicit Arrays(std::string_view operation, std::string_view subject = "quantised tensors")
      : operation_(operation), subject_(subject) {
    inputs_.reserve(12);
  }

  // These throw unless the view is sound.
  void reads(std::string name, TensorView& view);
  void reads(const std::string& name, std::optional<TensorView>& view);
  void reads(const std::string& name, QuantizedView& view);
  void writes(std::string name, MutableTensorView& view, bool is_read_too = false);
  void writes(const std::string& name, MutableQuantizedView& view);

  /// Throws unless all are on one device, from which they can go to `wanted`, and the outputs are apart from the rest.
  void place(std::optional<Device> wanted);

  /// `layout()` makes the problem from the views as they then are.
  template <class Problem, class Layout, class Options>
  void run(plan::Chooser<Problem>& chooser, const Layout& layout, const Options& options) {
    runtime::Backend& backend = runtime::backend_of(device_);
    // Nothing is sent for a problem that will be refused.
    if (device_ != home_) pretend_to_send();
    const Problem problem = layout();
    const auto choice = chooser.choose(operation_, problem, backend, options.kernel);
    backend.check_affordable(choice.seconds);
    if (problem.is_empty()) return;
    const auto launch = [&](const Problem& laid_out) {
      plan::run(choice.candidate->plan(laid_out, backend), backend, options.stream, options.allocator);
    };
    if (device_ == home_) return launch(problem);
    Staging there(device_, options.stream);
    send(there);
    launch(layout());
    for (const Output& output : outputs_) there.fetch(*output.view, output.at_home);
  }

  template <class Problem, class Layout>
  Explanation explain(plan::Chooser<Problem>& chooser, const Layout& layout, std::string_view kernel) {
    runtime::Backend& backend = runtime::backend_of(device_);
    if (device_ != home_) pretend_to_send();
    const Problem problem = layout();
    return explanation_of(chooser, *chooser.choose(operation_, problem, backend, kernel).candidate, problem, backend);
  }

  template <class... Parts>
  [[noreturn]] void refuse(Error::Kind kind, const Parts&... why) const {
    detail::fail(kind, operation_, ": ", why...);
  }

  [[nodiscard]] std::string_view operation() const { return operation_; }

 private:
  struct Input {
    std::string name;
    TensorView* view;
    TensorView at_home;
  };

  struct Output {
    std::string name;
    MutableTensorView* view;
    MutableTensorView at_home;
    bool is_read_too;
  };

  void send(Staging& there);
  void pretend_to_send();

  std::string_view operation_;
  std::string_view subject_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  Device home_;
  Device device_;
};

}  // namespace tegula::ops
