#include <algorithm>
#include <ostream>
#include <utility>

#include "tegula/core/error.hpp"
#include "tegula/core/tensor.hpp"

namespace tegula {

Extents::Extents(std::span<const std::int64_t> values) : size_(values.size()) {
  if (size_ > max_rank) detail::fail(Error::Kind::value, "a tensor has ", size_, " axes; the limit is ", max_rank);
  std::ranges::copy(values, values_.begin());
}

std::ostream& operator<<(std::ostream& stream, const Extents& shape) {
  if (shape.size() == 0) return stream << "a scalar";
  for (std::size_t axis = 0; axis < shape.size(); ++axis) stream << (axis == 0 ? "" : "x") << shape[axis];
  return stream;
}

std::int64_t element_count(const Extents& shape) {
  // Under this, a count of bytes fits 64 bits too. Empty axes count as 1 against it, since strides are made of the
  // rest.
  constexpr std::int64_t limit = std::int64_t{1} << 60;
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) detail::fail(Error::Kind::value, "the shape ", shape, " has a negative extent");
    if (extent > limit / count) detail::fail(Error::Kind::value, "the shape ", shape, " has more than 2^60 elements");
    count *= std::max<std::int64_t>(extent, 1);
    empty = empty || extent == 0;
  }
  return empty ? 0 : count;
}

Extents row_major_strides(const Extents& shape) {
  element_count(shape);  // Refuses a shape whose strides would overflow.
  Extents strides = shape;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

void detail::swap_last_two(Extents& extents) {
  if (extents.size() >= 2) std::swap(extents[extents.size() - 2], extents[extents.size() - 1]);
}

}  // namespace tegula
