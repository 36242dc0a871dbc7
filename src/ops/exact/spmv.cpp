#include <algorithm>
#include <optional>

#include "ops/exact/call.hpp"
#include "ops/explanation.hpp"
#include "ops/views.hpp"

namespace tegula {
namespace {

using ops::ExactCall;

/// Calls `use(span)` with the indices on the host. It waits for any others.
template <class Use>
void on_host(const TensorView& indices, Stream stream, const Use& use) {
  std::optional<Tensor> fetched;
  if (indices.device != Device::cpu()) copy(indices, fetched.emplace(indices.dtype, indices.shape).view(), stream);
  const void* data = fetched ? fetched->view().data : indices.data;
  if (indices.dtype == DType::int32) return use(std::span(static_cast<const std::int32_t*>(data), indices.shape[0]));
  use(std::span(static_cast<const std::int64_t*>(data), indices.shape[0]));
}

void validate(const ExactCall& call, const CsrView& a, Stream stream) {
  std::int64_t first = 0;
  std::int64_t end = 0;
  on_host(a.row_starts, stream, [&](auto starts) {
    for (std::size_t i = 0; i < starts.size(); ++i) {
      const auto refuse = [&](const auto&... why) {
        call.refuse(Error::Kind::value, "row_starts[", i, "] is ", starts[i], ", ", why...);
      };
      if (starts[i] < 0) refuse("which is negative");
      if (starts[i] > a.values.shape[0]) refuse("past the matrix's ", a.values.shape[0], " entries");
      if (i > 0 && starts[i] < starts[i - 1]) refuse("less than the ", starts[i - 1], " before it");
    }
    first = starts.front();
    end = starts.back();
  });
  on_host(a.col_indices, stream, [&](auto all) {
    const auto columns = all.subspan(first, end - first);
    const auto faulty = std::ranges::find_if(columns, [&](std::int64_t one) { return one < 0 || one >= a.cols; });
    if (faulty == columns.end()) return;
    call.refuse(Error::Kind::value, "col_indices[", first + (faulty - columns.begin()), "] is ", *faulty,
                ", outside the matrix's ", a.cols, " columns");
  });
}

ExactCall spmv_call(const CsrView& a, const TensorView& x, const MutableTensorView& result,
                    const SpmvOptions& options) {
  const std::vector<ExactCall::Input> inputs{
      {"values", a.values}, {"x", x}, {"row_starts", a.row_starts}, {"col_indices", a.col_indices}};
  ExactCall call("spmv", inputs, result, options, options.beta != 0);
  call.check_types(2);
  element_count({a.rows});
  element_count({a.cols});
  for (const auto& [name, view] : {inputs[0], inputs[2], inputs[3]}) {
    if (name != "values" && view.dtype != DType::int32 && view.dtype != DType::int64)
      call.refuse(Error::Kind::type, name, " is ", view.dtype, "; it must be int32 or int64");
    if (view.rank() != 1 || !ops::is_dense_row_major(view))
      call.refuse(Error::Kind::value, name, " is ", view.shape, " with strides ", view.strides,
                  "; it must be a contiguous vector");
  }
  if (a.row_starts.shape[0] != a.rows + 1)
    call.refuse(Error::Kind::value, "the matrix has ", a.rows, " rows, so row_starts must have ", a.rows + 1,
                " elements, but it has ", a.row_starts.shape[0]);
  if (a.col_indices.shape != a.values.shape)
    call.refuse(Error::Kind::value, "there are ", a.col_indices.shape[0], " col_indices for ", a.values.shape[0],
                " values");
  if (x.shape != Extents{a.cols})
    call.refuse(Error::Kind::value, "the matrix is ", a.rows, 'x', a.cols, ", so x must be a vector of ", a.cols,
                ", but it is ", x.shape);
  call.check_out_shape({a.rows});
  if (options.validate || x.device == Device::cpu()) validate(call, a, options.stream);

  call.layout = [alpha = options.alpha, beta = options.beta](const ExactCall& self, std::span<const TensorView> in,
                                                             const MutableTensorView& out) {
    const plan::SparseTerms terms{.row_starts = in[2].data,
                                  .columns = in[3].data,
                                  .values = in[0].data,
                                  .has_wide_starts = in[2].dtype == DType::int64 ? 1 : 0,
                                  .has_wide_columns = in[3].dtype == DType::int64 ? 1 : 0,
                                  .nonzeros = in[0].shape[0],
                                  .x = in[1].data,
                                  .x_length = in[1].shape[0],
                                  .x_step = ops::step_of(in[1], 0)};
    const Batch rows{.axes = {{{out.shape[0], {.out = ops::step_of(out, 0)}}}}, .rank = 1};
    plan::ExactProblem problem{out.dtype, terms, {.rows = rows, .out = out.data}};
    self.scale(problem, alpha, beta);
    return problem;
  };
  return call;
}

}  // namespace

void spmv(const CsrView& a, const TensorView& x, const MutableTensorView& out, const SpmvOptions& options) {
  spmv_call(a, x, out, options).run();
}

Explanation explain_spmv(const CsrView& a, const TensorView& x, const TensorView& out, const SpmvOptions& options) {
  return spmv_call(a, x, ops::unwritten(out), options).explain();
}

}  // namespace tegula
