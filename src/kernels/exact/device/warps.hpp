// How the warps of the exact kernels find their work, and what their lanes do together.
#pragma once

#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"
#include "kernels/exact/launches.hpp"
#include "kernels/global_memory.hpp"
#include "tegula/isa/lanes.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

struct ExactBlock : Warps<exact_threads / warp_lanes> {
  /// A group's barrier is chosen at run time, so a block that used one would reserve all sixteen.
  static TEGULA_DEVICE void sync(Site site = {}) { tegula::sync_block(site); }
};

/// This warp's place among all of the grid's, and how many those are.
TEGULA_DEVICE std::int64_t grid_warp() {
  return std::int64_t{block_index().x} * ExactBlock::warps + ExactBlock::warp();
}
TEGULA_DEVICE std::int64_t grid_warps() { return std::int64_t{grid_size().x} * ExactBlock::warps; }

/// This lane, for code that seldom runs. AMD's compiler would work out every test of it before the loops around, and
/// run out of scalar registers.
TEGULA_DEVICE int lane_afresh(Site site = {}) { return static_cast<int>(isa::shuffle_xor(Warp::thread(), 0, site)); }

TEGULA_DEVICE unsigned union_over_warp(unsigned bits, Site site = {}) {
  TEGULA_UNROLL
  for (unsigned bit = 1; bit < Warp::threads; bit *= 2) bits |= isa::shuffle_xor(bits, bit, site);
  return bits;
}

/// Of numbers that are not negative.
TEGULA_DEVICE int most_over_warp(int value, Site site = {}) { return static_cast<int>(isa::most_in_warp(value, site)); }
TEGULA_DEVICE int least_over_warp(int value, Site site = {}) { return ~most_over_warp(~value, site); }
TEGULA_DEVICE bool any_lane(bool holds, Site site = {}) { return most_over_warp(holds ? 1 : 0, site) != 0; }

template <int Words>
TEGULA_DEVICE detail::WideInt<Words> from_lane(detail::WideInt<Words> value, unsigned lane, Site site = {}) {
  exact::each_index<Words>([&](int i) { value.words[i] = isa::shuffle(value.words[i], lane, site); });
  return value;
}

TEGULA_DEVICE std::int64_t from_lane(std::int64_t value, unsigned lane, Site site = {}) {
  return std::bit_cast<std::int64_t>(from_lane(std::bit_cast<detail::WideInt<2>>(value), lane, site));
}

/// The sum of the values of the lanes before this one.
template <int Words>
TEGULA_DEVICE detail::WideInt<Words> sum_of_lanes_before(const detail::WideInt<Words>& mine, Site site = {}) {
  const unsigned lane = Warp::thread();
  detail::WideInt<Words> sum = mine;
  TEGULA_UNROLL
  for (unsigned back = 1; back < Warp::threads; back *= 2) {
    if (const auto earlier = from_lane(sum, lane - back, site); lane >= back) detail::add_words(sum, earlier);
  }
  detail::subtract_words(sum, mine);
  return sum;
}

/// The whole warp calls `visit(number)` for each number that some lane has `left`. A lane with none gives
/// `Warp::threads`.
template <class Visitor>
TEGULA_DEVICE void each_lane_left(int left, const Visitor& visit) {
  TEGULA_ROLLED
  for (int next = 0; (next = least_over_warp(left)) < Warp::threads; left = left == next ? Warp::threads : left)
    visit(next);
}

/// Where a lane stands among the teams of its warp, each of which has a row.
struct Teams {
  TEGULA_DEVICE explicit Teams(const TeamShape& shape)
      : count(Warp::threads >> shape.bits),
        size(1 << shape.bits),
        stride(shape.is_interleaved ? count : 1),
        mine(static_cast<int>(shape.is_interleaved ? Warp::thread() & (count - 1) : Warp::thread() >> shape.bits)),
        member(static_cast<int>(shape.is_interleaved ? (Warp::thread() << shape.bits) / Warp::threads
                                                     : Warp::thread() & (size - 1))) {}

  /// The whole warp as one.
  TEGULA_DEVICE explicit Teams(int lane) : count(1), size(Warp::threads), stride(1), mine(0), member(lane) {}

  /// All lanes call it, and each gets its team's sum.
  template <class Sum>
  TEGULA_DEVICE void reduce(Sum& sum, Site site = {}) const {
    sum.reduce(size, [site](std::uint32_t word, unsigned bits) { return isa::shuffle_xor(word, bits, site); }, stride);
  }

  int count;
  int size;
  int stride;  ///< between the lanes of one
  int mine;
  int member;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
