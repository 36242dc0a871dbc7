#include "conformance/product.hpp"

#include <algorithm>
#include <ostream>
#include <stdexcept>
#include <utility>

#include "conformance/reference.hpp"

namespace tegula::conformance {
namespace {

GuardedMatrix optional_matrix(const std::optional<Placement>& placement, DType dtype, std::int64_t rows,
                              std::int64_t cols, Device device, std::optional<std::int64_t> batch) {
  if (placement) return {dtype, rows, cols, *placement, device, batch};
  return {dtype, 0, 0, {}, Device::cpu()};
}

constexpr std::uint64_t seed_of_out = 77;

}  // namespace

DType ProductCase::out_type() const {
  if (out_dtype) return *out_dtype;
  return matmul_dtype(dtype, b_type(), {.a_scale = a_scale || b_scale ? std::optional(TensorView()) : std::nullopt});
}

bool ProductCase::has_faulty_ends() const {
  if (!group_ends || group_ends->empty()) return false;
  return group_ends->front() < 0 || !std::ranges::is_sorted(*group_ends) || group_ends->back() > m;
}

std::ostream& operator<<(std::ostream& stream, const ProductCase& product) {
  if (product.batch) stream << *product.batch << " of ";
  stream << product.m << 'x' << product.n << 'x' << product.k << ' ' << product.dtype;
  if (product.b_type() != product.dtype) stream << " by " << product.b_type();
  stream << " to " << product.out_type() << ", alpha " << product.alpha << ", beta " << product.beta << ", a "
         << product.a << ", b " << product.b << ", out " << product.out;
  if (product.bias) stream << ", bias " << *product.bias;
  if (product.a_scale) stream << ", a_scale " << *product.a_scale;
  if (product.b_scale) stream << ", b_scale " << *product.b_scale;
  if (product.activation != Activation::none) stream << ", " << name_of(product.activation);
  if (product.batch_invariant) stream << ", batch invariant";
  if (product.group_ends) {
    stream << ", group ends {";
    for (const std::int32_t& end : *product.group_ends)
      stream << (&end == product.group_ends->data() ? "" : ", ") << end;
    stream << '}';
  }
  return stream;
}

Product::Product(ProductCase product, Device device)
    : spec(std::move(product)),
      a(spec.dtype, spec.m, spec.k, spec.a, device, spec.batch),
      b(spec.b_type(), spec.k, spec.n, spec.b, device, spec.b_batch()),
      out(spec.out_type(), spec.m, spec.n, spec.out, device, spec.batch),
      old(optional_matrix(spec.beta != 0 ? std::optional(Placement{}) : std::nullopt, spec.out_type(), spec.m, spec.n,
                          Device::cpu(), spec.batch)),
      bias(optional_matrix(spec.bias, spec.out_type(), spec.group_ends ? 1 : spec.m, spec.n, device, spec.b_batch())),
      a_scale(optional_matrix(spec.a_scale, DType::float32, spec.m, 1, device, spec.batch)),
      b_scale(optional_matrix(spec.b_scale, DType::float32, 1, spec.n, device, spec.b_batch())),
      group_ends_(DType::int32, {spec.group_ends ? std::ssize(*spec.group_ends) : 0}, device) {
  std::mt19937_64 random(spec.m * 1'000'003 + spec.n * 1009 + spec.k);
  for (GuardedMatrix* input : {&a, &b, &bias, &a_scale, &b_scale}) input->randomise(random);
  if (spec.group_ends) copy({spec.group_ends->data(), DType::int32, group_ends_.view().shape}, group_ends_.view());
  random.seed(seed_of_out);
  old.randomise(random);
  reset();
}

void Product::reset() {
  out.clear();
  std::mt19937_64 random(seed_of_out);
  if (spec.beta != 0 || spec.has_faulty_ends()) out.randomise(random);
}

MatmulOptions Product::completed(MatmulOptions options) const {
  options.alpha = spec.alpha;
  options.beta = spec.beta;
  options.activation = spec.activation;
  options.batch_invariant = spec.batch_invariant;
  if (const TensorView rows = bias.view(); spec.bias && spec.group_ends) {
    options.bias = {rows.data, rows.dtype, {rows.shape[0], spec.n}, {rows.strides[0], rows.strides[2]}, rows.device};
  } else if (spec.bias) {
    options.bias = rows;
  }
  if (spec.a_scale) options.a_scale = a_scale.view();
  if (spec.b_scale) options.b_scale = b_scale.view();
  return options;
}

void Product::run(const MatmulOptions& options) const {
  if (spec.group_ends) return grouped_matmul(a.view(), b.view(), group_ends_.view(), out.view(), completed(options));
  matmul(a.view(), b.view(), out.view(), completed(options));
}

Explanation Product::explain(const MatmulOptions& options) const {
  return spec.group_ends
             ? explain_grouped_matmul(a.view(), b.view(), group_ends_.view(), out.view(), completed(options))
             : explain_matmul(a.view(), b.view(), out.view(), completed(options));
}

std::vector<std::string> able_kernels(const Explanation& explanation) {
  std::vector<std::string> names;
  for (const auto& reason : explanation.reasons) {
    if (reason.why.starts_with("estimated")) names.push_back(reason.kernel);
  }
  return names;
}

std::vector<std::string> Product::kernels() const {
  std::vector<std::string> names = able_kernels(explain());
  if (names.empty()) throw std::logic_error("the planner chose a kernel, but gave none an estimate");
  return names;
}

Fault Product::fault() { return Reference(*this).fault_in(out); }

}  // namespace tegula::conformance
