// The products of planes, by Hopper's main loop.

#include "kernels/ozaki/residue_output.hpp"
#include "tegula/gemm/specialized.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

// The largest tiles of the plain products.
constexpr GemmConfig int8_planes{.rows = 128, .cols = 256, .depth = 128, .stages = 4, .cluster_rows = 2};
constexpr GemmConfig fp8_planes{.rows = 192, .cols = 128, .depth = 128, .stages = 4, .consumers = 3, .cluster_cols = 2};

using Int8Planes = SpecializedGemm<std::int8_t, int8_planes, DirectEpilogue<ResidueOutput>>;
using Fp8Planes = SpecializedGemm<fp8_e4m3, fp8_planes, DirectEpilogue<ResidueOutput>>;

TEGULA_KERNEL(ozaki_hopper_int8, Int8Planes);
TEGULA_KERNEL(ozaki_hopper_e4m3, Fp8Planes);

#if !TEGULA_ON_GPU
namespace {

template <class Gemm, const Kernel& kernel>
Launch launch_planes(const ozaki::Products& products, Device device, int resident_blocks) {
  const PlaneOperands<typename Gemm::ATile::Element> in(products);
  const Shifts shifts = Shifts::of(in.batch, &BatchOffsets::b);
  typename Gemm::Arguments arguments{
      .a = {in.a, device, {}},
      .b = {in.b, device, shifts},
      .finish = {products.output},
      .schedule = {static_cast<int>(in.a.rows), products.n, products.k, resident_blocks, in.batch}};
  arguments.b.skip_missing_rows(in.b, device, shifts);
  return {kernel, arguments.schedule.grid(), arguments};
}

}  // namespace
#endif

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
ozaki::ProductKernel hopper_of_planes() { return {&ozaki_hopper_int8, launch_planes<Int8Planes, ozaki_hopper_int8>}; }
ozaki::ProductKernel hopper_of_fp8_planes() {
  return {&ozaki_hopper_e4m3, launch_planes<Fp8Planes, ozaki_hopper_e4m3>};
}
#endif

}  // namespace tegula::kernels
