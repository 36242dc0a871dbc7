/// From the arguments of `matmul` and `grouped_matmul` to a problem.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "plan/matmul_problem.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

/// The tensors of a product.
struct MatmulTensors {
  TensorView a;
  TensorView b;
  MutableTensorView out;
  std::optional<TensorView> bias{};
  std::optional<TensorView> a_scale{};
  std::optional<TensorView> b_scale{};
  std::optional<TensorView> group_ends{};

  [[nodiscard]] std::string_view operation() const { return group_ends ? "grouped_matmul" : "matmul"; }
};

/// Axes are matched from the last, which is 1. Before its first axis a shape has extents of 1.
inline std::int64_t extent_from_end(const Extents& shape, std::size_t place) {
  return place <= shape.size() ? shape[shape.size() - place] : 1;
}

/// alpha and beta are applied in int32, float32 or float64, and must not become something else there.
void check_factor(std::string_view operation, std::string_view name, double factor, DType out);

/// Likewise, for a method that takes only finite ones.
void check_finite_factor(std::string_view operation, std::string_view name, double factor, DType out, Method method);

/// Throws unless the types go together, and with the options.
void check_matmul_types(const MatmulTensors& tensors, const MatmulOptions& options);
void check_matmul_result(std::string_view operation, DType a, DType b, DType out, bool scaled);

void check_matmul_shapes(const MatmulTensors& tensors);

/// Waits for the stream, and throws if an end is faulty.
void validate_ends(std::string_view operation, const TensorView& group_ends, std::int64_t rows, Stream stream);

/// Throws unless the arguments are a product that could be done. Gives the device that it is to run on.
Device check_matmul(const MatmulTensors& tensors, const MatmulOptions& options);

/// Checked tensors as a batch of matrices, by NumPy's rules for vectors and for broadcasting.
plan::MatmulProblem unfolded_problem(const MatmulTensors& tensors, const MatmulOptions& options);
plan::MatmulProblem matmul_problem(const MatmulTensors& tensors, const MatmulOptions& options);

}  // namespace tegula::ops
