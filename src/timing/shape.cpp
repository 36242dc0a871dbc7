#include "timing/shape.hpp"

#include "tegula/core/error.hpp"

namespace tegula::timing {

DType ProductShape::result_dtype() const {
  return out_dtype.value_or(dtype == DType::int8 ? DType::int32 : size_of(dtype) == 1 ? DType::bfloat16 : dtype);
}

double ProductShape::operations() const {
  return 2 * static_cast<double>(entries * m) * static_cast<double>(n) * static_cast<double>(k);
}

double ProductShape::bytes() const {
  return static_cast<double>(entries) *
         (static_cast<double>((m + n) * k) * size_of(dtype) + static_cast<double>(m * n) * size_of(result_dtype()));
}

std::string ProductShape::label() const {
  std::string text = detail::concat(m, 'x', n, 'x', k, ' ', detail::facts_of(dtype).short_name);
  if (entries > 1) text = detail::concat(entries, " of ", text);
  if (result_dtype() != dtype) text += detail::concat(" to ", detail::facts_of(result_dtype()).short_name);
  if (a_order != Order::row_major) text += ", A k x m";
  if (b_order != Order::col_major) text += ", B k x n";
  if (fused) text += ", bias, GELU";
  if (cold) text += ", cold";
  return text;
}

}  // namespace tegula::timing
