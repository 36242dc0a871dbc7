// What `explain` says of any operation.
#pragma once

#include <iomanip>
#include <string>

#include "plan/chooser.hpp"
#include "tegula/tegula.hpp"

namespace tegula::ops {

template <class Problem>
std::string reason_of(const plan::Verdict<Problem>& verdict) {
  if (verdict.refusal) return *verdict.refusal;
  const auto in_microseconds = [](double seconds) {
    return detail::concat(std::fixed, std::setprecision(1), seconds * 1e6, " us");
  };
  return "estimated at " + in_microseconds(verdict.estimate.seconds) +
         (verdict.tuned_seconds ? "; tuned: the fastest, measured at " + in_microseconds(*verdict.tuned_seconds) : "");
}

template <class Problem>
Explanation explanation_of(const plan::Chooser<Problem>& chooser, const plan::Candidate<Problem>& chosen,
                           const Problem& problem, runtime::Backend& backend) {
  Explanation explanation{.device = backend.info().device, .kernel = chosen.name, .reasons = {}};
  if (!problem.is_empty()) explanation.workspace_bytes = chosen.plan(problem, backend).workspace_bytes;
  for (const auto& verdict : chooser.verdicts(problem, backend))
    explanation.reasons.push_back({verdict.candidate->name, reason_of(verdict)});
  return explanation;
}

/// An explanation launches nothing.
inline MutableTensorView unwritten(const TensorView& out) {
  // NOLINTNEXTLINE(*-const-cast)
  return {const_cast<void*>(out.data), out.dtype, out.shape, out.strides, out.device};
}

}  // namespace tegula::ops
