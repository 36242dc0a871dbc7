#include "cli/operands.hpp"

#include <algorithm>
#include <cmath>

#include "io/files.hpp"

namespace tegula::cli {

io::Array load(const std::string& name, std::optional<DType> dtype, io::Notes& notes) {
  io::Array stored = io::read(name, notes);
  if (!dtype || *dtype == stored.view().dtype) return stored;
  io::Array rounded(*dtype, stored.view().shape, stored.order());
  copy(stored.view(), rounded.view());
  if (const std::int64_t overflows = count_non_finite(rounded) - count_non_finite(stored); overflows > 0) {
    io::note(notes, name, "warning: rounding to ", *dtype, " overflows ", io::count_of(overflows, "finite value"),
             " to infinity");
  }
  return rounded;
}

std::int64_t count_non_finite(const io::Array& array) {
  const TensorView view = array.view();
  return detail::visit_dtype(view.dtype, [&]<class T>(std::type_identity<T>) {
    const std::span values(static_cast<const T*>(view.data), element_count(view.shape));
    return std::ranges::count_if(values, [](T value) { return !std::isfinite(static_cast<double>(value)); });
  });
}

}  // namespace tegula::cli
