// What the rows of the main loops that read or write codes share.
#pragma once

#include <cstdint>

#include "kernels/gemm/preparation/preparation.hpp"
#include "kernels/quantized/conversion/launches.hpp"
#include "kernels/quantized/product/kernels.hpp"
#include "kernels/quantized/product/peeling.hpp"

namespace tegula::quantized {

using Test = bool (*)(const plan::MatmulProblem&);

/// As `visit_target`, for code that Hopper has no build of its own of.
template <class Visitor>
auto visit_route(const Route& route, const Visitor& visit) {
  if (route.target == Target::gfx942) return visit.template operator()<Target::gfx942>();
  if (route.target == Target::gfx950) return visit.template operator()<Target::gfx950>();
  return visit.template operator()<Target::sm80>();
}

/// `purpose` ends the sentence "it is for".
inline kernels::Row only_for(kernels::Row row, const char* purpose, Test is_for_it, bool takes_grouped_scales = false) {
  row.mismatch = [=](const plan::MatmulProblem& problem) -> kernels::Refusal {
    if (!is_for_it(problem)) return detail::concat("it is for ", purpose);
    if (takes_grouped_scales || !has_grouped_scales(problem)) return std::nullopt;
    return "it takes no scales in groups";
  };
  return row;
}

/// As `finishing_groups`, which leaves a quantised result to this.
inline kernels::Row finishing_codes(kernels::Row row, const Route& route) {
  row.plan = [route, inner = row.plan](const plan::MatmulProblem& problem, runtime::Backend& backend) {
    if (problem.batch.group_ends == nullptr || !problem.out_blocks) return inner(problem, backend);
    const plan::Plan last{0, [=, &backend](std::byte* /*workspace*/) {
                            return std::vector{Converter(route, backend.info()).finish_groups(problem)};
                          }};
    return plan::in_sequence({inner(problem, backend), last});
  };
  return row;
}

/// A kernel's tiles of a problem. Groups count as `work_of` has them.
struct Tiles {
  Tiles(const kernels::CodeKernel& kernel, const plan::MatmulProblem& problem)
      : work(kernels::work_of(problem, kernel.rows)),
        count(work.entries * ceil_div(work.m, kernel.rows) * ceil_div(work.n, kernel.cols)),
        steps(ceil_div(work.k, kernel.depth)),
        elements(static_cast<double>(ceil_div(steps, work.slices)) * kernel.depth * kernel.cols) {}

  /// Of the multiprocessor that has the most.
  [[nodiscard]] double rounds(const DeviceInfo& device) const {
    return static_cast<double>(ceil_div(count * work.slices, device.processors));
  }

  model::Work work;
  std::int64_t count;
  std::int64_t steps;
  double elements;  ///< of b, in one slice of a tile
};

inline kernels::Refusal refusal_of(const kernels::CodeKernel& kernel, const plan::MatmulProblem& problem) {
  if (problem.batch_invariant) return "it adds in another order than larger products do";
  if (auto why = kernels::too_long(problem)) return why;
  // AMD counts a launch's threads in 32 bits.
  if (kernels::tiles_of(problem, kernel.rows, kernel.cols) * kernel.kernel->threads < std::int64_t{1} << 32)
    return std::nullopt;
  return "it would take 2^32 threads or more";
}

/// Of an operand that has k along its columns, and is a matrix of bytes.
inline kernels::Refusal for_the_copy_engine(const plan::Matrix<const void>& bytes, Shifts entries) {
  const char* flaw = kernels::flaw_for_copy_engine(bytes, entries);
  if (flaw == nullptr) return std::nullopt;
  return detail::concat("the copy engine cannot move an operand's codes: ", flaw);
}

inline plan::Plan plan_of(const kernels::CodeKernel& kernel, const plan::MatmulProblem& problem,
                          runtime::Backend& backend) {
  return {0, [=, &backend](std::byte* /*workspace*/) {
            return std::vector{kernel.launch(problem, backend.info().device, backend.resident_blocks(*kernel.kernel))};
          }};
}

}  // namespace tegula::quantized
