#include "cli/operands.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "io/files.hpp"

namespace tegula::cli {
namespace {

template <class Test>
std::int64_t count_where(const io::Array& array, const Test& test) {
  const TensorView view = array.view();
  return detail::visit_dtype(part_of(view.dtype), [&]<class T>(std::type_identity<T>) {
    const std::span values(static_cast<const T*>(view.data),
                           element_count(view.shape) * size_of(view.dtype) / sizeof(T));
    return std::ranges::count_if(values, [&](T value) { return test(static_cast<double>(value)); });
  });
}

}  // namespace

io::Array rounded(io::Array stored, const std::string& name, std::optional<DType> dtype, io::Notes& notes) {
  if (dtype == DType::int64 || dtype == DType::uint8) {
    detail::fail(Error::Kind::type, *dtype, " is only for ", dtype == DType::int64 ? "indices" : "codes",
                 "; choose another type with --dtype");
  }
  if (!dtype || *dtype == stored.view().dtype) return stored;
  if (is_complex(stored.view().dtype) && !is_complex(*dtype))
    detail::fail(Error::Kind::type, name, ": it is ", stored.view().dtype, ", and --dtype ", *dtype,
                 " would lose its imaginary parts");
  io::Array result(*dtype, stored.view().shape, stored.order());
  copy(stored.view(), result.view());
  if (is_integer(*dtype)) {
    const double end = std::ldexp(1.0, detail::facts_of(*dtype).precision);
    const auto fits = [&](double value) { return value >= -end - 0.5 && value < end - 0.5; };
    if (const std::int64_t lost = count_where(stored, std::not_fn(fits)); lost > 0) {
      io::note(notes, name, "warning: rounding to ", *dtype, " clamps ", io::count_of(lost, "value"), " to its range");
    }
  } else if (const std::int64_t overflows = count_non_finite(result) - count_non_finite(stored); overflows > 0) {
    io::note(notes, name, "warning: rounding to ", *dtype, " overflows ", io::count_of(overflows, "finite value"),
             *dtype == DType::float8_e4m3fn ? " to NaN" : " to infinity");
  }
  return result;
}

io::Array load(const std::string& name, std::optional<DType> dtype, io::Notes& notes) {
  return rounded(io::read(name, notes), name, dtype, notes);
}

std::int64_t count_non_finite(const io::Array& array) {
  return count_where(array, [](double value) { return !std::isfinite(value); });
}

}  // namespace tegula::cli
