// A block's sum of the whole range, which takes as long for any terms.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/exact/device/warps.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A term is cut into digits of 16 bits, and each is added by an atomic to the 32-bit bin of its place, with no carry.
/// There is a copy of the bins in each bank of shared memory, so lanes never wait for each other.
template <class Summand>
class SharedBins {
  using T = typename Summand::Number;
  using Bits = typename Summand::Bits;
  using Head = exact::Head<T, GlobalMemory>;
  using Limbs = exact::Limbs<T>;
  using Quad = isa::Run<std::int32_t, 4>;

  static constexpr int factors = Summand::factor_count;
  static constexpr int banks = 32;
  static constexpr int row_bytes = 4 * banks;
  /// The last has up to 20 bits.
  static constexpr int digits = (Summand::bits + 15 - 4 + 15) / 16;
  static_assert(std::int64_t{piece_bytes / sizeof(T) / banks} << 20 <= std::int64_t{1} << 31);
  /// Of the least term, in the limbs' bits.
  static constexpr int lowest = factors * exact::Ieee<T>::unit - Limbs::unit;
  /// Each limb has two rows of bins.
  static constexpr int limbs = ((lowest % 32 + factors * (exact::Ieee<T>::top_field - 1)) / 16 + digits + 1) / 2;
  static_assert(limbs <= exact_threads && lowest / 32 + limbs < Limbs::digits);

 public:
  static constexpr int bytes = limbs * 2 * row_bytes;
  static constexpr int alignment = row_bytes;

  constexpr explicit SharedBins(isa::SharedAddress address) : address_(address) {}

  /// The block calls this first, and the other two in turn.
  TEGULA_DEVICE void clear() const {
    for (int at = 16 * ExactBlock::thread(); at < bytes; at += 16 * exact_threads)
      isa::store_shared(address_ + at, Quad{}, {});
  }

  /// Sums a piece of a row. Each thread gets the marks of its warp's.
  template <class Reader>
  [[nodiscard]] TEGULA_DEVICE unsigned sum(const Reader& reader, const typename Reader::Row& row, std::int64_t first,
                                           std::int64_t end) const {
    ExactBlock::sync();
    unsigned marks = row.marks | (first < end ? exact::Marks::any : 0);
    std::uint32_t all_signs = ~0U;
    unsigned turn = ExactBlock::thread();
    reader.each_run(row, first, end, [&](int count, const auto& read) {
      exact::each_chunk<sizeof(Summand) == sizeof(float) ? 16 : 8>(
          count, read, static_cast<int>(turn), exact_threads, [&](const auto& terms) { add(terms, marks, all_signs); });
      // Many short runs must not all go to the first banks.
      turn = (turn - count) % exact_threads;
    });
    ExactBlock::sync();
    return union_over_warp(marks | (all_signs >> 31U != 0 ? 0 : exact::Marks::plus));
  }

  /// Adds under 2^33 to each of these limbs, and leaves the bins clear.
  TEGULA_DEVICE void empty_into(std::int64_t* all) const {
    const int mine = lane_afresh() + ExactBlock::warp() * Warp::threads;
    if (mine >= limbs) return;
    std::int64_t total = 0;
    exact::each_index<2>([&](int half) {
      std::int64_t row = 0;
      exact::each_index<row_bytes / 16>([&](int i) {
        const isa::SharedAddress at = address_ + (2 * mine + half) * row_bytes + 16 * (i + mine) % row_bytes;
        for (const std::int32_t bin : isa::load_shared<Quad>(at, {}).values) row += bin;
        isa::store_shared(at, Quad{}, {});
      });
      total += row * (1 << 16 * half);
    });
    std::int64_t* limb = all + (lowest / 32 + mine);
    if (const std::int64_t low = total & UINT32_MAX; low != 0) isa::atomic_add(limb, low, {});
    if (const std::int64_t high = total >> 32; high != 0) isa::atomic_add(limb + 1, high, {});
  }

 private:
  /// What is not finite goes in too: the marks then overrule the digits.
  template <std::size_t Count>
  TEGULA_DEVICE void add(const std::array<Summand, Count>& terms, unsigned& marks, std::uint32_t& all_signs) const {
    std::uint32_t most = 0;
    exact::each_index<Count>([&](int i) {
      std::uint32_t height = lowest % 32 * Head::field_one - factors * Head::field_one;
      std::uint32_t signs = 0;
      typename Summand::Significand product = 1;
      for (const Bits factor : terms[i].factors) {
        const std::uint32_t field = Head::field_of(factor);
        most = exact::greater(most, field);
        height += exact::greater(field, Head::field_one);
        signs ^= Head::of(factor);
        product *= Head::significand_of(factor, field != 0);
      }
      all_signs &= signs;
      add(product, height, signs);
    });
    if (most == Head::field_mask) [[unlikely]]
      exact::each_index<Count>([&](int i) { marks |= terms[i].marks(); });
  }

  TEGULA_DEVICE void add(typename Summand::Significand magnitude, std::uint32_t height, std::uint32_t signs) const {
    const unsigned shift = height >> Head::field_at & 15U;
    const isa::SharedAddress at = address_ + 4 * (ExactBlock::thread() % banks) +
                                  GlobalMemory::opaque(height >> (Head::field_at + 4)) * row_bytes;
    const std::uint32_t sign = GlobalMemory::opaque((0 - (signs >> 31U)) | 1U);
    const auto word = [&](int i) {
      return i >= 0 && i < Summand::words ? static_cast<std::uint32_t>(magnitude >> (32 * i)) : 0;
    };
    exact::each_index<digits>([&](int i) {
      std::uint32_t digit = detail::funnel_left(word(i / 2), word(i / 2 - 1), shift);
      if (i + 1 < digits || Summand::bits + 15 <= 16 * digits) {
        digit = i % 2 == 0 ? digit & 0xffffU : digit >> 16U;
      } else if (i % 2 == 1) {
        digit = detail::funnel_left(detail::funnel_left(word(i / 2 + 1), word(i / 2), shift), digit, 16);
      }
      isa::atomic_add_shared(at + i * row_bytes, digit * sign, {});
    });
  }

  isa::SharedAddress address_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
