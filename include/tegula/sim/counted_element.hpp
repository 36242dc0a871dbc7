#pragma once

#include <cstddef>
#include <cstdint>

#include "tegula/sim/site.hpp"

namespace tegula::sim {

/// It has its value at once, but other waves see it end as a `read_async` does.
void read_counted(void* to, std::uint32_t address, std::size_t bytes, Site site);

}  // namespace tegula::sim
