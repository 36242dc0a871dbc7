// Blackwell's kernels have never run on hardware of ours. So the planner leaves them alone on a device until `tegula
// check` has passed them there, which the tuning file records.
#pragma once

#include <optional>
#include <string>

#include "plan/tuning.hpp"

namespace tegula::plan {

/// Whether the device has such kernels. A simulated one has them on unless TEGULA_SIM_UNPROVEN is 1.
bool needs_proof(const DeviceInfo& device);

/// The entry that turns them on.
Tuning::Key proof_of(const DeviceInfo& device);

/// Why the device's own kernels are off, and how to turn them on; nothing if they are on, or it has none.
std::optional<std::string> lack_of_proof(const DeviceInfo& device, const Tuning& tuning);

/// Turns them on for this process, which is about to check them. It must come before the first product.
void waive_proof();

}  // namespace tegula::plan
