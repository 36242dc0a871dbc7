// Every kernel in the catalogue needs each barrier, wait and fence that it has, and the simulator knows it.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/product_case.hpp"
#include "tegula/launch.hpp"

namespace tegula::test {
namespace {

/// Between them they take a kernel round its ring, through several tiles, and through the repacking and both epilogues.
constexpr std::array<ProductCase, 2> cases{
    {{.m = 256, .n = 768, .k = 320, .b = {.order = Order::col_major}}, {.m = 130, .n = 131, .k = 67, .beta = 1}}};

using Synchronisations = OnDevice;

TEST_P(Synchronisations, TheSimulatorObjectsWhenAnyOneIsDropped) {
  for (const std::string& kernel : kernels_for(DType::bfloat16, device())) {
    Simulation whole;
    for (const ProductCase& product : cases) Product(product, device()).run({.kernel = kernel});
    ASSERT_FALSE(whole.report.synchronisations.empty());

    for (const Synchronisation& dropped : whole.report.synchronisations) {
      const Simulation without({.drop = dropped});
      if (dropped.kind == Synchronisation::pacing) {
        for (const ProductCase& product : cases) EXPECT_TRUE(every_kernel_is_right(product, device()));
        continue;
      }
      const auto objects = [&](const ProductCase& product) {
        return error_of([&] { Product(product, device()).run({.kernel = kernel}); }) != "(no error)";
      };
      EXPECT_TRUE(std::ranges::any_of(cases, objects))
          << kernel << " ran without the " << dropped.kind << " at " << dropped.where.file << ':' << dropped.where.line;
    }
  }
}

TEST_P(Synchronisations, NoKernelHasABankConflict) {
  Simulation simulation;
  for (const ProductCase& product : cases) EXPECT_TRUE(every_kernel_is_right(product, device()));
  ASSERT_FALSE(simulation.report.banks.empty());
  for (const auto& [where, banks] : simulation.report.banks)
    EXPECT_EQ(banks.conflicts, 0) << where.file << ':' << where.line;
}

INSTANTIATE_TEST_SUITE_P(Conformance, Synchronisations,
                         testing::Values(Device::sim(Target::sm80), Device::sim(Target::sm90)), device_label);

}  // namespace
}  // namespace tegula::test
