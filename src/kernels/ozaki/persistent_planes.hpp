// The launch of a product of planes, by a main loop whose blocks stay.
#pragma once

#include "kernels/gemm/persistent/main_loop.hpp"
#include "kernels/ozaki/residue_output.hpp"

#if !TEGULA_ON_GPU
namespace tegula::kernels {
inline namespace TEGULA_TARGET {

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

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
#endif
