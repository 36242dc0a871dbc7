// What the exact operations share, from their arguments to a launch.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/arrays.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/views.hpp"
#include "plan/axes.hpp"
#include "plan/chooser.hpp"
#include "plan/exact_problem.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

/// With `only_dense`, without the kernels that are for sparse matrices and stencils alone.
plan::Catalogue<plan::ExactProblem> exact_catalogue(bool only_dense = false);
plan::Chooser<plan::ExactProblem>& exact_chooser();

/// The complaint where more axes are left than a batch has.
std::string too_many_axes(std::size_t count);

class ExactCall : Arrays {
 public:
  struct Input {
    std::string_view name;
    TensorView view;
  };

  /// Throws unless the views are sound, on one device, and the output is apart from the others. Of the options it takes
  /// those that `ExactOptions` has.
  template <class Options>
  ExactCall(std::string_view operation, std::vector<Input> inputs, const MutableTensorView& out, const Options& options,
            bool reads_out = false)
      : Arrays(operation, "exact results"),
        given_(std::move(inputs)),
        out_(std::make_unique<MutableTensorView>(out)),
        options_{options.device, options.kernel, options.stream, options.allocator} {
    for (auto& [name, view] : given_) reads(std::string(name), view);
    writes("out", *out_, reads_out);
    place(options_.device);
  }

  using Arrays::refuse;

  /// Throws unless the first `count` inputs have the same one of float32 and float64, and with `and_out` the output
  /// too.
  void check_types(std::size_t count, bool and_out = true) const;
  void check_out_shape(const Extents& shape) const;

  /// Checks the factors, and gives them to the problem.
  void scale(plan::ExactProblem& problem, double alpha, double beta) const;

  /// Simplifies the axes. Throws if too many are left.
  [[nodiscard]] Batch batch_of(std::vector<Batch::Axis> axes) const;
  /// Sets the terms that lie along these axes.
  void lay_lines(plan::DenseTerms& terms, std::vector<Batch::Axis> axes) const;

  void run();
  [[nodiscard]] Explanation explain();

  /// It is given the inputs, in order, and the output, as the device has them.
  std::function<plan::ExactProblem(const ExactCall&, std::span<const TensorView>, const MutableTensorView&)> layout;

 private:
  [[nodiscard]] plan::ExactProblem laid_out() const;

  // The views stay where they are when the call is moved.
  std::vector<Input> given_;
  std::unique_ptr<MutableTensorView> out_;
  ExactOptions options_;
};

/// The same kernels, as rows of the products' catalogue.
plan::Catalogue<plan::MatmulProblem> exact_product_candidates();

}  // namespace tegula::ops
