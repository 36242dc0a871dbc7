// The settings that are in force.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "tegula/core/device.hpp"

namespace tegula::runtime {

inline constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

std::size_t workspace_limit();
/// The limit, or if there is none a quarter of the device's memory.
std::size_t workspace_cap(const DeviceInfo& device);
std::uint64_t sim_seed();

/// The whole number in an environment variable, or `usual` if it is not set. Throws if it holds anything else.
std::uint64_t number_in(const char* variable, std::uint64_t usual);

}  // namespace tegula::runtime
