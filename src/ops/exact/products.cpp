// `matmul` by the exact method, with each element a dot product of its own.

#include <tuple>

#include "kernels/gemm/row.hpp"
#include "ops/exact/call.hpp"

namespace tegula::ops {
namespace {

using plan::MatmulProblem;

std::vector<Batch::Axis> axes_of(const MatmulProblem& product) {
  const auto& [a, b, c] = std::tie(product.a, product.b, product.out);
  std::vector rows(product.batch.axes.begin(), product.batch.axes.begin() + product.batch.rank);
  rows.push_back({product.m(), {.a = a.row_stride, .out = c.row_stride, .bias = product.bias.row_stride}});
  rows.push_back({product.n(), {.b = b.col_stride, .out = c.col_stride, .bias = product.bias.col_stride}});
  return plan::simplified(rows);
}

plan::ExactProblem as_sums(const MatmulProblem& product) {
  const std::vector<Batch::Axis> axes = axes_of(product);
  Batch rows{.rank = static_cast<int>(axes.size())};
  std::ranges::copy(axes, rows.axes.begin());
  plan::ExactProblem problem{
      product.out.dtype,
      plan::DenseTerms{product.a.data, product.b.data, true, product.k(), product.a.col_stride, product.b.row_stride},
      {.rows = rows, .out = product.out.data, .bias = product.bias.rows > 0 ? product.bias.data : nullptr}};
  problem.scale(product.alpha, product.beta);
  return problem;
}

}  // namespace

plan::Catalogue<MatmulProblem> exact_product_candidates() {
  plan::Catalogue<MatmulProblem> all;
  for (const plan::Candidate<plan::ExactProblem>& row : exact_catalogue(true)) {
    const auto refusal = [row](const MatmulProblem& product, const DeviceInfo& device) -> std::optional<std::string> {
      if (const std::size_t count = axes_of(product).size(); count > product.batch.axes.size())
        return too_many_axes(count);
      return row.refusal(as_sums(product), device);
    };
    all.push_back(
        {row.name, row.target, refusal,
         [row](const MatmulProblem& product, const DeviceInfo& device) {
           return row.estimate(as_sums(product), device);
         },
         [row](const MatmulProblem& product, runtime::Backend& backend) { return row.plan(as_sums(product), backend); },
         false, [](const MatmulProblem& product) { return kernels::unless_exact(product, false); }});
  }
  return all;
}

}  // namespace tegula::ops
