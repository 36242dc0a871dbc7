#pragma once

#include <optional>

#include "plan/matmul_problem.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

/// The tensors of a product.
struct MatmulTensors {
  TensorView a;
  TensorView b;
  MutableTensorView out;
  std::optional<TensorView> bias;
};

/// Throws unless the arguments are a product that could be done. Gives the device that it is to run on.
Device check_matmul(const MatmulTensors& tensors, const MatmulOptions& options);

/// Checked tensors as a batch of matrices, by NumPy's rules for vectors and for broadcasting.
plan::MatmulProblem matmul_problem(const MatmulTensors& tensors, const MatmulOptions& options);

}  // namespace tegula::ops
