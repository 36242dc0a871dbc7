#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "support/devices.hpp"
#include "support/product_case.hpp"

namespace tegula::test {

/// A test of some of Hopper's rows, by their names. In the simulator the conformance suite gives each only a few turns.
class OnHopper : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped() && runtime::backend_of(device()).info().target != Target::sm90) GTEST_SKIP() << "it needs Hopper";
  }

  static testing::AssertionResult is_right(const ProductCase& product, const std::vector<std::string>& kernels) {
    return is_none(conformance::fault_of({product, kernels}, device()));
  }
};

inline auto hoppers() { return testing::Values(Device::sim(Target::sm90), Device::cuda()); }

}  // namespace tegula::test
