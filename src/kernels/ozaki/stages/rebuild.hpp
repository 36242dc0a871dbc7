// From residues to results, by the Chinese remainder theorem in integers.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/ozaki/stages/guard.hpp"
#include "kernels/ozaki/stages/result.hpp"

namespace tegula::ozaki {

template <class K>
using Integers = std::array<WideInt<K::words>, K::parts>;

/// Of four rows of four bytes.
TEGULA_ANYWHERE std::array<std::uint32_t, 4> transposed(std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                                        std::uint32_t d) {
  using detail::pick_bytes;
  const std::array low{pick_bytes<0x5140>(a, b), pick_bytes<0x5140>(c, d)};
  const std::array high{pick_bytes<0x7362>(a, b), pick_bytes<0x7362>(c, d)};
  return {pick_bytes<0x5410>(low[0], low[1]), pick_bytes<0x7632>(low[0], low[1]), pick_bytes<0x5410>(high[0], high[1]),
          pick_bytes<0x7632>(high[0], high[1])};
}

/// The integer products at `Count` neighbouring slots. Each is the sum of its residues times their weights, less the
/// nearest multiple of the moduli's product. That multiple is the sum of the weights' fractions, rounded.
template <class K, class Memory, int Count>
TEGULA_ANYWHERE std::array<Integers<K>, Count> rebuilt(const Work& in, int moduli, std::uint32_t slot) {
  using Bytes =
      std::conditional_t<Count == 4, std::uint32_t, std::conditional_t<Count == 2, std::uint16_t, std::uint8_t>>;
  constexpr int groups = (K::moduli * K::parts + 3) / 4;
  // All are asked for before any is used.
  std::array<std::uint32_t, 4 * groups> planes{};
  const std::uint8_t* from = in.residues + slot;
  each_index<K::moduli * K::parts>([&](int i) {
    if (i < moduli * K::parts) planes[i] = Memory::load(reinterpret_cast<const Bytes*>(from));
    from += Memory::opaque(in.slots);
  });
  // Each slot's residues, four to a word.
  std::array<std::array<std::uint32_t, 4>, groups> residues{};
  each_index<groups>(
      [&](int i) { residues[i] = transposed(planes[4 * i], planes[4 * i + 1], planes[4 * i + 2], planes[4 * i + 3]); });

  std::array<Integers<K>, Count> integers{};
  Memory::rolled(K::parts, [&](int part) {
    each_index<Count>([&](int i) { integers[i].front() = integers[i].back(); });
    // The sums go by digits of 16 bits, the least first: two of the fractions, and then the integers.
    std::array<std::uint32_t, Count> sums{};
    const auto add_digit = [&](int digit) {
      std::array<std::uint32_t, Count> highs{};
      each_index<(groups + 3) / 4>([&](int quarter) {
        const auto* bytes = &in.record->weights[part].bytes[2 * digit];
        const Quarter low = Memory::load(reinterpret_cast<const Quarter*>(bytes) + quarter);
        const Quarter high = Memory::load(reinterpret_cast<const Quarter*>(bytes + 1) + quarter);
        each_index<4 * Count>([&](int both) {
          const int group = 4 * quarter + both / Count;
          const int i = both % Count;
          if (group >= groups) return;
          sums[i] = Memory::dot_bytes(residues[group][i], low.words[group % 4], sums[i]);
          highs[i] = Memory::dot_bytes(residues[group][i], high.words[group % 4], highs[i]);
        });
      });
      each_index<Count>([&](int i) { sums[i] += highs[i] << 8U; });
    };
    add_digit(0);
    each_index<Count>([&](int i) { sums[i] = (sums[i] >> 16U) + (1U << 15U); });
    add_digit(1);
    std::array<std::uint32_t, Count> multiples{};
    each_index<Count>([&](int i) { multiples[i] = sums[i] >> 16U; });

    sums = {};
    const auto add_two_words = [&](int pair) {
      const Quarter product = Memory::load(reinterpret_cast<const Quarter*>(in.record->product.data()) + pair);
      each_index<4>([&](int digit) {
        each_index<Count>([&](int i) { sums[i] = (sums[i] >> 16U) + multiples[i] * product.words[digit]; });
        add_digit(2 + 4 * pair + digit);
        // Each word enters at the top.
        each_index<Count>([&](int i) {
          auto& words = integers[i].back().words;
          if (digit % 2 == 0) each_index<K::words - 1>([&](int word) { words[word] = words[word + 1]; });
          words[K::words - 1] = digit % 2 == 0 ? sums[i] : detail::pick_bytes<0x5410>(words[K::words - 1], sums[i]);
        });
      });
    };
    // With so little else to do, the compiler would fill the registers with weights.
    if constexpr (Count == 1) Memory::rolled(K::words / 2, add_two_words);
    if constexpr (Count > 1) each_index<K::words / 2>(add_two_words);
  });
  return integers;
}

/// Whether each part that is zero is known to have a term with a plus sign, so that it is +0.
template <int Words, std::size_t Parts>
TEGULA_ANYWHERE bool has_plus_zeros(const std::array<WideInt<Words>, Parts>& parts, const Pair& pair, int k) {
  const std::uint32_t terms = ((1U << lesser(k, Patch::lanes)) - 1) * (Parts == 2 ? 0x10001U : 1U);
  const std::uint32_t swapped = pair.b.signs << 16U | pair.b.signs >> 16U;
  const std::array<std::uint32_t, 2> signs{pair.a.signs ^ pair.b.signs ^ 0xffff0000U, pair.a.signs ^ swapped};
  bool is_known = true;
  each_index<Parts>([&](int i) { is_known = is_known && (!parts[i].is_zero() || (signs[i] & terms) != terms); });
  return is_known;
}

/// Writes each result that it can vouch for, and lists the others for mending.
template <class K, class Memory>
class Rebuild {
 public:
  using Arguments = Work;
  /// Of slots, for each index.
  static constexpr int together = 4 / K::parts;

