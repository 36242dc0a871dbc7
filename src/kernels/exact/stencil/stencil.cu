#include "kernels/exact/device/row_kernels.hpp"
#include "kernels/exact/stencil/shared_taps.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T>
struct Stencil {
  using Reader = exact::StencilReader<T, GlobalMemory, SharedTaps>;
  using Rounder = RowRounder<Reader>;
  using Arguments = RowsArguments<plan::StencilTerms>;

  struct Shared {
    SharedTaps taps;
    typename Rounder::Shared sums;
  };

  static constexpr int threads = exact_threads;
  static constexpr int blocks = 2;

  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    const int count = shared.taps.template gather<T>(in.terms);
    Rounder::run(in, [&](const Arguments& now) { return Reader{now.terms, shared.taps, count}; }, shared.sums);
  }
};

TEGULA_KERNEL(exact_stencil_f32, Stencil<float>);
TEGULA_KERNEL(exact_stencil_f64, Stencil<double>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
RowKernels stencil_kernels<isa::Facts::id>(DType dtype) {
  return {dtype == DType::float32 ? &exact_stencil_f32 : &exact_stencil_f64};
}
#endif

}  // namespace tegula::kernels
