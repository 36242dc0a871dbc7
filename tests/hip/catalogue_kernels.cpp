#include "hip/catalogue_kernels.hpp"

#include <array>
#include <set>

#include "kernels/attention/work.hpp"
#include "kernels/exact/launches.hpp"
#include "kernels/quantized/conversion/stages.hpp"
#include "kernels/quantized/scaled/kernels.hpp"
#include "kernels/quantized/widening/kernels.hpp"
#include "ops/matmul_arguments.hpp"
#include "ops/matmul_choice.hpp"

namespace tegula::test {
namespace {

/// Planning reads no memory, so these are only addresses: aligned, and far apart.
std::byte* address(std::uintptr_t which) {
  return reinterpret_cast<std::byte*>(which << 40U);  // NOLINT(performance-no-int-to-ptr)
}

std::vector<std::array<DType, 3>> type_triples() {
  std::vector<std::array<DType, 3>> triples;
  for (const auto& a : detail::dtype_table) {
    for (const auto& b : detail::dtype_table) {
      for (const auto& out : detail::dtype_table) {
        try {
          ops::check_matmul_result("", a.dtype, b.dtype, out.dtype, false);
          matmul_dtype(a.dtype, b.dtype);
          triples.push_back({a.dtype, b.dtype, out.dtype});
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is no such product
        }
      }
    }
  }
  return triples;
}

std::vector<plan::MatmulProblem> problems() {
  constexpr std::array<std::array<std::int64_t, 3>, 4> shapes{
      {{512, 512, 512}, {255, 257, 259}, {16, 64, 16384}, {64, 64, 3}}};
  std::vector<plan::MatmulProblem> all;
  for (const auto& [a, b, out] : type_triples()) {
    for (const auto& [m, n, k] : shapes) {
      for (const int orders : {0, 1, 2, 3}) {
        const bool a_by_rows = orders % 2 == 0;
        const bool b_by_rows = orders / 2 == 0;
        plan::MatmulProblem problem{{address(1), a, m, k, a_by_rows ? k : 1, a_by_rows ? 1 : m},
                                    {address(2), b, k, n, b_by_rows ? n : 1, b_by_rows ? 1 : k},
                                    {address(3), out, m, n, n, 1}};
        all.push_back(problem);
        if (size_of(a) >= 4) all.emplace_back(problem).method = Method::exact;
        if (is_complex(a)) continue;
        problem.batch.rank = 1;
        problem.batch.axes[0] = {2, {.b = k * n}};
        problem.batch.group_ends = reinterpret_cast<const std::int32_t*>(address(4));
        all.push_back(problem);
      }
    }
  }
  return all;
}

template <Target target>
void add_exact_kernels(std::set<const Kernel*>& found) {
  using namespace kernels;
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const RowKernels& some : {dense_kernels<target>(dtype, false), dense_kernels<target>(dtype, true),
                                   sparse_kernels<target>(dtype), stencil_kernels<target>(dtype)})
      found.insert({some.rounds, some.adds_pieces, some.sums_parts});
    const auto [rounds, carries, clears] = limb_kernels<target>(dtype);
    found.insert({rounds, carries, clears, &scan_kernel<target>(dtype), &brick_kernel<target>(dtype)});
  }
  found.erase(nullptr);
}

template <Target target>
void add_quantized_kernels(std::set<const Kernel*>& found) {
  using namespace kernels;
  const quantized::Stages stages = quantized_stages<target>();
  found.insert({stages.quantize, stages.dequantize, stages.recast, stages.survey, stages.gather, stages.relay,
                stages.finish_groups, run_kernels<target>().quantize, run_kernels<target>().quantize_across,
                run_kernels<target>().dequantize, widening_kernel<target>(Format::mxfp4).kernel,
                widening_kernel<target>(Format::mxfp8).kernel, quantizing_pyramid<target>().instances.front().kernel,
                scaled_on_cdna4(Format::mxfp4, Format::mxfp4).value().kernel});
}

template <Target target>
void add_attention_kernels(std::set<const Kernel*>& found) {
  using namespace attending;
  for (const Instances& some : {portable_forward<target>(), portable_decode<target>(), portable_backward<target>(),
                                ping_pong_forward<target>(), pinned_backward<target>()}) {
    for (const Instance& instance : some) found.insert(instance.kernel);
  }
  const Stages around = stages<target>();
  found.insert({around.merge, around.statistics, around.join_shares, around.sink_gradients});
}

}  // namespace

const std::vector<const Kernel*>& amd_catalogue_kernels() {
  static const std::vector<const Kernel*> kernels = [] {
    std::set<const Kernel*> found;
    for (const plan::MatmulProblem& problem : problems()) {
      for (const Target target : {Target::gfx942, Target::gfx950}) {
        runtime::Backend& backend = runtime::backend_of(Device::sim(target));
        for (const auto& verdict : ops::matmul_chooser().verdicts(problem, backend)) {
          if (verdict.refusal) continue;
          for (const Launch& launch : verdict.candidate->plan(problem, backend).launches(address(5)))
            found.insert(&launch.kernel());
        }
      }
    }
    add_exact_kernels<Target::gfx942>(found);
    add_exact_kernels<Target::gfx950>(found);
    add_quantized_kernels<Target::gfx942>(found);
    add_quantized_kernels<Target::gfx950>(found);
    add_attention_kernels<Target::gfx942>(found);
    add_attention_kernels<Target::gfx950>(found);
    return std::vector(found.begin(), found.end());
  }();
  return kernels;
}

}  // namespace tegula::test
