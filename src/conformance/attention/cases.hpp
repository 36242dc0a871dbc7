// Attention that every device must get right.
#pragma once

#include <string>
#include <vector>

#include "conformance/attention/attended.hpp"

namespace tegula::conformance {

/// Between them they reach each size of each kernel, and the edges of its tiles.
std::vector<AttentionCase> attention_cases();

/// Those that can do it. A simulated Hopper lists only its own, since Ampere's are the same code there.
std::vector<std::string> forward_kernels(const AttentionCase& spec, Device device);
std::vector<std::string> backward_kernels(const AttentionCase& spec, Device device, bool deterministic = false);

/// Of any of those kernels.
Fault forward_fault_of(const AttentionCase& spec, Device device);
Fault backward_fault_of(const AttentionCase& spec, Device device);

}  // namespace tegula::conformance
