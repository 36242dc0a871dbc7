// One element of the result: its exact sum, or a range that holds it, is scaled, added to and rounded once.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/ozaki/stages/lines.hpp"
#include "tegula/layout/order.hpp"

namespace tegula::ozaki {

/// The parts of an element of a·b, in units of 2^`unit`.
template <int Words, int Parts>
struct Sums {
  std::array<WideInt<Words>, Parts> parts;
  int unit;
  unsigned marks;
};

/// A loop over the parts of a complex number always takes the first, since an index would put them in memory.
template <class T, std::size_t Parts>
TEGULA_ANYWHERE void swap_ends(std::array<T, Parts>& parts) {
  const T first = parts.front();
  parts.front() = parts.back();
  parts.back() = first;
}

template <class K, class Memory>
class Result {
  using T = typename K::Number;
  using Bits = typename Ieee<T>::Bits;
  static constexpr int parts = K::parts;

 public:
  TEGULA_ANYWHERE Result(const Results& results, std::int64_t row, std::int64_t col, const BatchOffsets& entry = {})
      : results_(results),
        out_(entry.out + row * results.row_stride + col * results.col_stride),
        bias_(entry.bias + row * results.bias_row_stride + col * results.bias_col_stride) {}

  /// For one part. Its first sum is that same part's, and its second the other's.
  [[nodiscard]] TEGULA_ANYWHERE exact::Ending<T, parts> ending(int part) const {
    exact::Ending<T, parts> ending;
    const auto* old = static_cast<const Bits*>(results_.out) + out_;
    each_index<parts>([&](int i) {
      // i·i is −1.
      const Bits turn = i == 1 && part == 0 ? Ieee<T>::sign : 0;
      // AMD has no scalar registers left for what follows from it.
      ending.set_alpha(i, Memory::opaque(static_cast<Bits>(results_.alpha[i]) ^ turn));
      if (results_.beta[i] != 0)
        ending.set_old(i, static_cast<Bits>(results_.beta[i]) ^ turn, Memory::load(old + (part ^ i)));
    });
    if (results_.bias != nullptr) {
      const Bits turn = part == 1 && results_.is_bias_conjugated ? Ieee<T>::sign : 0;
      ending.set_bias(Memory::load(static_cast<const Bits*>(results_.bias) + bias_ + part) ^ turn);
    }
    return ending;
  }

  /// `round(part)` gives each part's bits, or sets `is_sure` to false. Nothing is written until both have been asked.
  template <class Round>
  TEGULA_ANYWHERE void write(const Round& round, const bool& is_sure = true) const {
    Element<K> bits{};
    Memory::rolled(parts, [&](int part) {
      bits.front() = bits.back();
      bits.back() = round(part);
    });
    if (is_sure) each_index<parts>([&](int i) { Memory::store(static_cast<Bits*>(results_.out) + out_ + i, bits[i]); });
  }

  /// Each part of the true sum is within `radius` of its own. Rounding is monotonic, so if both ends of that range give
  /// one result it is written. Otherwise this gives false. `IsPlain` says that the results are known to be so.
  template <bool IsPlain = false, int Words>
  [[nodiscard]] TEGULA_ANYWHERE bool settle(Sums<Words, parts> sums, const WideInt<Words>& radius) const {
    bool is_sure = true;
    write(
        [&](int part) {
          Bits bits = 0;
          Memory::rolled(K::is_exact && (parts > 1 || !radius.is_zero()) ? 2 : 1, [&](int end) {
            Sums<Words, parts> corner = sums;
            each_index<parts>([&](int i) {
              const bool lowers = (results_.alpha[i] >= Ieee<T>::sign) != (i == 1 && part == 0);
              if constexpr (K::is_exact) corner.parts[i].add(radius, lowers != (end == 0));
            });
            const Bits other = bits;
            bits = IsPlain || results_.is_plain ? rounded(corner) : ended(corner, part);
            is_sure = is_sure && (end == 0 || bits == other);
          });
          swap_ends(sums.parts);
          return bits;
        },
        is_sure);
    return is_sure;
  }

 private:
  template <int Words>
  static TEGULA_ANYWHERE Bits rounded(const Sums<Words, parts>& sums) {
    const bool is_number = (sums.marks & Marks::not_finite) == 0 && !sums.parts[0].is_zero();
    return is_number ? sums.parts[0].template nearest<T>(sums.unit) : Marks::result<T>(sums.marks);
  }

  template <int Words>
  [[nodiscard]] TEGULA_ANYWHERE Bits ended(Sums<Words, parts>& sums, int part) const {
    std::array<unsigned, parts> marks{};
    each_index<parts>([&](int i) { marks[i] = sums.marks; });
    return ending(part).round([&sums](int own, int i) { return exact::take_limb(sums.parts[own], i); }, {0, Words + 1},
                              sums.unit, marks);
  }

  const Results& results_;
  std::int64_t out_;
  std::int64_t bias_;
};

}  // namespace tegula::ozaki
