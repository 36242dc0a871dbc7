// What the files of the pyramid's instances share. The main loop is in tegula/gemm/pyramid.hpp.
#pragma once

#include "kernels/gemm/orders.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/gemm/pyramid.hpp"

#if !TEGULA_ON_GPU
#include "kernels/gemm/instances.hpp"
#include "kernels/gemm/pyramid/rows.hpp"
#endif

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class T, PyramidConfig config>
using LinearPyramid = PyramidGemm<T, config, LinearOutput<T>>;

#if !TEGULA_ON_GPU
template <const Kernel& kernel, template <class, PyramidConfig, class...> class Gemm, class T, PyramidConfig config,
          class Output, class... Rest>
PyramidInstance pyramid_instance(const Gemm<T, config, Output, Rest...>& /*gemm*/) {
  const auto launch = [](const plan::MatmulProblem& problem, int resident_blocks) {
    const typename Gemm<T, config, Output, Rest...>::Arguments arguments{
        view_of<const T>(problem.a), view_of<const T>(problem.b.transposed()), linear_output<T, Output>(problem),
        problem.batch, resident_blocks};
    return Launch(kernel, arguments.grid(), arguments);
  };
  return {dtype_of<T>, config, &kernel, launch};
}

#define TEGULA_LIST(name, ...) pyramid_instance<name>(__VA_ARGS__{}),
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
