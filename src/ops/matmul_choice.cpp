#include "ops/matmul_choice.hpp"

#include <algorithm>
#include <iterator>

#include "cpu/compound.hpp"
#include "cpu/matmul.hpp"
#include "cpu/quantized.hpp"
#include "kernels/complex/rows.hpp"
#include "kernels/gemm/catalogue.hpp"
#include "kernels/ozaki/rows.hpp"
#include "kernels/quantized/rows.hpp"
#include "ops/exact/call.hpp"

namespace tegula::ops {
namespace {

/// A main loop is the native method, for real numbers. Metal has no other rows, so its own must say what it lacks.
kernels::Row as_native(kernels::Row row) {
  if (row.target != Target::apple) {
    row.mismatch = [](const plan::MatmulProblem& problem) { return kernels::unless_native(problem, false); };
    return row;
  }
  row.refusal = [own = row.refusal](const plan::MatmulProblem& problem, const DeviceInfo& device) -> kernels::Refusal {
    if (!kernels::unless_native(problem, false)) return own(problem, device);
    const bool lacks_type = is_complex(problem.a.dtype);
    return detail::concat("Metal has no kernel for ", lacks_type ? "" : "the method ",
                          lacks_type ? name_of(problem.a.dtype) : name_of(problem.method), "; use the cpu");
  };
  return row;
}

void keep_to_plain_matrices(kernels::Row& row) {
  row.mismatch = [own = row.mismatch](const plan::MatmulProblem& problem) {
    if (problem.is_quantized()) return kernels::Refusal("it is not for quantised tensors");
    return own ? own(problem) : std::nullopt;
  };
}

plan::Catalogue<plan::MatmulProblem> catalogue() {
  plan::Catalogue<plan::MatmulProblem> all;
  for (const auto& some : {kernels::persistent_candidates(), kernels::pyramid_candidates()})
    std::ranges::transform(some, std::back_inserter(all), as_native);
  for (const auto& some : {kernels::complex_candidates(matmul_chooser), kernels::ozaki_candidates(matmul_chooser),
                           cpu::compound_candidates(matmul_chooser), exact_product_candidates()})
    std::ranges::copy(some, std::back_inserter(all));
  std::ranges::for_each(all, keep_to_plain_matrices);

  plan::Catalogue<plan::MatmulProblem> on_host;
  for (const kernels::Row& row : cpu::matmul_candidates()) on_host.push_back(quantized::reading_codes(as_native(row)));
  all.insert(all.begin(), on_host.begin(), on_host.end());

  std::vector<quantized::Route> routes = quantized::gpu_routes();
  routes.push_back(cpu::quantized_route());
  for (const quantized::Route& route : routes)
    std::ranges::copy(quantized::compound_rows(route, matmul_chooser), std::back_inserter(all));
  std::ranges::copy(quantized::main_loop_rows(), std::back_inserter(all));
  return all;
}

}  // namespace

plan::Chooser<plan::MatmulProblem>& matmul_chooser() {
  // Never destroyed, so that a user's static destructor can still multiply.
  static auto& chooser = *new plan::Chooser(catalogue(), plan::stored_tuning());
  return chooser;
}

}  // namespace tegula::ops
