#include <algorithm>
#include <numeric>

#include "core/named.hpp"
#include "cpu/fft.hpp"
#include "kernels/fft/rows.hpp"
#include "ops/arrays.hpp"
#include "ops/views.hpp"

namespace tegula {
namespace {

using plan::FftProblem;

plan::Catalogue<FftProblem> fft_catalogue() {
  auto all = fft::gpu_rows();
  std::ranges::copy(cpu::fft_rows(), std::back_inserter(all));
  return all;
}

plan::Chooser<FftProblem>& fft_chooser() {
  // Never destroyed, so that a user's static destructor can still call it.
  static auto& chooser = *new plan::Chooser(fft_catalogue(), plan::Tuning{});
  return chooser;
}

bool is_same_memory(const TensorView& x, const TensorView& out) {
  if (x.data != out.data || x.dtype != out.dtype || x.device != out.device || x.shape != out.shape) return false;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (ops::step_of(x, axis) != ops::step_of(out, axis)) return false;
  }
  return true;
}

class FftCall {
 public:
  FftCall(bool is_inverse, const TensorView& x, const MutableTensorView& out, const FftOptions& options)
      : x_(x), out_(out), options_(&options), arrays_(is_inverse ? "ifftn" : "fftn", "Fourier transforms") {
    ops::check_view(is_inverse ? "ifftn" : "fftn", "x", x);
    is_in_place_ = out.strides.size() == out.rank() && is_same_memory(x, out);
    if (!is_in_place_) arrays_.reads("x", x_);
    arrays_.writes("out", out_, is_in_place_);
    if (x.dtype != DType::complex128 && x.dtype != DType::float64)
      arrays_.refuse(Error::Kind::type, "x is ", x.dtype, "; it must be complex128 or float64");
    if (out.dtype != DType::complex128)
      arrays_.refuse(Error::Kind::type, "out must be complex128, but it is ", out.dtype);
    if (out.shape != x.shape) arrays_.refuse(Error::Kind::value, "out must be ", x.shape, ", but it is ", out.shape);
    if (options.norm > FftNorm::forward)
      arrays_.refuse(Error::Kind::value, "unknown norm ", static_cast<int>(options.norm));
    if (options.method > FftMethod::ozaki)
      arrays_.refuse(Error::Kind::value, "unknown method ", static_cast<int>(options.method));
    mark_axes();
    arrays_.place(options.device);

    problem_.is_from_reals = x.dtype == DType::float64;
    problem_.conjugates_from = !problem_.is_from_reals && x.conjugated != is_inverse;
    problem_.conjugates_to = out.conjugated != is_inverse;
    problem_.divisor = options.norm == FftNorm::ortho                      ? FftProblem::Divisor::root_of_points
                       : (options.norm == FftNorm::backward) == is_inverse ? FftProblem::Divisor::points
                                                                           : FftProblem::Divisor::one;
    problem_.method = static_cast<FftProblem::Method>(options.method);
  }

  void run() {
    arrays_.run(fft_chooser(), [&] { return laid_out(); }, *options_);
  }
  Explanation explain() {
    return arrays_.explain(fft_chooser(), [&] { return laid_out(); }, options_->kernel);
  }

 private:
  void mark_axes() {
    const auto rank = static_cast<std::int64_t>(x_.rank());
    std::vector<std::int64_t> all(rank);
    std::iota(all.begin(), all.end(), 0);
    const std::vector<std::int64_t> axes = options_->axes.value_or(all);
    if (axes.empty() || axes.size() > 3) {
      arrays_.refuse(axes.empty() ? Error::Kind::value : Error::Kind::unsupported,
                     "a transform has one to three axes, not ", axes.size(),
                     options_->axes || axes.empty() ? "" : "; say which to take");
    }
    problem_.rank = x_.rank();
    for (const std::int64_t axis : axes) {
      if (axis < -rank || axis >= rank)
        arrays_.refuse(Error::Kind::value, "x is ", x_.shape, ", so it has no axis ", axis);
      const std::size_t place = axis < 0 ? axis + rank : axis;
      if (std::exchange(problem_.storage.at(place).is_transformed, true))
        arrays_.refuse(Error::Kind::value, "axis ", place, " is named twice");
      if (const std::int64_t length = x_.shape[place]; length < 1 || length > FftProblem::longest) {
        arrays_.refuse(length < 1 ? Error::Kind::value : Error::Kind::unsupported, "axis ", place, " has ", length,
                       " points, and a transform takes from 1 to ", FftProblem::longest);
      }
    }
  }

  [[nodiscard]] FftProblem laid_out() const {
    const TensorView x = is_in_place_ ? TensorView(out_) : x_;
    FftProblem problem = problem_;
    problem.from = x.data;
    problem.to = out_.data;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      FftProblem::Axis& laid = problem.storage.at(axis);
      laid = {x.shape[axis], ops::step_of(x, axis), ops::step_of(out_, axis), laid.is_transformed};
    }
    return problem;
  }

  TensorView x_;
  MutableTensorView out_;
  const FftOptions* options_;
  ops::Arrays arrays_;
  bool is_in_place_ = false;
  FftProblem problem_;
};

constexpr std::array<std::string_view, 3> norm_names{"backward", "ortho", "forward"};
constexpr std::array<std::string_view, 3> method_names{"auto", "fixed", "ozaki"};

}  // namespace

FftNorm parse_fft_norm(std::string_view name) { return named<FftNorm>(name, norm_names, "norm"); }
FftMethod parse_fft_method(std::string_view name) { return named<FftMethod>(name, method_names, "method"); }
std::string_view name_of(FftNorm norm) { return norm_names.at(static_cast<std::size_t>(norm)); }
std::string_view name_of(FftMethod method) { return method_names.at(static_cast<std::size_t>(method)); }

void fftn(const TensorView& x, const MutableTensorView& out, const FftOptions& options) {
  FftCall(false, x, out, options).run();
}
void ifftn(const TensorView& x, const MutableTensorView& out, const FftOptions& options) {
  FftCall(true, x, out, options).run();
}

Explanation explain_fftn(const TensorView& x, const TensorView& out, const FftOptions& options) {
  return FftCall(false, x, ops::unwritten(out), options).explain();
}

}  // namespace tegula
