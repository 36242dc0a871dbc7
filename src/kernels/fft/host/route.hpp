#pragma once

#include <algorithm>
#include <span>

#include "kernels/fft/arithmetic/residues.hpp"
#include "kernels/fft/shape.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::fft {

/// A kernel for lines that was compiled for one shape.
struct Instance {
  Shape shape;
  const Kernel* lines = nullptr;
};

struct Kernels {
  const Kernel* lines;
  const Kernel* fill_tables;
  const Kernel* fill_chirps;
  const Kernel* multiply;
  std::span<const Instance> instances{};

  [[nodiscard]] const Kernel& for_lines_of(const Shape& shape) const {
    const auto found = std::ranges::find(instances, shape, &Instance::shape);
    return found != instances.end() ? *found->lines : *lines;
  }
};

/// One method on one target.
struct Route {
  Kernels kernels{};
  bool has_residues = false;
  Digits digits = Digits::int8;
};

}  // namespace tegula::fft

namespace tegula::kernels {

fft::Kernels fixed_fft_kernels();
const Kernel& int8_fft_lines();
const Kernel& fp8_fft_lines();

}  // namespace tegula::kernels
