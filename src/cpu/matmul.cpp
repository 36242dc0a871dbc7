#include "cpu/matmul.hpp"

#include <type_traits>

#include "tegula/formats/element.hpp"

namespace tegula::cpu {
namespace {

template <class In, class Out>
void multiply(const plan::MatmulProblem& p) {
  using Sum = std::conditional_t<std::is_same_v<In, double>, double, float>;
  const auto* a = static_cast<const In*>(p.a.data);
  const auto* b = static_cast<const In*>(p.b.data);
  for (std::int64_t i = 0; i < p.m(); ++i) {
    for (std::int64_t j = 0; j < p.n(); ++j) {
      Sum sum = 0;
      for (std::int64_t k = 0; k < p.k(); ++k) {
        sum += static_cast<Sum>(a[i * p.a.row_stride + k * p.a.col_stride]) *
               static_cast<Sum>(b[k * p.b.row_stride + j * p.b.col_stride]);
      }
      Out& out = static_cast<Out*>(p.out.data)[i * p.out.row_stride + j * p.out.col_stride];
      out = static_cast<Out>(p.alpha * sum + (p.beta == 0 ? 0 : p.beta * static_cast<double>(out)));
    }
  }
}

void entry(const void* arguments) {
  const auto& problem = *static_cast<const plan::MatmulProblem*>(arguments);
  detail::visit_dtype(problem.a.dtype, [&]<class In>(std::type_identity<In>) {
    detail::visit_dtype(problem.out.dtype, [&]<class Out>(std::type_identity<Out>) { multiply<In, Out>(problem); });
  });
}

constexpr Kernel kernel{.name = "cpu_loops", .host_entry = entry};

}  // namespace

plan::Catalogue<plan::MatmulProblem> matmul_candidates() {
  return {{.name = kernel.name,
           .target = Target::host,
           .refusal = [](const auto&, const auto&) { return std::nullopt; },
           .estimate = [](const auto& p, const auto&) { return 1e-9 * p.m() * p.n() * p.k(); },
           .plan =
               [](const auto& problem, auto&) {
                 return plan::Plan{0, [=](std::byte*) { return std::vector{Launch(kernel, {}, problem)}; }};
               }}};
}

}  // namespace tegula::cpu
