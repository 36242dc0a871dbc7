// The kernels of Ozaki's product, as the host finds them.
#pragma once

#include "kernels/for_targets.hpp"
#include "kernels/ozaki/work.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::ozaki {

/// For one type and one promise. Each takes a `Work`.
struct Stages {
  const Kernel* clear;
  const Kernel* measure;
  const Kernel* decide;
  const Kernel* magnitudes;
  const Kernel* judge;
  const Kernel* convert;
  const Kernel* rebuild;
  const Kernel* add_back;
  const Kernel* dots;
};

/// Calls `X(name, type, parts)` for each type of number.
#define TEGULA_IN_OZAKI_TYPES(X) X(f32, float, 1) X(f64, double, 1) X(c64, float, 2) X(c128, double, 2)

template <class T, int Parts>
constexpr bool is_type(DType dtype) {
  return size_of(dtype) == sizeof(T) * Parts && is_complex(dtype) == (Parts == 2);
}

/// A product of planes, and the launch of it on a device that holds so many of its blocks.
struct ProductKernel {
  const Kernel* kernel;
  Launch (*launch)(const Products& products, Device device, int resident_blocks);
};

}  // namespace tegula::ozaki

namespace tegula::kernels {

// Each sets those of its own file.
TEGULA_DECLARE_FOR_TARGETS(void, find_operand_stages, ozaki::Stages& stages, DType dtype, bool is_exact);
TEGULA_DECLARE_FOR_TARGETS(void, find_result_stages, ozaki::Stages& stages, DType dtype, bool is_exact);
TEGULA_DECLARE_FOR_TARGETS(ozaki::ProductKernel, pyramid_of_planes);

TEGULA_DECLARE_FOR_PERSISTENT_TARGETS(ozaki::ProductKernel, persistent_of_planes);
ozaki::ProductKernel hopper_of_fp8_planes();

}  // namespace tegula::kernels
