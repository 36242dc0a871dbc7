#include "kernels/exact/device/row_kernels.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T>
using Sparse = exact::SparseReader<T, GlobalMemory>;

TEGULA_KERNEL(exact_sparse_f32, RoundRows<Sparse<float>>);
TEGULA_KERNEL(exact_sparse_f64, RoundRows<Sparse<double>>);
TEGULA_KERNEL(exact_sparse_pieces_f32, AddPieces<Sparse<float>>);
TEGULA_KERNEL(exact_sparse_pieces_f64, AddPieces<Sparse<double>>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
RowKernels sparse_kernels<isa::Facts::id>(DType dtype) {
  if (dtype == DType::float32) return {&exact_sparse_f32, &exact_sparse_pieces_f32};
  return {&exact_sparse_f64, &exact_sparse_pieces_f64};
}
#endif

}  // namespace tegula::kernels
