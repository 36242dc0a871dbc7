#include "ops/arrays.hpp"

#include <utility>

#include "ops/quantized/views.hpp"
#include "ops/views.hpp"

namespace tegula::ops {

void Arrays::reads(std::string name, TensorView& view) {
  check_view(operation_, name, view);
  inputs_.push_back({std::move(name), &view, view});
}

void Arrays::reads(const std::string& name, std::optional<TensorView>& view) {
  if (view) reads(name, *view);
}

void Arrays::reads(const std::string& name, QuantizedView& view) {
  reads(name + ".codes", view.codes);
  reads(name + ".scales", view.scales);
  reads(name + ".tensor_scale", view.tensor_scale);
  reads(name + ".group_ends", view.group_ends);
  check_quantized(operation_, name, view);
}

void Arrays::writes(std::string name, MutableTensorView& view, bool is_read_too) {
  check_output(operation_, name, view);
  outputs_.push_back({std::move(name), &view, view, is_read_too});
}

void Arrays::writes(const std::string& name, MutableQuantizedView& view) {
  writes(name + ".codes", view.codes);
  writes(name + ".scales", view.scales);
  reads(name + ".tensor_scale", view.tensor_scale);
  reads(name + ".group_ends", view.group_ends);
  check_quantized(operation_, name, view);
  if (view.format == Format::nvfp4 && view.rule != ScaleRule::floor)
    refuse(Error::Kind::unsupported, "nvfp4 rounds its scales to nearest; the rule ", name_of(view.rule), " is for MX");
}

void Arrays::place(std::optional<Device> wanted) {
  home_ = outputs_.front().view->device;
  device_ = wanted.value_or(home_);
  for (const Output& output : outputs_) {
    const auto check = [&](const std::string& name, const TensorView& view) {
      if (view.device != output.view->device) {
        refuse(Error::Kind::value, name, " is on ", view.device, " and ", output.name, " on ", output.view->device,
               "; they must be on one device");
      }
      if (may_overlap(*output.view, view))
        refuse(Error::Kind::value, output.name, " overlaps ", name, "; give it memory of its own");
    };
    for (const Input& input : inputs_) check(input.name, *input.view);
    for (const Output* other = outputs_.data(); other != &output; ++other) check(other->name, *other->view);
  }
  check_sendable(operation_, home_, device_);
  if (device_ == Device::mps() || device_ == Device::sim(Target::apple)) {
    refuse(Error::Kind::unsupported, "no kernel on ", device_, " can do this problem, because Metal has no kernel for ",
           subject_, "; use the cpu");
  }
}

void Arrays::send(Staging& there) {
  for (const Input& input : inputs_) *input.view = there.send(input.at_home);
  for (const Output& output : outputs_)
    *output.view = output.is_read_too ? there.send(output.at_home) : there.room_for(output.at_home);
}

void Arrays::pretend_to_send() {
  std::uintptr_t count = 0;
  const auto sent = [&](const TensorView& view) {
    MutableTensorView there = staged_layout(view, device_);
    // A plan tells by their addresses that there are groups, and whether two are the same.
    there.data = reinterpret_cast<void*>(++count << 56U);  // NOLINT(performance-no-int-to-ptr)
    return there;
  };
  for (const Input& input : inputs_) *input.view = sent(input.at_home);
  for (const Output& output : outputs_) *output.view = sent(output.at_home);
}

}  // namespace tegula::ops
