#include "cpu/convert.hpp"

#include <type_traits>

#include "tegula/formats/element.hpp"

namespace tegula::cpu {
namespace {

template <class From, class To>
void convert_from_axis(std::size_t axis, const From* from, To* to, const TensorView& source, const TensorView& target) {
  if (axis == source.rank()) {
    if constexpr (std::is_same_v<From, To>) {
      *to = *from;
    } else {
      *to = static_cast<To>(static_cast<double>(*from));
    }
    return;
  }
  for (std::int64_t i = 0; i < source.shape[axis]; ++i) {
    convert_from_axis(axis + 1, from + i * source.strides[axis], to + i * target.strides[axis], source, target);
  }
}

}  // namespace

void convert(const TensorView& from, const MutableTensorView& to) {
  detail::visit_dtype(from.dtype, [&]<class From>(std::type_identity<From>) {
    detail::visit_dtype(to.dtype, [&]<class To>(std::type_identity<To>) {
      convert_from_axis(0, static_cast<const From*>(from.data), static_cast<To*>(to.data), from, to);
    });
  });
}

}  // namespace tegula::cpu
