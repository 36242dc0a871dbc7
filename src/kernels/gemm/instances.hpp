// What the host's side of every product shares.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "kernels/gemm/row.hpp"
#include "tegula/gemm/linear_output.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// The host's checked matrix, as a kernel's view.
template <class T, class Data>
GlobalView<T> view_of(const plan::Matrix<Data>& matrix) {
  return {static_cast<T*>(matrix.data), matrix.rows, matrix.cols, matrix.row_stride, matrix.col_stride};
}

/// The arguments of an epilogue for operands of type T, for whichever type the output has. `more` goes between beta and
/// the activation.
template <class T, class Output = LinearOutput<T>, class... More>
Output linear_output(const plan::MatmulProblem& problem, const More&... more) {
  const auto into = [&]<class Out>(Out /*type*/) {
    return Output(OutputViews<Out>{view_of<Out>(problem.out), view_of<const Out>(problem.bias),
                                   view_of<const float>(problem.a_scale), view_of<const float>(problem.b_scale)},
                  problem.alpha, problem.beta, more..., Activate{problem.activation});
  };
  return tile_detail::LinearTerms<T>::visit_type(problem.out.dtype, into);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
