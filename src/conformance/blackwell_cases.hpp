// What a Blackwell must get right before the planner gives it its own kernels.
#pragma once

#include <functional>
#include <string>

#include "conformance/product.hpp"

namespace tegula::conformance {

/// Tries every compiled form of the device's own kernels, and tells `begin` of each case first.
Fault fault_of_own_kernels(Device device, const std::function<void(const std::string&)>& begin);

}  // namespace tegula::conformance
