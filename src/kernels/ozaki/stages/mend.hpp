// The two ways to an element that its residues leave in doubt: adding back what its misfits lost, and a dot product.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exact/terms.hpp"
#include "kernels/ozaki/stages/convert.hpp"
#include "kernels/ozaki/stages/rebuild.hpp"

namespace tegula::ozaki {

/// An integer product with three words of fraction.
template <class K>
class Corrected : Kulisch<K::words + 3> {
 public:
  static constexpr int size = K::words + 3;

  Corrected() = default;
  TEGULA_ANYWHERE Corrected(const WideInt<K::words>& integer, int unit) : Kulisch<size>(unit - 96) {
    each_index<K::words>([&](int i) { this->digits_.words[i + 3] = integer.words[i]; });
  }

  template <class T>
  TEGULA_ANYWHERE void add(const Scaled<T>& x, const Scaled<T>& y, bool negates) {
    const detail::Uint128 product = detail::Uint128{x.size} * y.size;
    WideInt<sizeof(T) / 2> magnitude;
    each_index<sizeof(T) / 2>([&](int i) { magnitude.words[i] = static_cast<std::uint32_t>(product >> (32 * i)); });
    this->add_magnitude(magnitude, (x.is_negative != y.is_negative) != negates, x.exponent + y.exponent);
  }

  using Kulisch<size>::digits_;
  using Kulisch<size>::losses_;
  using Kulisch<size>::unit_;
};

/// With a = a′ + α and b = b′ + β, the sum of a·b is that of a′·b′, α·b and a′·β. False if the result is still in
/// doubt, or a line has more misfits than are listed.
template <class K, class Memory>
TEGULA_ANYWHERE bool add_back(const Work& in, std::uint32_t slot) {
  using T = typename K::Number;
  const Choice choice = Memory::load(&in.record->choices[in.round]);
  const Position at = position_of<typename Memory::Fragment>(slot, in.across);
  const Pair pair = Pair::at<Memory>(in, at);
  const Misfits* const of_a = in.sides[0].misfits + at.row;
  const Misfits* const of_b = in.sides[1].misfits + at.col;
  const int in_a = Memory::load(&of_a->count);
  const int in_b = Memory::load(&of_b->count);
  if (pair.faults() != 0 || greater(in_a, in_b) > Misfits::most) return false;

  const int a_unit = pair.a.unit(choice.room);
  const int b_unit = pair.b.unit(choice.room);
  const Integers<K> integers = rebuilt<K, Memory, 1>(in, choice.moduli, slot)[0];
  std::array<Corrected<K>, K::parts> corrected;
  each_index<K::parts>([&](int part) { corrected[part] = {integers[part], a_unit + b_unit}; });
  for (int i = 0; i < in_a + in_b; ++i) {
    const int place = Memory::load(i < in_a ? &of_a->places[i] : &of_b->places[i - in_a]);
    const auto number = [place](const Operand& side, int line) {
      return load_number<K, Memory>(side.data, line * side.line_stride + place * side.step, side.is_conjugated);
    };
    const Element<K> a = number(in.sides[0], at.row);
    const Element<K> b = number(in.sides[1], at.col);
    each_index<K::parts * K::parts>([&](int both) {
      const Split<T> x(a[both / K::parts], a_unit);
      const typename Ieee<T>::Bits y = b[both % K::parts];
      corrected[both / K::parts ^ both % K::parts].add(
          i < in_a ? x.rest() : x.whole(), i < in_a ? Scaled<T>::of(y) : Split<T>(y, b_unit).rest(), both == 3);
    });
  }

  Sums<Corrected<K>::size, K::parts> sums{{}, corrected[0].unit_, Marks::any | Marks::plus};
  WideInt<Corrected<K>::size> radius;
  each_index<K::parts>([&](int part) {
    sums.parts[part] = corrected[part].digits_;
    radius.words[0] += corrected[part].losses_;
  });
  return has_plus_zeros(sums.parts, pair, in.k) && Result<K, Memory>(in.results, at.row, at.col).settle(sums, radius);
}

/// An element that is to be mended.
struct Doubt {
  /// On the list, in place of the slot of one that has been.
  static constexpr std::uint32_t mended = ~0U;

  template <class Memory>
  static TEGULA_ANYWHERE bool is_left(const Work& in, std::int64_t index) {
    return in.doubts == nullptr || Memory::load(in.doubts + index) != mended;
  }

  template <class Memory>
  static TEGULA_ANYWHERE std::int64_t count(const Work& in) {
    return in.doubts != nullptr ? Memory::load(&in.record->tallies.doubts) : in.count;
  }

  template <class Memory>
  static TEGULA_ANYWHERE Doubt at(const Work& in, std::int64_t index) {
    if (in.doubts != nullptr) {
      const Position at = position_of<typename Memory::Fragment>(Memory::load(in.doubts + index), in.across);
      return {at.row, at.col, {}};
    }
    const std::int64_t row = index / in.sides[1].lines;
    return {row % in.sides[0].lines, index - row * in.sides[1].lines, in.batch(row / in.sides[0].lines)};
  }

  std::int64_t row;
  std::int64_t col;
  BatchOffsets entry;
};

template <class K, class Memory>
struct AddBack {
  using Arguments = Work;

  TEGULA_ANYWHERE explicit AddBack(const Work& work) : in(work) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const { return Doubt::count<Memory>(in); }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    if (add_back<K, Memory>(in, Memory::load(in.doubts + index)))
      Memory::store(in.doubts + index, std::uint32_t{Doubt::mended});
  }

  const Work& in;
};

/// The terms of one part of an element, as exact/terms.hpp has them.
template <class K, class Memory>
struct DotReader {
  using T = typename K::Number;
  using Summand = exact::Term<T, 2>;
  using Bits = typename Summand::Bits;

  struct Row : exact::RowFacts {
    const Bits* x;
    const Bits* y;
    unsigned part;
  };

  const Work& in;

  [[nodiscard]] TEGULA_ANYWHERE Row row(const Doubt& doubt, int part) const {
    const auto& [a, b] = in.sides;
    return {{std::int64_t{in.k} * K::parts},
            static_cast<const Bits*>(a.data) + (doubt.entry.a + doubt.row * a.line_stride),
            static_cast<const Bits*>(b.data) + (doubt.entry.b + doubt.col * b.line_stride),
            static_cast<unsigned>(part)};
  }

  template <class Visitor>
  TEGULA_ANYWHERE void each_run(const Row& row, std::int64_t first, std::int64_t end, const Visitor& visit) const {
    for (; first < end; first += exact::short_sum_terms) {
      visit(exact::run_length(end - first), [&](unsigned i) -> Summand {
        const auto& [a, b] = in.sides;
        const auto term = static_cast<unsigned>(first + i);
        const unsigned of_a = term % K::parts;
        const unsigned of_b = K::parts == 2 ? of_a ^ row.part : 0;
        const unsigned negates =
            (of_a & (a.is_conjugated ? 1U : 0U)) ^ (of_b & (b.is_conjugated ? 1U : 0U)) ^ (of_a & of_b);
        return {
            {Memory::load(exact::stepped<Memory>(row.x, term / K::parts, a.step) + of_a) ^ (negates * Ieee<T>::sign),
             Memory::load(exact::stepped<Memory>(row.y, term / K::parts, b.step) + of_b)}};
      });
    }
  }
};

}  // namespace tegula::ozaki
