#pragma once

#include <array>
#include <concepts>
#include <cstdint>

namespace tegula {

/// From the first product of a batch to another, in elements of each of its matrices.
struct BatchOffsets {
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::int64_t out = 0;
  std::int64_t bias = 0;
};

/// Products of one shape, along any number of axes. With no axis it is a single product.
struct Batch {
  struct Axis {
    std::int64_t count = 1;
    BatchOffsets stride;  ///< 0 for a matrix that is broadcast
  };

  std::array<Axis, 6> axes{};  ///< the fastest first
  int rank = 0;

  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t products = 1;
    for (int axis = 0; axis < rank; ++axis) products *= axes[axis].count;
    return products;
  }

  /// It divides in the type of `entry`, which must hold the batch's size.
  template <std::integral Index>
  constexpr BatchOffsets operator()(Index entry) const {
    BatchOffsets offsets;
    for (int axis = 0; axis < rank; ++axis) {
      const auto& [count, stride] = axes[axis];
      const auto at = static_cast<std::int64_t>(entry % static_cast<Index>(count));
      entry /= static_cast<Index>(count);
      offsets = {offsets.a + at * stride.a, offsets.b + at * stride.b, offsets.out + at * stride.out,
                 offsets.bias + at * stride.bias};
    }
    return offsets;
  }
};

}  // namespace tegula
