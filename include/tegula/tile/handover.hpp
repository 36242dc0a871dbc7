#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>

#include "tegula/core/integers.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/registers/tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Slots in global memory, by which a warp hands its share of a sum to the warp in the same place of another block. The
/// giver's block must have a lower index, so that it is sure to have started. Each slot that is given must be taken,
/// and only once in a launch.
///
/// The memory need not be cleared. A full slot is marked by 64 bits that other data match once in 2^64, and taking it
/// wipes the mark.
template <AnyRegisterTile Sum>
class Handover {
  using Element = typename Sum::Element;
  using Chunk = isa::Run<Element, 16 / sizeof(Element)>;
  static constexpr int in_chunk = 16 / sizeof(Element);
  static constexpr int chunks = Sum::elements / in_chunk;
  static constexpr std::uint64_t mark = 0xffb7'4e1d'7fc9'a365;

 public:
  /// The mark has a line of the cache to itself.
  static constexpr std::size_t slot_bytes = 128 + chunks * sizeof(Chunk) * Warp::threads;

  Handover() = default;
  constexpr explicit Handover(std::byte* memory) : memory_(memory) {}

  TEGULA_DEVICE void give(const Sum& sum, int slot, Site site = {}) const {
    TEGULA_UNROLL
    for (int i = 0; i < chunks; ++i) {
      Chunk chunk;
      TEGULA_UNROLL
      for (int j = 0; j < in_chunk; ++j) chunk.values[j] = sum.get(i * in_chunk + j, site);
      isa::store_global(chunks_of(slot) + i * Warp::threads, chunk, site);
    }
    Warp::sync(site);
    isa::release_store(mark_of(slot), mark, site);
  }

  /// Waits for `count` slots, at most 32 and `stride` apart, and adds them to the sum in that order.
  template <int SpareRegisters = 96>
  TEGULA_DEVICE void take(Sum& sum, int first, int count, int stride, Site site = {}) const {
    const int lane = static_cast<int>(Warp::thread());
    std::uint64_t* watched = mark_of(first + (lane < count ? lane : 0) * stride);
    isa::acquire_equal(watched, mark, site);
    Warp::sync(site);
    if (lane < count) isa::store_global(watched, std::uint64_t{0}, site);
    // The time is that of a trip to L2 for each round, so a round fills the registers that are free: with a part of a
    // large sum, or with several small ones.
    constexpr int in_round = std::gcd(chunks, 64 / in_chunk);
    constexpr int together = Sum::elements <= 32 ? SpareRegisters / Sum::elements : 1;
    TEGULA_UNROLL
    for (int part = 0; part < chunks; part += in_round) {
      TEGULA_ROLLED
      for (int giver = 0; giver < count; giver += together) {
        Chunk loaded[together * in_round] = {};  // NOLINT(*-avoid-c-arrays)
        TEGULA_UNROLL
        for (int i = 0; i < together * in_round; ++i) {
          const int from = giver + i / in_round;
          if (i < in_round || from < count)
            loaded[i] =
                isa::load_global(chunks_of(first + from * stride) + (part + i % in_round) * Warp::threads, site);
        }
        TEGULA_UNROLL
        for (int i = 0; i < together * in_round * in_chunk; ++i) {
          const int element = part * in_chunk + i % (in_round * in_chunk);
          sum.set_word(element, detail::wrapping_add(sum.get(element, site), loaded[i / in_chunk].values[i % in_chunk]),
                       site);
        }
      }
    }
  }

 private:
  [[nodiscard]] TEGULA_DEVICE std::uint64_t* mark_of(int slot) const {
    return reinterpret_cast<std::uint64_t*>(memory_ + slot * slot_bytes);
  }

  /// This lane's first. The lanes' chunks alternate, so that each access of the warp is whole lines.
  [[nodiscard]] TEGULA_DEVICE Chunk* chunks_of(int slot) const {
    return reinterpret_cast<Chunk*>(memory_ + slot * slot_bytes + 128) + Warp::thread();
  }

  std::byte* memory_ = nullptr;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula
