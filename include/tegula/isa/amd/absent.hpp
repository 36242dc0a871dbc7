// NVIDIA's instructions, which the tiles name on every target. A kernel that reaches one does not compile.
#pragma once

#include <cstdint>

#include "tegula/core/tensor_map.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

using tegula::detail::BoxCorner;
using tegula::detail::TensorMap;

template <class Sum, int Count>
using SumRegisters = Sum[Count];  // NOLINT(*-avoid-c-arrays)

template <class Sum>
TEGULA_DEVICE Sum read_sum(const Sum& sum, Site /*site*/) {
  return sum;
}

template <class Sum>
TEGULA_DEVICE void write_sum(Sum& sum, Sum value, Site /*site*/) {
  sum = value;
}

#define TEGULA_ABSENT __attribute__((device, error("AMD's targets do not have this instruction")))
// NOLINTBEGIN(*-named-parameter)
TEGULA_ABSENT void barrier_init(SharedAddress, int, Site);
TEGULA_ABSENT void fence_barrier_init(Site);
TEGULA_ABSENT void barrier_arrive(SharedAddress, Site);
TEGULA_ABSENT void barrier_arrive_at(SharedAddress, unsigned, Site);
TEGULA_ABSENT void barrier_arrive_expecting(SharedAddress, int, Site);
TEGULA_ABSENT void barrier_wait(SharedAddress, unsigned, Site);
TEGULA_ABSENT void fence_async_proxy(Site);
TEGULA_ABSENT void allow_unwritten(SharedAddress, int);
TEGULA_ABSENT void prefetch_tensor_map(const TensorMap&);
TEGULA_ABSENT void bulk_load(SharedAddress, const TensorMap&, BoxCorner, SharedAddress, bool, Site);
TEGULA_ABSENT void bulk_prefetch(const TensorMap&, BoxCorner);
TEGULA_ABSENT void bulk_multicast(SharedAddress, const TensorMap&, BoxCorner, SharedAddress, std::uint16_t, Site);
TEGULA_ABSENT void bulk_store(const TensorMap&, BoxCorner, SharedAddress, Site);
TEGULA_ABSENT void bulk_add(float*, SharedAddress, int, Site);
TEGULA_ABSENT void bulk_commit(Site);
TEGULA_ABSENT void sync_cluster(Site);
TEGULA_ABSENT void wait_for_earlier_launches(Site);
TEGULA_ABSENT void admit_next_launch();
TEGULA_ABSENT void wgmma_fence(Site);
TEGULA_ABSENT void wgmma_commit(Site);
template <int>
TEGULA_ABSENT void bulk_wait_read(Site);
template <int>
TEGULA_ABSENT void wgmma_wait(Site);
template <int>
TEGULA_ABSENT void shrink_registers();
template <int>
TEGULA_ABSENT void grow_registers();
template <bool>
TEGULA_ABSENT Matrices load_matrices(SharedAddress, Site);
template <bool>
TEGULA_ABSENT void store_matrices(SharedAddress, const Matrices&, Site);
template <class, int, bool, bool, class>
TEGULA_ABSENT void wgmma(void*, std::uint64_t, std::uint64_t, bool, Site);
template <class, int, bool>
TEGULA_ABSENT void wgmma_from_registers(float*, const std::uint32_t*, std::uint64_t, bool, Site);
// NOLINTEND(*-named-parameter)
#undef TEGULA_ABSENT

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
