// Where `matmul` promises the same bits.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "conformance/reference.hpp"
#include "support/devices.hpp"
#include "support/product_case.hpp"
#include "tegula/launch.hpp"

namespace tegula::test {
namespace {

using Repeatability = OnDevice;

TEST_P(Repeatability, ALongKGivesTheSameBitsWhateverTheTimingAndTheWorkspace) {
  Product product({.m = 24, .n = 40, .k = 2100, .out_dtype = DType::float32, .b = conformance::padded_columns},
                  device());
  const conformance::Reference reference(product);
  for (const std::string& kernel : product.kernels()) {
    product.reset();
    product.run({.kernel = kernel});
    EXPECT_TRUE(is_none(reference.fault_in(product.out))) << kernel;
    const auto first = bits_of(product.out);

    product.reset();
    const Simulation otherwise_interleaved({.seed = 12345});
    conformance::DirtyAllocator dirty(device());
    product.run({.kernel = kernel, .allocator = &dirty});
    EXPECT_TRUE(bits_of(product.out) == first) << kernel;
  }
}

/// Multiplies copies of one row by one matrix, in any arrangement.
class SameRow {
 public:
  SameRow(const ProductCase& row, Device device) : one_(row, Device::cpu()), device_(device) {
    one_.run({.device = device});
    EXPECT_TRUE(one_.out.download());
    alone_.resize(row.n);
    copy(one_.out.view(), {alone_.data(), DType::float64, {1, row.n}});
  }

  /// `rows` is [m], or [batch, m]. With `ends`, each group has its own copy of the matrix, as has each entry.
  [[nodiscard]] testing::AssertionResult has_its_bits_among(const Extents& rows,
                                                            const std::vector<std::int32_t>& ends = {}) const {
    const ProductCase& spec = one_.spec;
    const std::int64_t m = rows[rows.size() - 1];
    const std::int64_t entries = rows.size() == 2 ? rows[0] : 1;
    const auto shaped = [&](std::int64_t cols) { return ends.empty() ? Extents{entries, m, cols} : Extents{m, cols}; };
    const Extents a_strides = ends.empty() ? Extents{0, 0, 1} : Extents{0, 1};
    Tensor a(spec.dtype, shaped(spec.k));
    copy({one_.a.view().data, spec.dtype, shaped(spec.k), a_strides}, a.view());
    const TensorView b(one_.b.view().data, spec.dtype, {ends.empty() ? entries : std::ssize(ends), spec.k, spec.n},
                       {0, 1, spec.k});
    Tensor out(spec.out_type(), shaped(spec.n));
    const MatmulOptions options{.alpha = spec.alpha,
                                .bias = TensorView(one_.bias.view().data, spec.out_type(), {spec.n}),
                                .activation = spec.activation,
                                .batch_invariant = true,
                                .device = device_};
    if (ends.empty()) {
      matmul(a.view(), b, out.view(), options);
    } else {
      grouped_matmul(a.view(), b, {ends.data(), DType::int32, {std::ssize(ends)}}, out.view(), options);
    }
    std::vector<double> values(entries * m * spec.n);
    copy(out.view(), {values.data(), DType::float64, out.view().shape});
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (values[i] == alone_[i % spec.n]) continue;
      return testing::AssertionFailure() << "row " << i / spec.n << " of " << rows << " differs, for " << spec;
    }
    return testing::AssertionSuccess();
  }

 private:
  Product one_;
  Device device_;
  std::vector<double> alone_;
};

TEST_P(Repeatability, ABatchInvariantRowHasTheSameBitsInAnyCompany) {
  const bool is_simulated = device().kind() == Device::Kind::sim;
  for (const DType type : {DType::bfloat16, DType::float8_e4m3fn, DType::float32, DType::float64}) {
    // A result in float32 shows the sum's last bits. The one in 16 bits goes through another epilogue.
    for (const DType out : {size_of(type) < 4 ? DType::float32 : type, DType::bfloat16}) {
      if ((size_of(out) == 2 && type != out) || !conformance::is_offered({.dtype = type}, device())) continue;
      const SameRow row({.m = 1,
                         .n = is_simulated ? 24 : 520,
                         .k = is_simulated ? 272 : 2064,
                         .dtype = type,
                         .out_dtype = out,
                         .b = by_columns,
                         .alpha = 0.07,
                         .bias = by_rows,
                         .activation = Activation::gelu,
                         .batch_invariant = true},
                        device());
      for (const std::int64_t m : {7, 64, 300}) EXPECT_TRUE(row.has_its_bits_among({m}));
      if (!is_simulated || type == DType::bfloat16) {
        EXPECT_TRUE(row.has_its_bits_among({3000}));
      }
      EXPECT_TRUE(row.has_its_bits_among({3, 1}));
      EXPECT_TRUE(row.has_its_bits_among({2, 70}));
      if (!is_metal()) {
        EXPECT_TRUE(row.has_its_bits_among({136}, {1, 1, 6, 136}));
      }
    }
  }
}

// On a GPU the planner may choose any of them for some m. On the CPU its choice does not depend on the shape.
TEST_P(Repeatability, EveryKernelThatTakesABatchInvariantProductGivesTheSameBits) {
  if (device() == Device::cpu()) GTEST_SKIP() << "the CPU's instruction sets add in different orders";
  for (const DType type : {DType::bfloat16, DType::float8_e4m3fn, DType::float32}) {
    if (!conformance::is_offered({.dtype = type}, device())) continue;
    Product product({.m = 9,
                     .n = 24,
                     .k = 1040,
                     .dtype = type,
                     .out_dtype = DType::float32,
                     .b = by_columns,
                     .alpha = 0.07,
                     .bias = one_row,
                     .a_scale = by_rows,
                     .b_scale = by_rows,
                     .activation = Activation::gelu,
                     .batch_invariant = true},
                    device());
    product.run();
    const auto chosen = bits_of(product.out);
    for (const std::string& kernel : product.kernels()) {
      product.reset();
      product.run({.kernel = kernel});
      EXPECT_TRUE(bits_of(product.out) == chosen) << kernel << " for " << product.spec;
    }
  }
}

// A fused multiply-add in one kernel would change about one 16-bit result in ten thousand.
TEST_P(Repeatability, AlphaBetaABiasAndAnActivationRoundAlikeInEveryKernel) {
  if (!device().is_gpu()) GTEST_SKIP() << "only a GPU's compiler fuses them";
  using enum Activation;
  for (const auto& [activation, beta] :
       {std::pair(none, 0.0), {none, 0.7}, {relu, 0.0}, {gelu, 0.0}, {gelu_tanh, 0.0}, {silu, 0.0}}) {
    Product product({.m = 1024,
                     .n = 1024,
                     .k = 64,
                     .dtype = DType::float16,
                     .alpha = activation == none ? 0.3 : 1,
                     .beta = beta,
                     .bias = one_row,
                     .activation = activation,
                     .batch_invariant = true},
                    device());
    product.run();
    const auto chosen = bits_of(product.out);
    for (const std::string& kernel : product.kernels()) {
      product.reset();
      product.run({.kernel = kernel});
      EXPECT_TRUE(bits_of(product.out) == chosen) << kernel << " for " << product.spec;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Conformance, Repeatability, every_device(), device_label);

}  // namespace
}  // namespace tegula::test
