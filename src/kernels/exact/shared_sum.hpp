// A sum of the whole range in shared memory, and what the exact kernels do with limbs.
#pragma once

#include <cstdint>

#include "kernels/exact/launches.hpp"
#include "kernels/exact/terms.hpp"
#include "kernels/global_memory.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

struct ExactBlock : Warps<exact_threads / warp_lanes> {
  /// A group's barrier is chosen at run time, so a block that used one would reserve all sixteen.
  static TEGULA_DEVICE void sync(Site site = {}) { tegula::sync_block(site); }
};

/// Gives every lane `join` of all the lanes' values.
template <class T, class Join>
TEGULA_DEVICE T over_warp(T value, const Join& join, Site site = {}) {
  TEGULA_UNROLL
  for (unsigned bit = 1; bit < Warp::threads; bit *= 2) value = join(value, isa::shuffle_xor(value, bit, site));
  return value;
}

TEGULA_DEVICE int least_over_warp(int value, Site site = {}) {
  return over_warp(value, [](int a, int b) { return exact::lesser(a, b); }, site);
}

/// The whole warp calls `visit(number)` for each number that some lane has `left`. A lane with none gives
/// `Warp::threads`.
template <class Visitor>
TEGULA_DEVICE void each_lane_left(int left, const Visitor& visit) {
  TEGULA_ROLLED
  for (int next = 0; (next = static_cast<int>(uniform(least_over_warp(left)))) < Warp::threads;
       left = left == next ? Warp::threads : left)
    visit(next);
}

/// This lane, for code that seldom runs. AMD's compiler would work out every test of it before the loops around, and
/// run out of scalar registers.
TEGULA_DEVICE int lane_afresh(Site site = {}) { return static_cast<int>(isa::shuffle_xor(Warp::thread(), 0, site)); }

/// This warp's place among all of the grid's, and how many those are.
TEGULA_DEVICE std::int64_t grid_warp() {
  return std::int64_t{block_index().x} * ExactBlock::warps + ExactBlock::warp();
}
TEGULA_DEVICE std::int64_t grid_warps() { return std::int64_t{grid_size().x} * ExactBlock::warps; }

/// A warp finds where the limbs that are not zero begin and end.
template <class T, class Limb>
TEGULA_DEVICE exact::Span span_of_limbs(const Limb& limb, int lane) {
  using Limbs = exact::Limbs<T>;
  int first = Limbs::digits;
  int end = 0;
  for (int i = lane; i < Limbs::digits; i += Warp::threads) {
    if (limb(i) == 0) continue;
    first = i < first ? i : first;
    end = i + 1;
  }
  end = -least_over_warp(-end);
  return {least_over_warp(first < end ? first : end), end};
}

/// A warp calls it, and its first lane rounds the limbs into the result.
template <class T, class Limb>
TEGULA_DEVICE void round_limbs(const Limb& limb, unsigned marks, const plan::ExactResults& results, std::int64_t out,
                               std::int64_t bias) {
  using Limbs = exact::Limbs<T>;
  const int lane = lane_afresh();
  const auto [first, end] = span_of_limbs<T>(limb, lane);
  if (lane != 0) return;
  const auto ending = exact::Ending<T>::template of<GlobalMemory>(results, out, bias);
  const auto bits = ending.round(limb, first, end, Limbs::unit, marks);
  isa::store_global(static_cast<typename exact::Ieee<T>::Bits*>(results.out) + out, bits, {});
}

/// Any thread can add to it at any time. Each sign has its own digits, so a carry seldom goes past the next word; and
/// they have 32 bits, since NVIDIA's wider atomics on shared memory are loops.
template <class T>
class SharedSum {
  using Limbs = exact::Limbs<T>;

 public:
  static constexpr int bytes = 2 * Limbs::digits * 4;
  static constexpr int alignment = 4;

  constexpr explicit SharedSum(isa::SharedAddress address) : address_(address) {}

  /// The threads of `Group` sum some of a row's terms in it, and each gets the marks of its warp's.
  template <class Group, class Reader>
  [[nodiscard]] TEGULA_DEVICE unsigned sum(const Reader& reader, const typename Reader::Row& row, std::int64_t first,
                                           std::int64_t end) const {
    Group::sync();
    for (int at = 4 * Group::thread(); at < bytes; at += 4 * Group::threads) isa::store_shared(address_ + at, 0U, {});
    Group::sync();

    const auto sink = [this](const auto& magnitude, bool is_negative, int exponent) {
      this->add(magnitude, is_negative, exponent);
    };
    exact::Window<typename Reader::Summand, GlobalMemory> window;
    TEGULA_ROLLED
    for (; first < end; first += exact::window_terms) {
      reader.each_run(row, first, first + exact::run_length(end - first), [&](int count, const auto& read) {
        exact::each_chunk(count, read, Group::thread(), Group::threads,
                          [&](const auto& terms) { window.add_exactly(terms, sink); });
      });
      window.flush(sink);
    }
    Group::sync();
    return over_warp(window.marks() | row.marks, [](unsigned a, unsigned b) { return a | b; });
  }

  [[nodiscard]] TEGULA_DEVICE std::int64_t limb(int i) const {
    return std::int64_t{isa::load_shared<std::uint32_t>(address_ + 4 * i, {})} -
           isa::load_shared<std::uint32_t>(address_ + 4 * (Limbs::digits + i), {});
  }

 private:
  template <int Words>
  TEGULA_DEVICE void add(const exact::WideInt<Words>& magnitude, bool is_negative, int exponent) const {
    const unsigned place = exponent - Limbs::unit;
    auto shifted = magnitude.template resized<Words + 1>();
    shifted.nudge_left(place % 32);
    isa::SharedAddress at = address_ + 4 * (place / 32 + (is_negative ? Limbs::digits : 0));
    std::uint64_t carry = 0;
    const auto add_word = [&](std::uint32_t word) {
      carry += word;
      const auto low = static_cast<std::uint32_t>(carry);
      if (low != 0) carry += isa::atomic_add_shared(at, low, {});
      carry >>= 32U;
      at += 4;
    };
    TEGULA_UNROLL
    for (const std::uint32_t word : shifted.words) add_word(word);
    TEGULA_ROLLED
    while (carry != 0) add_word(0);  // NOLINT(*-infinite-loop): the lambda changes it
  }

  isa::SharedAddress address_;
};

/// How many pieces there are. A list may have been asked for more than it holds.
TEGULA_DEVICE std::int64_t count_of(const RowPieces& pieces) {
  return pieces.list == nullptr ? pieces.count : exact::lesser(GlobalMemory::load(pieces.listed), pieces.count);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
