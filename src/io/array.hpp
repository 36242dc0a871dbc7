#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "tegula/tegula.hpp"

namespace tegula::io {

enum class Order : std::uint8_t { row_major, column_major };

/// A dense tensor on the host, which keeps the order that its file had: the kernels take either.
class Array {
 public:
  /// The elements start with no particular value.
  Array(DType dtype, const Extents& shape, Order order = Order::row_major)
      : memory_(dtype, shape), view_(memory_.view()), order_(order) {
    if (order == Order::row_major) return;
    std::int64_t stride = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      view_.strides[axis] = stride;
      stride *= std::max<std::int64_t>(shape[axis], 1);
    }
  }

  [[nodiscard]] MutableTensorView view() { return view_; }
  [[nodiscard]] TensorView view() const { return view_; }
  [[nodiscard]] Order order() const { return order_; }

  /// All the memory, as elements of the array's own type or as bytes.
  template <class T>
  [[nodiscard]] std::span<T> as() {
    return {static_cast<T*>(view_.data), element_count(view_.shape) * size_of(view_.dtype) / sizeof(T)};
  }

 private:
  Tensor memory_;
  MutableTensorView view_;
  Order order_;
};

}  // namespace tegula::io
