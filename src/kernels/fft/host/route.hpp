#pragma once

#include <cstdint>

#include "kernels/fft/arithmetic/residues.hpp"
#include "tegula/core/launch.hpp"

namespace tegula::fft {

struct Kernels {
  const Kernel* lines;
  const Kernel* fill_tables;
  const Kernel* fill_chirps;
  const Kernel* multiply;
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
