#include "cli/matmul.hpp"

#include "cli/operands.hpp"
#include "io/files.hpp"
#include "ops/staging.hpp"
#include "runtime/backend.hpp"

namespace tegula::cli {
namespace {

struct Product {
  TensorView a;
  TensorView b;
  MutableTensorView out;
};

/// The library calls the operands a and b; the user knows them by their files.
Extents result_shape(const MatmulRequest& request, const TensorView& a, const TensorView& b) {
  const std::string files = detail::concat(" (a is ", request.a, request.transpose_a ? ", transposed" : "", "; b is ",
                                           request.b, request.transpose_b ? ", transposed" : "", ')');
  if (a.rank() > 2 || b.rank() > 2) {
    detail::fail(Error::Kind::unsupported, "matmul: a is ", a.shape, " and b is ", b.shape,
                 "; the command takes matrices and vectors, not batches", files);
  }
  Extents shape;
  try {
    shape = matmul_shape(a.shape, b.shape);
  } catch (const Error& error) {
    detail::fail(error.kind(), error.what(), files);
  }
  try {
    matmul_dtype(a.dtype, b.dtype);
  } catch (const Error&) {
    detail::fail(Error::Kind::type, "matmul: a is ", a.dtype, " and b is ", b.dtype,
                 a.dtype == b.dtype ? "; choose another type with --dtype" : "; choose one type with --dtype", files);
  }
  return shape;
}

/// Runs the product, and gives its seconds without those of the transfers.
double multiply(const Product& host, Device device, Method method, const std::string& kernel) {
  const auto timed = [&](const Product& product) {
    const auto run = [&] { matmul(product.a, product.b, product.out, {.method = method, .kernel = kernel}); };
    // A GPU loads a kernel's code at its first launch.
    if (device.is_gpu()) run();
    return runtime::backend_of(device).time({}, run);
  };
  if (device == Device::cpu()) return timed(host);
  ops::Staging there(device, {});
  const Product sent{there.send(host.a), there.send(host.b), there.room_for(host.out)};
  const double seconds = timed(sent);
  there.fetch(sent.out, host.out);
  return seconds;
}

/// The multiply-adds that a check may take: a few seconds of one core. Each costs more in double-double.
std::int64_t check_budget(DType dtype) { return std::int64_t{1} << (dtype == DType::float64 ? 30 : 32); }

}  // namespace

MatmulReport run_matmul(const MatmulRequest& request) {
  // What can fail at no cost fails before the operands are read.
  std::optional<io::Destination> destination;
  if (request.output) destination.emplace(*request.output);
  if (request.device) runtime::backend_of(*request.device);

  io::Notes notes;
  const io::Array left = load(request.a, request.dtype, notes);
  std::optional<io::Array> other;
  const io::Array& right = request.b == request.a ? left : other.emplace(load(request.b, request.dtype, notes));
  const TensorView a = request.transpose_a ? left.view().transposed() : left.view();
  const TensorView b = request.transpose_b ? right.view().transposed() : right.view();
  const Extents shape = result_shape(request, a, b);
  const DType dtype = request.out_dtype.value_or(matmul_dtype(a.dtype, b.dtype));
  if (destination) destination->check(shape, dtype);
  if (request.check && is_complex(dtype))
    detail::fail(Error::Kind::unsupported, "matmul: --check takes no complex numbers; compare with --method exact");
  io::Array result(dtype, shape);
  const Product product{a, b, result.view()};

  MatmulReport report{.a = {request.a, a.shape, a.dtype},
                      .b = {request.b, b.shape, b.dtype},
                      .out = {request.output, shape, product.out.dtype},
                      .explain = request.explain};
  const auto plan_on = [&](Device device) {
    return explain_matmul(product.a, product.b, product.out,
                          {.method = request.method, .device = device, .kernel = request.kernel});
  };
  report.plan = choose_plan(request.device, request.kernel, plan_on, report.passed_over);
  report.device = runtime::backend_of(report.plan.device).info();
  report.seconds = multiply(product, report.plan.device, request.method, report.plan.kernel);
  const double operations =
      (is_complex(dtype) ? 8 : 2) * static_cast<double>(element_count(shape)) * static_cast<double>(b.shape[0]);
  report.flops = report.seconds > 0 ? operations / report.seconds : 0;

  const std::int64_t overflows = count_non_finite(result);
  if (overflows > 0 && count_non_finite(left) + count_non_finite(right) == 0) {
    notes.push_back(detail::concat("warning: the product overflows ", product.out.dtype, " in ",
                                   io::count_of(overflows, "element")));
  }
  if (request.check) report.accuracy = ops::matmul_accuracy(a, b, product.out, check_budget(a.dtype));
  if (destination) destination->write(product.out, notes);
  report.notes = std::move(notes);
  return report;
}

}  // namespace tegula::cli
