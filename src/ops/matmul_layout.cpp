// Checked tensors as the matrices of a problem.

#include "ops/matmul_arguments.hpp"

namespace tegula::ops {
namespace {

/// A view as a batch of matrices, which gains an axis of one element for each that it lacks.
template <class Data>
class Matrices {
 public:
  Matrices(const BasicTensorView<Data>& view, bool has_rows, bool has_cols)
      : view_(&view), has_rows_(has_rows), has_cols_(has_cols), empty_(element_count(view.shape) == 0) {}

  /// One that is absent is a batch of 0×0 matrices.
  Matrices(const std::optional<BasicTensorView<Data>>& view, bool has_rows, bool has_cols) {
    if (view) *this = Matrices(*view, has_rows, has_cols);
  }

  [[nodiscard]] plan::Matrix<Data> first(std::int64_t rows, std::int64_t cols) const {
    if (view_ == nullptr) return {};
    return {view_->data,
            view_->dtype,
            rows,
            cols,
            has_rows_ ? stride(has_cols_ ? 2 : 1) : 0,
            has_cols_ ? stride(1) : 0,
            view_->conjugated && is_complex(view_->dtype)};
  }

  /// The batch's last axis is 1.
  [[nodiscard]] std::int64_t batch_stride(std::size_t place) const {
    return stride(place + (has_rows_ ? 1 : 0) + (has_cols_ ? 1 : 0));
  }

 private:
  /// An axis that is never stepped along gets 0, whatever it had, so that no kernel computes with a stride that was
  /// never checked. That also broadcasts it.
  [[nodiscard]] std::int64_t stride(std::size_t place) const {
    return empty_ || extent_from_end(view_->shape, place) == 1 ? 0 : view_->strides[view_->rank() - place];
  }

  const BasicTensorView<Data>* view_ = nullptr;
  bool has_rows_ = false;
  bool has_cols_ = false;
  bool empty_ = true;
};

/// What is stored is then the conjugate of all that it is made from.
void conjugate(plan::MatmulProblem& problem) {
  for (auto* matrix : {&problem.a, &problem.b, &problem.bias}) matrix->is_conjugated = !matrix->is_conjugated;
  problem.out.is_conjugated = false;
  problem.imaginary_alpha = -problem.imaginary_alpha;
  problem.imaginary_beta = -problem.imaginary_beta;
}

}  // namespace

plan::MatmulProblem unfolded_problem(const MatmulTensors& tensors, const MatmulOptions& options) {
  const bool has_m = tensors.a.rank() > 1;
  const bool has_n = tensors.b.rank() > 1;
  const std::int64_t m = extent_from_end(tensors.a.shape, 2);
  const std::int64_t n = has_n ? extent_from_end(tensors.b.shape, 1) : 1;
  // As in BLAS, an alpha of 0 leaves the operands unread.
  const std::int64_t k = options.alpha == 0.0 ? 0 : extent_from_end(tensors.a.shape, 1);
  const Matrices a(tensors.a, has_m, true);
  const Matrices b(tensors.b, true, has_n);
  const Matrices out(tensors.out, has_m, has_n);
  const Matrices bias(tensors.bias, has_m && !tensors.group_ends, has_n);
  // An empty sum is not scaled, so that an infinite factor gives no NaN.
  const std::optional<TensorView> none;
  const Matrices a_scale(k == 0 ? none : tensors.a_scale, true, true);
  const Matrices b_scale(k == 0 ? none : tensors.b_scale, true, true);

  plan::MatmulProblem problem{.a = a.first(m, k),
                              .b = b.first(k, n),
                              .out = out.first(m, n),
                              .alpha = k == 0 ? 0 : options.alpha.real(),
                              .beta = options.beta.real(),
                              .bias = bias.first(m, n),
                              .a_scale = a_scale.first(m, n),
                              .b_scale = b_scale.first(m, n),
                              .activation = options.activation,
                              .batch_invariant = options.batch_invariant,
                              // With no terms, the ordinary rounding is all that is left to bound.
                              .method = k == 0 && options.method == Method::ozaki ? Method::native : options.method,
                              .imaginary_alpha = k == 0 ? 0 : options.alpha.imag(),
                              .imaginary_beta = options.beta.imag()};
  if (problem.out.is_conjugated) conjugate(problem);
  const auto add_axis = [&](std::size_t place, std::int64_t count) {
    problem.batch.axes.at(problem.batch.rank++) = {
        count,
        {a.batch_stride(place), b.batch_stride(place), out.batch_stride(place), bias.batch_stride(place),
         a_scale.batch_stride(place), b_scale.batch_stride(place)}};
  };

  if (tensors.group_ends) {
    const std::int64_t groups = tensors.b.shape[0];
    // Every row lies past the last end, and an empty sum makes it zero.
    if (groups == 0) return {.a = a.first(m, 0), .b = b.first(0, n), .out = problem.out, .alpha = 0};
    add_axis(1, groups);
    problem.batch.group_ends = static_cast<const std::int32_t*>(tensors.group_ends->data);
    return problem;
  }
  const std::size_t axes = tensors.out.rank() - (has_m ? 1 : 0) - (has_n ? 1 : 0);
  for (std::size_t place = 1; place <= axes; ++place) {
    if (const std::int64_t count = tensors.out.shape[axes - place]; count != 1) add_axis(place, count);
  }
  return problem;
}

plan::MatmulProblem matmul_problem(const MatmulTensors& tensors, const MatmulOptions& options) {
  return unfolded_problem(tensors, options).folded();
}

}  // namespace tegula::ops
