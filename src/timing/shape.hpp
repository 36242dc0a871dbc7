#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tegula/core/dtype.hpp"
#include "tegula/core/method.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::timing {

struct ProductShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  DType dtype = DType::bfloat16;  ///< fp8 operands have a scale each
  Order a_order = Order::row_major;
  Order b_order = Order::col_major;  ///< stored n×k, as a linear layer's weights are
  std::optional<DType> out_dtype{};
  bool fused = false;        ///< with a bias and `gelu_tanh`
  bool cold = false;         ///< launches rotate through copies of b, so that none finds it in the cache
  std::int64_t entries = 1;  ///< of a dense batch
  Method method = Method::automatic;

  [[nodiscard]] DType result_dtype() const;
  [[nodiscard]] double operations() const;
  /// Read and written, if each element moves once.
  [[nodiscard]] double bytes() const;
  [[nodiscard]] std::string label() const;
};

}  // namespace tegula::timing
