// Every kernel in the catalogue needs each barrier, wait and fence that it has, and the simulator knows it.

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "support/devices.hpp"
#include "support/dropping.hpp"
#include "support/product_case.hpp"
#include "tegula/launch.hpp"

namespace tegula::test {
namespace {

/// Between them they take a kernel round its ring, through many tiles, through the repacking and both epilogues,
/// through a k that can be split, and through groups. The quickest to simulate come first.
std::vector<ProductCase> cases_of(DType type) {
  const auto bytes = static_cast<std::int64_t>(size_of(type));
  const bool is_short = bytes <= 2;
  std::vector<ProductCase> cases{
      {.m = 130, .n = 67, .k = 35, .beta = 1},
      {.m = 140, .n = 24, .k = 16, .b = by_columns, .group_ends = {{5, 135}}},
      {.m = 24, .n = is_short ? 520 : 24, .k = 16, .b = by_columns, .group_ends = {{16, 21}}},
      {.m = 72, .n = 136, .k = 16, .b = by_columns, .bias = one_row, .activation = Activation::relu},
      {.m = 8, .n = is_short ? 1600 : 64, .k = 16, .b = by_columns},
      {.m = 24, .n = 40, .k = 1792 / bytes, .b = by_columns},
      {.m = is_short ? 256 : 128, .n = is_short ? 768 : 64, .k = 640 / bytes, .b = by_columns}};
  for (ProductCase& product : cases) product.dtype = type;
  return cases;
}

/// Each kernel with the cases that it can do, in the first types of which it can do any.
std::map<std::string, std::vector<ProductCase>> cases_by_kernel(Device device) {
  const std::set<std::string> own = conformance::own_kernels(device);
  std::map<std::string, std::vector<ProductCase>> found;
  for (const DType type : {DType::bfloat16, DType::float32, DType::float64, DType::float8_e4m3fn, DType::int8}) {
    for (const ProductCase& product : cases_of(type)) {
      if (!conformance::is_offered(product, device)) continue;
      for (const std::string& kernel : Product(product, device).kernels()) {
        if (!own.contains(kernel)) continue;
        auto& cases = found[kernel];
        if (cases.empty() || cases.front().dtype == type) cases.push_back(product);
      }
    }
  }
  return found;
}

using Synchronisations = OnDevice;

// Rows of the catalogue are instances of a few main loops, so each line of source is tried once, with the first runs
// that reach it.
TEST_P(Synchronisations, EachIsNeededAndNoAccessHasABankConflict) {
  Dropping dropping;
  for (const auto& [kernel, cases] : cases_by_kernel(device())) {
    for (const ProductCase& product : cases) {
      const Dropping::Run run{
          [product, name = kernel] { Product(product, device()).run({.kernel = name}); },
          [product, name = kernel] { return is_none(conformance::fault_of({product, {name}}, device())); }};
      const Simulation whole;
      ASSERT_TRUE(run.is_right());
      dropping.add(whole, run);
      for (const auto& [where, banks] : whole.report.banks) {
        // Apple does not publish its banks.
        if (is_metal()) break;
        // No main loop has one. Hopper's epilogue lets the slices' 32-bit sums meet two to a bank, and says why.
        const bool may_meet = kernel.ends_with("_split") && std::string_view(where.file).ends_with("staged_output.hpp");
        EXPECT_LE(banks.conflicts, may_meet ? 2 * banks.accesses : 0)
            << kernel << " at " << where.file << ':' << where.line << ", for " << product;
      }
    }
  }
  dropping.expect_each_is_needed();
}

TEST_P(Synchronisations, NoOrderOfTheOperandsHasABankConflict) {
  if (is_metal()) GTEST_SKIP() << "Apple does not publish its banks";
  const Simulation simulation;
  for (const DType dtype : {DType::bfloat16, DType::float32, DType::float64}) {
    EXPECT_TRUE(every_kernel_is_right({.m = 128, .n = 128, .k = 64, .dtype = dtype, .a = by_columns}, device()));
  }
  ASSERT_FALSE(simulation.report.banks.empty());
  for (const auto& [where, banks] : simulation.report.banks)
    EXPECT_EQ(banks.conflicts, 0) << where.file << ':' << where.line;
}

// All that sm120 has of its own is for quantised tensors, and is tried with those.
INSTANTIATE_TEST_SUITE_P(Conformance, Synchronisations,
                         testing::Values(Device::sim(Target::sm80), Device::sim(Target::sm90),
                                         Device::sim(Target::sm100), Device::sim(Target::gfx942),
                                         Device::sim(Target::gfx950), Device::sim(Target::apple)),
                         device_label);

}  // namespace
}  // namespace tegula::test
