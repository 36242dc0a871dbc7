#pragma once

#include <cstdint>
#include <string>

#include "platform.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::bench {

struct ProductShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  DType dtype = DType::bfloat16;
  Order a_order = Order::row_major;
  Order b_order = Order::col_major;  ///< stored n×k, as a linear layer's weights are
  std::optional<DType> out_dtype{};
};

/// A product's operands on a device, filled with seeded normal numbers.
class Product {
 public:
  Product(const ProductShape& shape, Device device);

  [[nodiscard]] TensorView a() const { return in_order(a_.view(), shape_.a_order); }
  [[nodiscard]] TensorView b() const { return in_order(b_.view(), shape_.b_order); }
  [[nodiscard]] MutableTensorView out() { return out_.view(); }

  /// Fills `out` with NaN, launches once, and compares a sample of the result with a higher precision.
  [[nodiscard]] bool is_right(const Contender& contender, Stream stream);

  /// The fastest of the peer's ways whose result is right, if any is.
  std::optional<Contender> best_of_peer(Platform& platform);

 private:
  static TensorView in_order(const TensorView& stored, Order order) {
    return order == Order::row_major ? stored : stored.transposed();
  }

  ProductShape shape_;
  Tensor host_a_;
  Tensor host_b_;
  Tensor host_out_;
  Tensor a_;
  Tensor b_;
  Tensor out_;
};

}  // namespace tegula::bench
