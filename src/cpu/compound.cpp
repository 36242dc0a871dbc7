// The stages of Ozaki's product that differ from a GPU's, and the host's build of the others and of complex ones.

#include "cpu/compound.hpp"

#include <iterator>
#include <vector>

#include "cpu/each.hpp"
#include "cpu/exact/bins.hpp"
#include "kernels/complex/rewrite.hpp"
#include "kernels/complex/rows.hpp"
#include "kernels/ozaki/rows.hpp"
#include "kernels/ozaki/stages/decide.hpp"
#include "kernels/ozaki/stages/mend.hpp"

namespace tegula::cpu {
namespace {

using kernels::Patch;
using ozaki::Work;

template <class K>
void measure(const void* arguments) {
  const auto& in = *static_cast<const Work*>(arguments);
  for_each_index(in.count, 20.0 * Patch::lines * in.k, [&](std::int64_t down) {
    const ozaki::Spot spot(in, static_cast<int>(down), 0);
    std::array<ozaki::Survey<K>, Patch::lines> surveys;
    for (int patch = 0; patch < in.k; patch += Patch::length) {
      for (int line = 0; line < Patch::lines; ++line) {
        for (int first = patch; first < std::min(patch + Patch::lanes, in.k); ++first) {
          surveys.at(line).add(
              ozaki::load_cell<K, HostMemory>(in.sides.at(spot.side), spot.line + line, first, Patch::lanes, in.k),
              first);
        }
      }
    }
    for (int line = 0; line < Patch::lines; ++line)
      surveys.at(line).template report<HostMemory>(in, spot.side, spot.line + line);
  });
}

template <class K>
[[gnu::flatten]] void dot(const Work& in, const ozaki::Doubt& doubt) {
  using T = typename K::Number;
  const ozaki::DotReader<K, HostMemory> reader{in};
  std::array<LimbSum<T>, K::parts> sums;
  std::array<unsigned, K::parts> marks{};
  exact::Span span{exact::Limbs<T>::digits, 0};
  for (int part = 0; part < K::parts; ++part) {
    const auto row = reader.row(doubt, part);
    LimbSum<T>& sum = sums.at(part);
    const auto sink = [&sum](const auto& magnitude, bool is_negative, int exponent) {
      sum.add(magnitude, is_negative, exponent);
    };
    exact::Window<exact::Term<T, 2>, HostMemory> window;
    reader.each_run(row, 0, row.count, [&](int count, const auto& read) {
      exact::each_chunk(count, read, 0, 1, [&](const auto& terms) { window.add_exactly(terms, sink); });
      window.flush(sink);
      if (row.count > count) sum.carry();
    });
    marks.at(part) = window.marks();
    span = {std::min(span.first, sum.span().first), std::max(span.end, sum.span().end)};
  }
  const ozaki::Result<K, HostMemory> result(in.results, doubt.row, doubt.col, doubt.entry);
  result.write([&](int part) {
    const auto bits = result.ending(part).round([&](int own, int i) { return sums[own ^ part].limbs[i]; }, span,
                                                exact::Limbs<T>::unit, marks);
    ozaki::swap_ends(marks);
    return bits;
  });
}

template <class K>
void dots(const void* arguments) {
  const auto& in = *static_cast<const Work*>(arguments);
  for_each_index(ozaki::Doubt::count<HostMemory>(in), 1000 + 10.0 * in.k, [&](std::int64_t index) {
    if (ozaki::Doubt::is_left<HostMemory>(in, index)) dot<K>(in, ozaki::Doubt::at<HostMemory>(in, index));
  });
}

template <auto entry>
constexpr Kernel whole{.name = "cpu_ozaki", .host_entry = entry};

template <class T, int Parts, bool IsExact>
ozaki::Stages stages_of() {
  using K = ozaki::Kind<T, Parts, IsExact>;
  return {&each<ozaki::Clear<HostMemory>>,      &whole<measure<ozaki::Kind<T, Parts>>>,
          &each<ozaki::Decide<HostMemory>>,     &each<ozaki::Magnitudes<ozaki::Kind<T, Parts>, HostMemory>>,
          &each<ozaki::Judge<HostMemory>>,      &each<ozaki::Convert<K, HostMemory>>,
          &each<ozaki::Rebuild<K, HostMemory>>, &each<ozaki::AddBack<ozaki::Kind<T, Parts, true>, HostMemory>>,
          &whole<dots<ozaki::Kind<T, Parts>>>};
}

ozaki::Stages stages_for(DType dtype, bool is_exact) {
  ozaki::Stages stages{};
  // NOLINTNEXTLINE(*-macro-parentheses): `T` is a type
#define TEGULA_FIND_STAGES(name, T, parts) \
  if (ozaki::is_type<T, parts>(dtype)) stages = is_exact ? stages_of<T, parts, true>() : stages_of<T, parts, false>();
  TEGULA_IN_OZAKI_TYPES(TEGULA_FIND_STAGES)
#undef TEGULA_FIND_STAGES
  return stages;
}

/// What a GPU does in its product's epilogue. An index is a row of fragments.
struct PlaneSums {
  ozaki::Products products;
  int plane;
  const std::int32_t* sums;
};

void reduce_plane(const void* arguments) {
  const auto& [products, plane, sums] = *static_cast<const PlaneSums*>(arguments);
  if (products.ends[plane] <= plane * products.m) return;
  const ozaki::Reducing& output = products.output;
  const detail::Divisor across = output.across;
  const std::uint32_t slots = ozaki::fragment_side * products.n;
  std::uint8_t* const bytes = output.planes + std::int64_t{plane} * products.m * products.n;
  for_each_index(products.m / ozaki::fragment_side, 5.0 * slots, [&, in = sums, own = plane](std::int64_t band) {
    for (auto slot = static_cast<std::uint32_t>(band * slots); slot < (band + 1) * slots; slot += 4) {
      const Position at = ozaki::position_of<HostMemory::Fragment>(slot, across);
      const std::int32_t* const four = in + (std::int64_t{at.row} * across * ozaki::fragment_side + at.col);
      auto* const word = reinterpret_cast<std::uint32_t*>(bytes + slot);
      HostMemory::store(
          word, ozaki::reduced<HostMemory>(output, output.reductions[own], [four](int i) { return four[i]; }, word));
    }
  });
}

/// One plane at a time, through int32 sums in the workspace.
plan::Plan multiply(const ozaki::Products& products, runtime::Backend& backend, kernels::InnerChooser chooser) {
  const std::int64_t m = products.m;
  const std::int64_t n = products.n;
  const std::int64_t k = products.k;
  const auto plane_of = [=, &backend](int plane, std::byte* sums) {
    const plan::MatmulProblem first{
        {products.a, DType::int8, m, k, k, 1}, {products.b, DType::int8, k, n, 1, k}, {sums, DType::int32, m, n, n, 1}};
    plan::MatmulProblem problem = first.gated_by(products.ends + plane);
    problem.a = problem.a.shifted(plane * m * k);
    problem.b = problem.b.shifted(plane * n * k);
    problem.batch.first_row = plane * products.m;
    return kernels::InnerProduct(chooser, problem, backend).plan();
  };
  return {4 * m * n + plane_of(0, nullptr).workspace_bytes, [=](std::byte* workspace) {
            std::vector<Launch> launches;
            for (int plane = 0; plane < products.planes; ++plane) {
              std::ranges::move(plane_of(plane, workspace).launches(workspace + 4 * m * n),
                                std::back_inserter(launches));
              launches.emplace_back(whole<reduce_plane>, Grid{},
                                    PlaneSums{products, plane, reinterpret_cast<const std::int32_t*>(workspace)});
            }
            return launches;
          }};
}

const Kernel& rewriter(DType dtype) {
  return dtype == DType::complex64 ? each<kernels::Rewrite<float, HostMemory>>
                                   : each<kernels::Rewrite<double, HostMemory>>;
}

}  // namespace

plan::Catalogue<plan::MatmulProblem> compound_candidates(kernels::InnerChooser chooser) {
  const kernels::OzakiRoute route{"cpu_ozaki", Target::host, stages_for,
                                  [chooser](const ozaki::Products& products, runtime::Backend& backend) {
                                    return multiply(products, backend, chooser);
                                  }};
  return {kernels::complex_row("cpu_complex", Target::host, rewriter, chooser), kernels::ozaki_row(route, chooser),
          kernels::complex_dots_row("cpu_exact_complex", route)};
}

}  // namespace tegula::cpu
