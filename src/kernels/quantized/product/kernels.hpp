// The main loops that read or write codes, as the catalogue's rows take them.
#pragma once

#include "kernels/for_targets.hpp"
#include "kernels/gemm/persistent/rows.hpp"
#include "kernels/gemm/pyramid/rows.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::kernels {

struct CodeKernel {
  const Kernel* kernel;
  int rows;
  int cols;
  int depth;
  Launch (*launch)(const plan::MatmulProblem& problem, Device device, int resident_blocks);
};

/// A matrix of codes with k along its columns, as one of bytes.
inline plan::Matrix<const void> as_bytes(plan::Matrix<const void> codes, Format format) {
  codes.cols = ceil_div(codes.cols, detail::codes_in_byte(format));
  return codes;
}

// These have the plain main loops' names, and `BlockOutput` for their epilogue.
TEGULA_DECLARE_FOR_PERSISTENT_TARGETS(PersistentTile, quantizing_persistent);
TEGULA_DECLARE_FOR_TARGETS(PyramidFamily, quantizing_pyramid);

}  // namespace tegula::kernels
