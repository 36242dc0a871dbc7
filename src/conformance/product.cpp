#include "conformance/product.hpp"

#include <cmath>
#include <ostream>
#include <stdexcept>

namespace tegula::conformance {

std::ostream& operator<<(std::ostream& stream, const ProductCase& product) {
  if (product.batch) stream << *product.batch << " of ";
  stream << product.m << 'x' << product.n << 'x' << product.k << ' ' << product.dtype << " to "
         << product.out_dtype.value_or(product.dtype) << ", alpha " << product.alpha << ", beta " << product.beta
         << ", a " << product.a << ", b " << product.b << ", out " << product.out;
  return product.bias ? stream << ", bias " << *product.bias : stream;
}

Product::Product(const ProductCase& product, Device device)
    : a(product.dtype, product.m, product.k, product.a, device, product.batch),
      b(product.dtype, product.k, product.n, product.b, device, product.batch),
      out(product.out_dtype.value_or(product.dtype), product.m, product.n, product.out, device, product.batch),
      case_(product),
      old_(out.view().dtype, product.beta != 0 ? product.m : 0, product.n, {}, Device::cpu(),
           product.beta != 0 ? product.batch : 0),
      bias_(out.view().dtype, product.bias ? product.m : 0, product.n, product.bias.value_or(Placement{}), device,
            product.bias ? product.batch : 0) {
  std::mt19937_64 random(product.m * 1'000'003 + product.n * 1009 + product.k);
  a.randomise(random);
  b.randomise(random);
  bias_.randomise(random);
  if (product.beta == 0) return;
  std::mt19937_64 same = random;
  out.randomise(random);
  old_.randomise(same);
}

void Product::run(MatmulOptions options) const {
  options.alpha = case_.alpha;
  options.beta = case_.beta;
  if (case_.bias) options.bias = bias_.view();
  matmul(a.view(), b.view(), out.view(), options);
}

Fault Product::fault_at(std::int64_t row, std::int64_t col, std::int64_t entry) const {
  long double sum = 0;
  long double magnitude = 0;
  long double squares = 0;
  for (std::int64_t k = 0; k < case_.k; ++k) {
    const long double term = static_cast<long double>(a(row, k, entry)) * b(k, col, entry);
    sum += term;
    magnitude += std::abs(term);
    squares += sum * sum + term * term;
  }
  const long double old = case_.beta != 0 ? case_.beta * static_cast<long double>(old_(row, col, entry)) : 0;
  const long double bias = case_.bias ? bias_(row, col, entry) : 0;
  const long double expected = case_.alpha * sum + old + bias;

  // Matrix units truncate their sums, so an addition may be off by a whole last place. The worst case, k such errors
  // each as large as the sum of magnitudes, would hide a lost term once k is long. On random data a partial sum in any
  // order stays within a few times the size of these ones, which gives a second, far tighter bound.
  const long double unit = case_.dtype == DType::float64 ? 0x1p-52L : 0x1p-23L;
  const auto k = static_cast<long double>(case_.k);
  const long double summing = unit * std::min(k * magnitude, 8 * std::sqrt(k * squares) + magnitude);
  const long double scaling = 3 * unit * (std::abs(case_.alpha * sum) + std::abs(old) + std::abs(bias));
  const long double before_rounding = std::abs(case_.alpha) * summing + scaling;
  const auto& format = detail::facts_of(out.view().dtype);
  const long double rounding = std::ldexp(
      std::max(std::abs(expected) + before_rounding, std::ldexp(1.0L, format.min_exponent)), -format.precision);
  const double got = out(row, col, entry);
  if (std::abs(got - expected) <= before_rounding + rounding) return std::nullopt;
  return detail::concat('(', row, ", ", col, ") of entry ", entry, " is ", got, ", not ", expected, " within ",
                        before_rounding + rounding, ", for ", case_);
}

Fault Product::fault() {
  if (!out.download()) return detail::concat("memory outside out was written, for ", case_);
  constexpr double budget = 3e7;
  const std::int64_t lines = case_.batch.value_or(1) * case_.m;
  const double share = budget / (static_cast<double>(lines * case_.n) * static_cast<double>(case_.k) + 1);
  std::minstd_rand random(1);
  std::bernoulli_distribution sampled(std::min(share, 1.0));
  for (std::int64_t line = 0; line < lines; ++line) {
    const std::int64_t entry = line / case_.m;
    const std::int64_t row = line % case_.m;
    for (std::int64_t col = 0; col < case_.n; ++col) {
      if (!std::isnan(out(row, col, entry)) && !sampled(random)) continue;
      if (Fault found = fault_at(row, col, entry)) return found;
    }
  }
  return std::nullopt;
}

std::vector<std::string> kernels_for(DType dtype, Device device) {
  const Product probe({.m = 1, .n = 1, .k = 1, .dtype = dtype}, device);
  std::vector<std::string> kernels;
  for (const auto& candidate : explain_matmul(probe.a.view(), probe.b.view(), probe.out.view()).candidates) {
    if (candidate.reason.starts_with("estimated")) kernels.push_back(candidate.kernel);
  }
  if (kernels.empty()) throw std::logic_error("the planner chose a kernel, but gave none an estimate");
  return kernels;
}

Fault fault_of_any_kernel(const ProductCase& product, Device device) {
  for (const std::string& kernel : kernels_for(product.dtype, device)) {
    Product trial(product, device);
    trial.run({.kernel = kernel});
    if (const Fault found = trial.fault()) return *found + ", by " + kernel;
  }
  return std::nullopt;
}

}  // namespace tegula::conformance
