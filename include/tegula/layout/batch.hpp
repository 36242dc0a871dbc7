#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>

namespace tegula {

/// From the first product of a batch to another, in elements of each of its matrices.
struct BatchOffsets {
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::int64_t out = 0;
  std::int64_t bias = 0;
  std::int64_t a_scale = 0;
  std::int64_t b_scale = 0;
};

/// Products of one shape, along any number of axes. With no axis it is a single product.
struct Batch {
  struct Axis {
    std::int64_t count = 1;
    BatchOffsets stride;  ///< 0 for a matrix that is broadcast
  };

  std::array<Axis, 6> axes{};  ///< the fastest first
  int rank = 0;
  /// Above 1, it is the count of the fastest axis, whose entries each take one slice of k. See `steps_of`.
  int slices = 1;
  /// On the device. With these there is one axis, and entry g has only the rows from the end before it to its own.
  const std::int32_t* group_ends = nullptr;
  int first_row = 0;  ///< of the matrices, as the ends count rows: they may be a slab of a larger product

  /// @internal
  /// Where a group that begins at `begin` ends within matrices of `rows`. An end that falls or passes them is clamped.
  [[nodiscard]] constexpr int row_of_end(std::int32_t end, int begin, int rows) const {
    return end < first_row + begin ? begin : end - first_row < rows ? end - first_row : rows;
  }

  [[nodiscard]] constexpr std::int64_t size() const {
    std::int64_t products = 1;
    for (int axis = 0; axis < rank; ++axis) products *= axes[axis].count;
    return products;
  }

  /// @internal
  struct Steps {
    int first = 0;
    int count = 0;
  };

  /// @internal
  /// An entry's share of the `steps` of k. None is empty, as long as there are no more slices than steps.
  [[nodiscard]] constexpr Steps steps_of(unsigned entry, int steps) const {
    if (slices == 1) return {0, steps};
    const int slice = static_cast<int>(entry % slices);
    const int longer = steps % slices;
    return {slice * (steps / slices) + (slice < longer ? slice : longer), steps / slices + (slice < longer ? 1 : 0)};
  }

  /// It divides in the type of `entry`, which must hold the batch's size.
  template <std::integral Index>
  constexpr BatchOffsets operator()(Index entry) const {
    BatchOffsets offsets;
    for (int axis = 0; axis < rank; ++axis) {
      const auto& [count, stride] = axes[axis];
      const auto at = static_cast<std::int64_t>(entry % static_cast<Index>(count));
      entry /= static_cast<Index>(count);
      offsets = {offsets.a + at * stride.a,
                 offsets.b + at * stride.b,
                 offsets.out + at * stride.out,
                 offsets.bias + at * stride.bias,
                 offsets.a_scale + at * stride.a_scale,
                 offsets.b_scale + at * stride.b_scale};
    }
    return offsets;
  }
};

/// The shifts that a bulk view must reach, in elements: from 0 to `span`, and multiples of any power of two that
/// `multiples` is one of. For a batch, `multiples` is the OR of its strides.
struct Shifts {
  std::int64_t multiples = 0;
  std::int64_t span = 0;

  /// Those of one matrix of a batch, such as `&BatchOffsets::a`.
  static constexpr Shifts of(const Batch& batch, std::int64_t BatchOffsets::* matrix) {
    Shifts shifts;
    for (int axis = 0; axis < batch.rank; ++axis) {
      if (batch.axes[axis].count < 2) continue;
      shifts.multiples |= batch.axes[axis].stride.*matrix;
      shifts.span += (batch.axes[axis].count - 1) * (batch.axes[axis].stride.*matrix);
    }
    return shifts;
  }

  /// @internal
  /// The copy engine's third axis steps by a power of two, so a batch of any number of axes lies along it.
  [[nodiscard]] constexpr int step_bits() const {
    return std::countr_zero(static_cast<std::uint64_t>(multiples == 0 ? 16 : multiples | std::int64_t{1} << 32U));
  }

  /// @internal
  /// The length of that axis; 0 if a stride is negative.
  [[nodiscard]] constexpr std::int64_t steps() const { return multiples < 0 ? 0 : (span >> step_bits()) + 1; }
};

}  // namespace tegula
