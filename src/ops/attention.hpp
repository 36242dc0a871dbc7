#pragma once

#include "tegula/tegula.hpp"

namespace tegula::ops {

/// As `explain_attention`. It writes nothing.
Explanation explain_attention_backward(const TensorView& q, const TensorView& k, const TensorView& v,
                                       const AttentionResults& results, const AttentionGradients& gradients,
                                       const AttentionOptions& options);

}  // namespace tegula::ops