  TEGULA_ANYWHERE explicit Rebuild(const Work& in) : in_(in), choice_(Memory::load(&in.record->choices[in.round])) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return choice_.moduli > 0 ? in_.count : 0; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const auto first = static_cast<std::uint32_t>(index * together);
    const std::uint32_t bounds =
        choice_.has_bounds != 0 ? Memory::load(reinterpret_cast<const std::uint32_t*>(in_.bounds) + first / 4) : 0;
    auto integers = rebuilt<K, Memory, together>(in_, choice_.moduli, first);
    const auto verdict_at = [&](int i, Position at) {
      return verdict_of(integers[i], at, bounds >> (8 * ((first + i) % 4)) & 255U);
    };
    // The slots are so aligned that each lies as far from the first as in any lane.
    const Position corner = position_of<Fragment>(first, in_.across);
    const auto position = [corner](int i) { return corner + Fragment::position(0, i); };
    // They share rows and columns, and so most of what is worked out from those.
    std::array<Verdict, together> verdicts{};
    each_index<together>([&](int i) { verdicts[i] = verdict_at(i, position(i)); });

    if (K::parts == 1 && in_.results.is_plain) {
      each_index<together>([&](int i) { finish<true>(integers[i], verdicts[i], position(i), first + i); });
      return;
    }
    Memory::rolled(together, [&](int turn) {
      finish<false>(integers[0], verdicts[0], position(turn), first + turn);
      each_index<together - 1>([&](int i) {
        integers[i] = integers[i + 1];
        verdicts[i] = verdicts[i + 1];
      });
    });
  }

 private:
  using Fragment = typename Memory::Fragment;

  struct Verdict {
    int unit;
    /// None if the integers say nothing of the element.
    unsigned marks;
    /// The true sum is within two to this power of the integers; or if it is negative, they are near enough.
    int error_bits;
  };

  [[nodiscard]] TEGULA_ANYWHERE Verdict verdict_of(const Integers<K>& integers, Position at,
                                                   std::uint32_t bound) const {
    const Pair pair = Pair::at<Memory>(in_, at);
    const bool is_vouched =
        K::is_exact ? has_plus_zeros(integers, pair, in_.k) : pair.is_proven(in_, choice_.room, bound);
    const unsigned marks = is_vouched && pair.faults() == 0 ? Marks::any | Marks::plus : 0;
    return {pair.a.unit(choice_.room) + pair.b.unit(choice_.room),
            (pair.faults() & Line::has_nan) != 0 ? Marks::nan : marks, K::is_exact ? error_bits_of(pair, at) : -1};
  }

  /// Each misfit is off by at most half a unit, and meets at most the other line's largest number.
  [[nodiscard]] TEGULA_ANYWHERE int error_bits_of(const Pair& pair, Position at) const {
    const auto bits_of = [&](const Misfits* misfits, const Line& other) {
      const int count = Memory::load(&misfits->count);
      const int reach = greater(other.top - other.unit(choice_.room), 0);
      return count == 0 ? -1 : exponent_of(static_cast<float>(count)) + K::parts + reach;
    };
    const int bits =
        greater(bits_of(in_.sides[0].misfits + at.row, pair.b), bits_of(in_.sides[1].misfits + at.col, pair.a));
    return pair.overlap() > 0 ? bits : -1;
  }

  template <bool IsPlain>
  TEGULA_ANYWHERE void finish(const Integers<K>& integers, const Verdict& verdict, Position at,
                              std::uint32_t slot) const {
    if (!is_inside(in_, at)) return;
    WideInt<K::words> radius;
    if constexpr (K::is_exact) {
      each_index<K::words>(
          [&](int i) { radius.words[i] = verdict.error_bits >> 5 == i ? 1U << (verdict.error_bits & 31) : 0; });
    }
    const Sums<K::words, K::parts> sums{integers, verdict.unit, verdict.marks};
    if (verdict.marks == 0 || !Result<K, Memory>(in_.results, at.row, at.col).template settle<IsPlain>(sums, radius))
      Memory::store(in_.doubts + Memory::count(&in_.record->tallies.doubts, 1), slot);
  }

  const Work& in_;
  Choice choice_;
};

}  // namespace tegula::ozaki
