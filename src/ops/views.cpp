#include "ops/views.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>

#include "tegula/core/error.hpp"

namespace tegula::ops {
namespace {

struct Axis {
  std::int64_t extent;
  std::int64_t step;  ///< in bytes, positive
};

/// The bytes of a view that is not empty: its lowest address, and the axes that move, the shortest step first.
struct Footprint {
  std::int64_t first = 0;
  std::int64_t element_bytes = 0;
  std::array<Axis, Extents::max_rank> storage{};
  std::size_t rank = 0;

  [[nodiscard]] std::span<const Axis> axes() const { return {storage.data(), rank}; }

  explicit Footprint(const TensorView& view)
      : first(reinterpret_cast<std::intptr_t>(view.data)),
        element_bytes(static_cast<std::int64_t>(size_of(view.dtype))) {
    for (std::size_t axis = 0; axis < view.rank(); ++axis) {
      if (view.shape[axis] == 1) continue;
      const std::int64_t step = view.strides[axis] * element_bytes;
      if (step < 0) first += step * (view.shape[axis] - 1);
      auto* const place =
          std::ranges::upper_bound(storage.data(), storage.data() + rank, std::abs(step), {}, &Axis::step);
      std::shift_right(place, storage.data() + ++rank, 1);
      *place = {view.shape[axis], std::abs(step)};
    }
  }

  /// The bytes from `first` to the end, leaving out the axes whose steps are multiples of a `period` other than 0.
  [[nodiscard]] std::int64_t span(std::int64_t period = 0) const {
    std::int64_t bytes = element_bytes;
    for (const Axis& axis : axes()) {
      if (period == 0 || axis.step % period != 0) bytes += axis.step * (axis.extent - 1);
    }
    return bytes;
  }
};

bool overlaps_itself(const Footprint& view) {
  if (!view.axes().empty() && view.axes().front().step == 0) return true;
  if (view.axes().size() == 2) {
    // The nearest two elements with one address are this many steps apart on each axis.
    const auto [inner, outer] = std::pair(view.axes()[0], view.axes()[1]);
    const std::int64_t divisor = std::gcd(inner.step, outer.step);
    return outer.step / divisor < inner.extent && inner.step / divisor < outer.extent;
  }
  std::int64_t span = view.element_bytes;
  for (const Axis& axis : view.axes()) {
    if (axis.step < span) return true;
    span += axis.step * (axis.extent - 1);
  }
  return false;
}

}  // namespace

void check_view(std::string_view operation, std::string_view name, const TensorView& view) {
  const auto refuse = [&](const auto&... why) { detail::fail(Error::Kind::value, operation, ": ", name, why...); };
  if (const auto code = static_cast<std::size_t>(view.dtype); code >= detail::dtype_table.size())
    refuse(" has the unknown type ", code);
  if (view.strides.size() != view.rank()) refuse(" has ", view.rank(), " axes but ", view.strides.size(), " strides");
  if (element_count(view.shape) == 0) return;
  if (view.data == nullptr) refuse(" is ", view.shape, " but its data is null");
  if (reinterpret_cast<std::uintptr_t>(view.data) % size_of(part_of(view.dtype)) != 0) {
    refuse(" starts at ", view.data, ", which is not aligned for ", view.dtype);
  }
  // No address space is this large, and under it no sum of byte offsets overflows.
  constexpr std::int64_t reach = std::int64_t{1} << 55;
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t limit = reach / view.shape[axis];
    if (view.shape[axis] > 1 && (view.strides[axis] > limit || view.strides[axis] < -limit)) {
      refuse(" has ", view.shape[axis], " elements at a stride of ", view.strides[axis], ", which no memory can hold");
    }
  }
}

void check_output(std::string_view operation, std::string_view name, const TensorView& view) {
  check_view(operation, name, view);
  if (element_count(view.shape) > 0 && overlaps_itself(Footprint(view))) {
    detail::fail(Error::Kind::value, operation, ": ", name, " is ", view.shape, " with strides ", view.strides,
                 ", so some of its elements share an address");
  }
}

bool may_overlap(const TensorView& a, const TensorView& b) {
  if (a.device != b.device || element_count(a.shape) == 0 || element_count(b.shape) == 0) return false;
  const Footprint x(a);
  const Footprint y(b);
  if (x.first + x.span() <= y.first || y.first + y.span() <= x.first) return false;
  // Modulo one of the steps, each view may still keep to a range of its own, as two blocks of columns do.
  const auto separates = [&](const Axis& axis) {
    const std::int64_t period = axis.step;
    if (period == 0) return false;
    const std::int64_t gap = ((y.first - x.first) % period + period) % period;
    return x.span(period) <= gap && gap + y.span(period) <= period;
  };
  return std::ranges::none_of(x.axes(), separates) && std::ranges::none_of(y.axes(), separates);
}

bool is_dense_row_major(const TensorView& view) {
  const Extents dense = row_major_strides(view.shape);
  for (std::size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != dense[axis]) return false;
  }
  return true;
}

std::int64_t step_of(const TensorView& view, std::size_t axis) {
  return view.shape[axis] > 1 && element_count(view.shape) > 0 ? view.strides[axis] : 0;
}

}  // namespace tegula::ops
