// The main loops that read or write codes, as the catalogue's rows take them.
#pragma once

#include "kernels/for_targets.hpp"
#include "kernels/gemm/persistent/rows.hpp"
#include "kernels/gemm/pyramid/rows.hpp"

namespace tegula::kernels {

struct CodeKernel {
  const Kernel* kernel;
  int rows;
  int cols;
  int depth;
  Launch (*launch)(const plan::MatmulProblem& problem, Device device, int resident_blocks);
};

/// For a of 16 bits and b of codes.
TEGULA_DECLARE_FOR_TARGETS(CodeKernel, widening_kernel, Format format);
template <>
CodeKernel widening_kernel<Target::sm90>(Format format);

// These have the plain main loops' names, and `BlockOutput` for their epilogue.
TEGULA_DECLARE_FOR_PERSISTENT_TARGETS(PersistentTile, quantizing_persistent);
TEGULA_DECLARE_FOR_TARGETS(PyramidFamily, quantizing_pyramid);

}  // namespace tegula::kernels
