#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>

#include "tegula/core/device.hpp"
#include "tegula/core/dtype.hpp"

namespace tegula {

/// One number for each axis of a tensor: its shape, or its strides.
class Extents {
 public:
  static constexpr std::size_t max_rank = 8;

  Extents() = default;
  Extents(std::initializer_list<std::int64_t> values) : Extents(std::span(values.begin(), values.size())) {}
  /// Throws past `max_rank` values.
  explicit Extents(std::span<const std::int64_t> values);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return values_.data() + size_; }
  std::int64_t operator[](std::size_t axis) const { return values_[axis]; }
  std::int64_t& operator[](std::size_t axis) { return values_[axis]; }

  friend bool operator==(const Extents& a, const Extents& b) { return std::ranges::equal(a, b); }

 private:
  std::array<std::int64_t, max_rank> values_{};
  std::size_t size_ = 0;
};

/// Writes a shape as "128x64".
std::ostream& operator<<(std::ostream& stream, const Extents& shape);

/// The product of a shape. Throws if an extent is negative, or the product passes 2^60.
std::int64_t element_count(const Extents& shape);

/// The strides of a dense tensor whose last axis is contiguous.
Extents row_major_strides(const Extents& shape);

namespace detail {
void swap_last_two(Extents& extents);
}

/// A tensor that someone else owns. `data` points at element (0, ..., 0). Strides count elements, and may be zero or
/// negative.
template <class Data>
struct BasicTensorView {
  Data* data = nullptr;
  DType dtype = DType::float32;
  Device device;
  Extents shape;
  Extents strides;
  bool conjugated = false;  ///< changes nothing for a real type

  BasicTensorView() = default;

  BasicTensorView(Data* first, DType type, const Extents& extents, const Extents& steps, Device where = {})
      : data(first), dtype(type), device(where), shape(extents), strides(steps) {}

  /// Dense and row-major.
  BasicTensorView(Data* first, DType type, const Extents& extents, Device where = {})
      : BasicTensorView(first, type, extents, row_major_strides(extents), where) {}

  /// A mutable view is also a read-only one.
  template <class Other>
    requires std::convertible_to<Other*, Data*>
  BasicTensorView(const BasicTensorView<Other>& other)  // NOLINT(*-explicit-constructor)
      : BasicTensorView(other.data, other.dtype, other.shape, other.strides, other.device) {
    conjugated = other.conjugated;
  }

  [[nodiscard]] std::size_t rank() const { return shape.size(); }

  /// The same elements with the last two axes swapped. A vector is its own transpose.
  [[nodiscard]] BasicTensorView transposed() const {
    BasicTensorView result = *this;
    detail::swap_last_two(result.shape);
    detail::swap_last_two(result.strides);
    return result;
  }
};

using TensorView = BasicTensorView<const void>;
using MutableTensorView = BasicTensorView<void>;

}  // namespace tegula
