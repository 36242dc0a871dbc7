// AMD's read of one element of shared memory, for the kernels that need it beside `read_async`. It is here with its
// twin.
#pragma once

#include "tegula/isa/isa.hpp"

#if !TEGULA_ON_GPU
#include "tegula/sim/counted_element.hpp"
#endif

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// As `load_shared`: the compiler waits for the value. But it counts among the reads, so after `read_wait` the next
/// `meet_waves` orders it.
template <class T>
TEGULA_DEVICE T read_counted(SharedAddress address, Site site) {
#if TEGULA_ON_GPU
  return load_shared<T>(address, site);
#else
  T value{};
  sim::read_counted(&value, address, sizeof(T), site);
  return value;
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
