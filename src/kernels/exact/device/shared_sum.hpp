// A warp's sum of the whole range in shared memory, and what the exact kernels do with limbs.
#pragma once

#include <cstdint>

#include "kernels/exact/device/warps.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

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
  end = most_over_warp(end);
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

  /// A warp sums a row in it, and gets the marks.
  template <class Reader>
  [[nodiscard]] TEGULA_DEVICE unsigned sum(const Reader& reader, const typename Reader::Row& row) const {
    Warp::sync();
    for (int at = 4 * Warp::thread(); at < bytes; at += 4 * Warp::threads) isa::store_shared(address_ + at, 0U, {});
    Warp::sync();

    const auto sink = [this](const auto& magnitude, bool is_negative, int exponent) {
      this->add(magnitude, is_negative, exponent);
    };
    exact::Window<typename Reader::Summand, GlobalMemory> window;
    TEGULA_ROLLED
    for (std::int64_t first = 0; first < row.count; first += exact::short_sum_terms) {
      reader.each_run(row, first, first + exact::run_length(row.count - first), [&](int count, const auto& read) {
        exact::each_chunk(count, read, Warp::thread(), Warp::threads,
                          [&](const auto& terms) { window.add_exactly(terms, sink); });
      });
      window.flush(sink);
    }
    Warp::sync();
    return union_over_warp(window.marks() | row.marks);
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
