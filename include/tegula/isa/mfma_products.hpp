// The products of fragments on AMD's targets, made of `mfma`s. The GPU and its twin compile the same source, so the
// simulator checks how they are put together. It follows the target's own instructions in isa.hpp.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <utility>

#include "tegula/formats/element.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Calls `visit(index)`, with each index below `Count` as a constant.
template <int Count, class Visitor>
TEGULA_DEVICE void each_index(const Visitor& visit) {
  [&]<int... Index>(std::integer_sequence<int, Index...>) {
    (visit(std::integral_constant<int, Index>{}), ...);
  }(std::make_integer_sequence<int, Count>{});
}

/// The words of a lane that the target's deepest instruction for T takes.
template <class T>
inline constexpr int mfma_words = sizeof(T) >= 4      ? sizeof(T) / 4
                                  : !is_cdna4         ? 2
                                  : detail::is_fp8<T> ? 8
                                                      : 4;

/// `mfma` into a `CdnaFragment`: with the operands swapped, a lane's sums lie along a row.
template <tegula::detail::MfmaForm form, class A, class B = A>
TEGULA_DEVICE void mfma_by_rows(Registers<SumOf<A>, 4>& sum, const Quad* a, const Quad* b, Site site) {
  static_assert(sizeof(A) > 1 || std::integral<A> || (detail::is_fp8<A> == is_cdna4 && detail::is_fp8<B> == is_cdna4),
                "mma: CDNA3's fp8 is the FNUZ kind, and CDNA4's the Open Compute Project's");
  constexpr tegula::detail::MfmaForm swapped{16, form.words, form.skip, form.sum, form.b, form.a};
  if constexpr (std::same_as<A, double>) {
    // A lane's sums of double would be 4 columns apart, so B's rows change lanes, as a 4×4 matrix is transposed.
    const unsigned row = thread_index() % 16;
    Quad moved{};
    TEGULA_UNROLL
    for (int i = form.skip; i < form.skip + form.words; ++i)
      moved[i] = shuffle_xor(std::uint32_t{(*b)[i]}, row ^ (row % 4 * 4 + row / 4), site);
    mfma<swapped, A>(sum, &moved, a, site);
  } else {
    mfma<swapped, B, A>(sum, b, a, site);
  }
}

/// sum += a·bᵀ, for `Words` words of each that are all within one quad. Any order of k will do, if both have it.
template <class T, int Words>
TEGULA_DEVICE void mma_words(SumOf<T>* sum, const Quad& a, const Quad& b, Site site) {
  constexpr int each = Words < mfma_words<T> ? Words : mfma_words<T>;
  Registers<SumOf<T>, 4> sums{sum[0], sum[1], sum[2], sum[3]};
  each_index<Words / each>([&](auto i) {
    mfma_by_rows<tegula::detail::MfmaForm{.words = each, .skip = i.value * each}, T>(sums, &a, &b, site);
  });
  TEGULA_UNROLL
  for (int i = 0; i < 4; ++i) sum[i] = sums[i];
}

template <class T, bool Backwards = false, class Word>
  requires(FactsFor<T>::lanes == 64)
TEGULA_DEVICE void mma(SumOf<T>* sum, const Word* a, const Word* b, Site site) {
  if constexpr (std::same_as<T, double>) {
    const auto quad = [](const T* pair) { return std::bit_cast<Quad>(std::array{pair[0], pair[1]}); };
    mma_words<T, 4>(sum, quad(a), quad(b), site);
    mma_words<T, 4>(sum, quad(a + 2), quad(b + 2), site);
  } else {
    mma_words<T, 2>(sum, Quad{a[0], a[1], 0, 0}, Quad{b[0], b[1], 0, 0}, site);
  }
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
