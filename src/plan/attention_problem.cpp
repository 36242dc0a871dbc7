#include "plan/attention_problem.hpp"

#include <algorithm>

namespace tegula::plan {

bool AttentionProblem::is_empty() const {
  if (is_backward && grad_sinks.is_present()) return false;
  return entries == 0 || k.heads == 0 || (queries() == 0 && (!is_backward || capacity() == 0));
}

double AttentionProblem::pairs() const {
  if (!is_causal) return static_cast<double>(queries()) * capacity();
  // With `keys`, the last query sees them all, and each before it one fewer.
  const auto triangle = [&](double keys) {
    const double rows = std::clamp<double>(keys, 0, queries());
    return rows * (keys - (rows - 1) / 2);
  };
  return triangle(capacity()) - triangle(static_cast<double>(capacity()) - window);
}

Signature AttentionProblem::signature() const {
  Signature result;
  result.add(dtype, is_backward, is_causal, is_deterministic, is_batch_invariant, entries, window);
  for (const Heads* one : {&q, &k, &v, &out, &grad_out}) {
    result.add(reinterpret_cast<std::uintptr_t>(one->data) % 16, one->entry_stride, one->head_stride, one->row_stride,
               one->col_stride, one->heads, one->rows, one->cols);
  }
  return result;
}

double AttentionProblem::operand_bytes() const {
  double elements = 0;
  for (const Heads* one : {&q, &k, &v, &out, &grad_out, &grad_q, &grad_k, &grad_v})
    elements += static_cast<double>(one->heads) * one->rows * one->cols;
  return elements * entries * static_cast<double>(size_of(dtype));
}

}  // namespace tegula::plan
