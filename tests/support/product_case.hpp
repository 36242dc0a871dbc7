// The conformance suite's products, as assertions.
#pragma once

#include <gtest/gtest.h>

#include "conformance/matmul_cases.hpp"

namespace tegula::test {

using conformance::by_columns;
using conformance::by_rows;
using conformance::GuardedMatrix;
using conformance::kernels_for;
using conformance::Placement;
using conformance::ProductCase;

inline testing::AssertionResult is_none(const conformance::Fault& fault) {
  return fault ? testing::AssertionFailure() << *fault : testing::AssertionSuccess();
}

struct Product : conformance::Product {
  using conformance::Product::Product;
  testing::AssertionResult is_right() { return is_none(fault()); }
};

inline testing::AssertionResult every_kernel_is_right(const ProductCase& product, Device device) {
  return is_none(conformance::fault_of_any_kernel(product, device));
}

}  // namespace tegula::test
