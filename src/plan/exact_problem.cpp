#include "plan/exact_problem.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace tegula::plan {

std::uint64_t bits_of_factor(double factor, DType dtype) {
  if (factor == 0) return 0;
  return dtype == DType::float32 ? std::bit_cast<std::uint32_t>(static_cast<float>(factor))
                                 : std::bit_cast<std::uint64_t>(factor);
}

void ExactProblem::scale(double alpha, double beta) {
  if (alpha == 0) {
    terms = DenseTerms{};
    for (Batch::Axis& axis : results.rows.axes) axis.stride.a = axis.stride.b = 0;
  }
  results.alpha = bits_of_factor(alpha == 0 ? 1 : alpha, dtype);
  results.beta = bits_of_factor(beta, dtype);
  results.is_plain = (alpha == 0 || alpha == 1) && beta == 0 && results.bias == nullptr;
}

double ExactProblem::term_count() const {
  if (const auto* sparse = std::get_if<SparseTerms>(&terms)) return static_cast<double>(sparse->nonzeros);
  std::int64_t in_row = 1;
  if (const auto* dense = std::get_if<DenseTerms>(&terms)) in_row = dense->count();
  if (const auto* stencil = std::get_if<StencilTerms>(&terms)) in_row = stencil->weight_count();
  return static_cast<double>(rows()) * static_cast<double>(in_row);
}

bool ExactProblem::has_interleaved_rows() const {
  const auto* dense = std::get_if<DenseTerms>(&terms);
  if (dense == nullptr || results.rows.rank == 0) return false;
  const BatchOffsets& next = results.rows.axes[0].stride;
  return std::max(std::abs(next.a), std::abs(next.b)) < std::max(std::abs(dense->x_step), std::abs(dense->y_step));
}

Signature ExactProblem::signature() const {
  Signature signature;
  signature.add(dtype, terms.index(), rows(), std::bit_cast<std::uint64_t>(term_count()), results.is_limbs,
                has_interleaved_rows());
  if (const auto* dense = std::get_if<DenseTerms>(&terms)) signature.add(dense->length, dense->has_products);
  if (const auto* sparse = std::get_if<SparseTerms>(&terms)) signature.add(sparse->x_length, sparse->x_step);
  if (const auto* stencil = std::get_if<StencilTerms>(&terms)) {
    for (const StencilTerms::Axis& axis : stencil->axes) signature.add(axis.extent, axis.width);
  }
  return signature;
}

}  // namespace tegula::plan
