// What every simulated thread can do. These act on the thread that is running, and kernels do not call them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tegula/core/device.hpp"
#include "tegula/layout/shared_use.hpp"
#include "tegula/sim/site.hpp"

namespace tegula::sim {

struct Place {
  unsigned thread = 0;  ///< within its block
  unsigned rank = 0;    ///< of its block within the cluster
  Grid block;
  Grid grid;
};

const Place& place();

/// Not 0, so that an address which forgot its base is caught.
inline constexpr std::uint32_t shared_base = 1024;

using detail::SharedUse;

void read_shared(void* to, std::uint32_t address, std::size_t bytes, Site site);
void write_shared(std::uint32_t address, const void* from, std::size_t bytes, Site site);
/// Sixteen lanes read 8 bytes each, as four rows of 16-bit elements, and each gets a column.
void read_transposing(void* to, std::uint32_t address, Site site);
/// An access that takes its time in the banks, and moves nothing.
void touch_shared(std::uint32_t address, std::size_t bytes, SharedUse use, Site site);
/// The cycles that shared memory has given to the block's warps, each up to when it last met.
std::uint32_t shared_cycles();

void read_global(void* to, const void* address, std::size_t bytes, Site site);
void write_global(void* address, const void* from, std::size_t bytes, Site site);

/// Ends the launch: the kernel asked for a slice that its tile does not have.
[[noreturn]] void refuse_slice(const char* name, int index, int count, Site site);
/// Likewise for a tile that begins before its view.
[[noreturn]] void refuse_corner(std::int64_t row, std::int64_t col, Site site);

enum class Ordering : std::uint8_t { relaxed, release };

/// Adds to an integer in global memory, and gives what it held.
int atomic_add(int* address, int value, Ordering ordering, Site site);
/// These two order nothing, and nobody can wait for them.
std::int64_t atomic_add(std::int64_t* address, std::int64_t value, Site site);
std::uint32_t atomic_add_shared(std::uint32_t address, std::uint32_t value, Site site);
/// Waits until an integer in global memory is at least `value`, and acquires what was released until it got there.
void wait_until(const int* address, int value, Site site);
void release_store(std::uint64_t* address, std::uint64_t value, Site site);
/// Waits until a word in global memory is `value`, and acquires what its last `release_store` released.
void wait_until_equal(const std::uint64_t* address, std::uint64_t value, Site site);
void wait_for_earlier_launches(Site site);

void sync_warp(Site site);
void sync_block(Site site);
void sync_named(int barrier, int threads, Site site);
void pace(int barrier, int threads, bool waits, Site site);
void sync_cluster(Site site);

/// Waits for the warp, whose lanes must all bring one value to one line. It orders no memory.
void agree(unsigned value, Site site);

const void* exchange_bytes(const void* mine, std::size_t bytes, Site site);

/// Waits for the warp, and gives every lane's value, by lane. They last until this lane's next exchange. It orders no
/// memory.
template <class T>
const T* exchange(const T& mine, Site site) {
  static_assert(std::is_trivially_copyable_v<T>);
  return static_cast<const T*>(exchange_bytes(&mine, sizeof(T), site));
}

}  // namespace tegula::sim
