#include "kernels/complex/rewrite.hpp"

#include "kernels/each.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

TEGULA_KERNEL(rewrite_c64, Each<Rewrite<float, GlobalMemory>>);
TEGULA_KERNEL(rewrite_c128, Each<Rewrite<double, GlobalMemory>>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
const Kernel& rewriting_kernel<isa::Facts::id>(DType dtype) {
  return dtype == DType::complex64 ? rewrite_c64 : rewrite_c128;
}
#endif

}  // namespace tegula::kernels
