#include "kernels/exact/device/row_kernels.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T, int Factors>
using Dense = exact::DenseReader<T, Factors, GlobalMemory>;

TEGULA_KERNEL(exact_sums_f32, RoundRows<Dense<float, 1>>);
TEGULA_KERNEL(exact_sums_f64, RoundRows<Dense<double, 1>>);
TEGULA_KERNEL(exact_dots_f32, RoundRows<Dense<float, 2>>);
TEGULA_KERNEL(exact_dots_f64, RoundRows<Dense<double, 2>>);
TEGULA_KERNEL(exact_sum_pieces_f32, AddPieces<Dense<float, 1>>);
TEGULA_KERNEL(exact_sum_pieces_f64, AddPieces<Dense<double, 1>>);
TEGULA_KERNEL(exact_dot_pieces_f32, AddPieces<Dense<float, 2>>);
TEGULA_KERNEL(exact_dot_pieces_f64, AddPieces<Dense<double, 2>>);
TEGULA_KERNEL(exact_sum_parts_f32, SumParts<Dense<float, 1>>);
TEGULA_KERNEL(exact_sum_parts_f64, SumParts<Dense<double, 1>>);
TEGULA_KERNEL(exact_dot_parts_f32, SumParts<Dense<float, 2>>);
TEGULA_KERNEL(exact_dot_parts_f64, SumParts<Dense<double, 2>>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
RowKernels dense_kernels<isa::Facts::id>(DType dtype, bool has_products) {
  if (dtype == DType::float32 && has_products) return {&exact_dots_f32, &exact_dot_pieces_f32, &exact_dot_parts_f32};
  if (dtype == DType::float32) return {&exact_sums_f32, &exact_sum_pieces_f32, &exact_sum_parts_f32};
  if (has_products) return {&exact_dots_f64, &exact_dot_pieces_f64, &exact_dot_parts_f64};
  return {&exact_sums_f64, &exact_sum_pieces_f64, &exact_sum_parts_f64};
}
#endif

}  // namespace tegula::kernels
