// The barriers in shared memory, for the units that signal them.
#pragma once

#include <cstdint>

#include "sim/state.hpp"

namespace tegula::sim {

/// Ends the launch unless the running thread knows that it has been initialised.
Barrier& barrier_at(Block& block, std::uint32_t address, Site site);

/// One arrival, by whoever knows `clock`.
void arrive_at(Barrier& barrier, const Clock& clock, int expected_bytes, Site site);

}  // namespace tegula::sim
