#include "cli/array_commands.hpp"

#include "cli/default_device.hpp"
#include "cli/operands.hpp"
#include "io/files.hpp"
#include "runtime/backend.hpp"

namespace tegula::cli {
namespace {

/// One command's way from its files to its result. What can fail at no cost fails before anything is read.
class Command {
 public:
  explicit Command(const ArrayRequest& request) : request_(&request) {
    if (request.output) destination_.emplace(*request.output);
    if (request.device) runtime::backend_of(*request.device);
  }

  /// Gives the options their device, where `explain` works with them.
  template <class Options, class Explain>
  void place(Options& options, const Explain& explain) {
    const auto plan_on = [&](Device device) {
      options.device = device;
      return explain();
    };
    std::vector<PassedOver> passed_over;
    report.kernel = choose_plan(request_->device, request_->kernel, plan_on, passed_over).kernel;
    report.device = runtime::backend_of(*options.device).info();
    for (const auto& [device, reason] : passed_over)
      report.notes.push_back(detail::concat("not on ", device, ": ", reason));
  }

  /// The library knows the arrays by its own names; the user knows them by their files.
  template <class Work>
  auto naming_files(const Work& work, const std::string& types = "f32 or f64") const {
    try {
      return work();
    } catch (const Error& error) {
      std::string files;
      for (const auto& [name, facts] : report.arrays)
        files += detail::concat(files.empty() ? "" : "; ", name, " is ", facts.file.value_or(""));
      const bool is_real =
          std::ranges::none_of(report.arrays, [](const auto& one) { return is_complex(one.second.dtype); });
      const bool can_round = error.kind() == Error::Kind::type && (is_real || types == "c128");
      const std::string hint = can_round ? "; choose " + types + " with --dtype" : "";
      detail::fail(error.kind(), error.what(), hint, " (", files, ')');
    }
  }

  io::Array result_for(DType dtype, const Extents& shape) const {
    if (destination_) destination_->check(shape, dtype);
    return {dtype, shape};
  }

  ArrayReport finish(const io::Array& result, bool inputs_are_finite) {
    const TensorView out = result.view();
    if (const std::int64_t overflows = count_non_finite(result); overflows > 0 && inputs_are_finite)
      report.notes.push_back(
          detail::concat("warning: the result overflows ", out.dtype, " in ", io::count_of(overflows, "element")));
    if (out.rank() == 0) copy(out, {&report.value.emplace(), DType::float64, {}});
    if (destination_) destination_->write(out, report.notes);
    report.arrays.emplace_back("out", ArrayFacts{request_->output, out.shape, out.dtype});
    return std::move(report);
  }

  ArrayReport report;

 private:
  const ArrayRequest* request_;
  std::optional<io::Destination> destination_;
};

/// The shape of x, and what is to be summed. The whole sum of a sparse matrix needs only its entries.
std::pair<Extents, io::Array> read_terms(const SumRequest& request, io::Notes& notes) {
  io::Stored stored = request.axes.empty() ? io::read_as_stored(request.x, notes) : io::read(request.x, notes);
  if (auto* matrix = std::get_if<io::SparseMatrix>(&stored))
    return {Extents{matrix->rows, matrix->cols}, std::move(matrix->values)};
  const Extents shape = std::get<io::Array>(stored).view().shape;
  return {shape, std::get<io::Array>(std::move(stored))};
}

}  // namespace

ArrayReport run_sum(const SumRequest& request) {
  Command command(request);
  ArrayReport& report = command.report;
  auto [whole, terms] = read_terms(request, report.notes);
  const io::Array array = rounded(std::move(terms), request.x, request.dtype, report.notes);
  const TensorView x = array.view();
  report.arrays.emplace_back("x", ArrayFacts{request.x, whole, x.dtype});
  SumOptions options{.kernel = request.kernel};
  if (!request.axes.empty()) options.axes = request.axes;
  const Extents shape = command.naming_files([&] { return sum_shape(x.shape, options); });
  if (shape.size() > 0 && !request.output)
    detail::fail(Error::Kind::value, "sum: the result has the shape ", shape, "; name a file for it with -o FILE");
  io::Array result = command.result_for(x.dtype, shape);
  command.naming_files([&] {
    command.place(options, [&] { return explain_sum(x, result.view(), options); });
    sum(x, result.view(), options);
  });
  return command.finish(result, count_non_finite(array) == 0);
}

ArrayReport run_spmv(const SpmvRequest& request) {
  Command command(request);
  ArrayReport& report = command.report;
  io::SparseMatrix matrix = io::read_sparse(request.a, report.notes);
  const io::Array values = rounded(std::move(matrix.values), request.a, request.dtype, report.notes);
  const io::Array vector = load(request.x, request.dtype, report.notes);
  const CsrView a{matrix.rows, matrix.cols, matrix.row_starts.view(), matrix.columns.view(), values.view()};
  TensorView x = vector.view();
  report.arrays.emplace_back("a", ArrayFacts{request.a, {a.rows, a.cols}, a.values.dtype});
  report.arrays.emplace_back("x", ArrayFacts{request.x, x.shape, x.dtype});
  // Text has no other way to hold a vector.
  if (x.rank() == 2 && (x.shape[0] == 1 || x.shape[1] == 1)) x = {x.data, x.dtype, {element_count(x.shape)}};
  io::Array result = command.result_for(x.dtype, {a.rows});
  SpmvOptions options{.kernel = request.kernel};
  command.naming_files([&] {
    command.place(options, [&] { return explain_spmv(a, x, result.view(), options); });
    spmv(a, x, result.view(), options);
  });
  return command.finish(result, count_non_finite(values) + count_non_finite(vector) == 0);
}

ArrayReport run_fft(const FftRequest& request) {
  Command command(request);
  const io::Array array = load(request.x, request.dtype, command.report.notes);
  const TensorView x = array.view();
  command.report.arrays.emplace_back("x", ArrayFacts{request.x, x.shape, x.dtype});
  io::Array result = command.result_for(DType::complex128, x.shape);
  FftOptions options{.norm = request.norm, .method = request.method, .kernel = request.kernel};
  if (!request.axes.empty()) options.axes = request.axes;
  const auto transform = [&] {
    command.place(options, [&] { return explain_fftn(x, result.view(), options); });
    (request.is_inverse ? ifftn : fftn)(x, result.view(), options);
  };
  command.naming_files(transform, is_complex(x.dtype) ? "c128" : "f64");
  return command.finish(result, count_non_finite(array) == 0);
}

}  // namespace tegula::cli
