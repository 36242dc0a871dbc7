// The ways in which one warp does `mma_abt`.
#pragma once

#include <cmath>
#include <concepts>

#include "tegula/isa/isa.hpp"
#include "tegula/tile/load_store.hpp"
#include "tegula/tile/registers/tile.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace tile_detail {

/// One band of the sum, from one fragment of A. Every other band goes backwards, so that each instruction keeps one
/// operand of the last.
template <class Sum, class Word, class B>
TEGULA_DEVICE void band_product(Sum& sum, int band, const Word* a, const B& b, int k, Site site) {
  using T = typename B::Element;
  TEGULA_UNROLL
  for (int i = 0; i < Sum::across; ++i) {
    if (band % 2 == 0) {
      isa::mma<T>(sum.fragment(band, i), a, b.fragment(i, k), site);
    } else {
      isa::mma<T, true>(sum.fragment(band, Sum::across - 1 - i), a, b.fragment(Sum::across - 1 - i, k), site);
    }
  }
}

template <class Sum, AnyRegisterTile A, AnyRegisterTile B>
TEGULA_DEVICE void warp_product(Sum& sum, const A& a, const B& b, Site site) {
  TEGULA_UNROLL
  for (int k = 0; k < A::across; ++k) {
    TEGULA_UNROLL
    for (int band = 0; band < Sum::bands; ++band) band_product(sum, band, a.fragment(band, k), b, k, site);
  }
}

/// Through as few registers as it can: a slice of B, and one fragment of A at a time.
template <class Sum, AnySharedTile A, AnySharedTile B>
TEGULA_DEVICE void warp_product(Sum& sum, const A& a, const B& b, Site site) {
  using T = typename A::Element;
  using Fragment = isa::FragmentOf<T>;
  TEGULA_UNROLL
  for (int k = 0; k < A::cols / Fragment::cols; ++k) {
    RegisterTile<T, B::rows, Fragment::cols> slice;
    load<Operand::b>(slice, b.template col_slice<Fragment::cols>(k, site), site);
    TEGULA_UNROLL
    for (int band = 0; band < Sum::bands; ++band) {
      RegisterTile<T, Fragment::rows, Fragment::cols> fragment;
      load(fragment, a.template col_slice<Fragment::cols>(k, site).template row_slice<Fragment::rows>(band, site),
           site);
      band_product(sum, band, fragment.words, slice, 0, site);
    }
  }
}

/// Through one fragment of B at a time; or two, for CDNA4's instruction of twice the depth.
template <class Sum, AnyRegisterTile A, AnySharedTile B>
TEGULA_DEVICE void warp_product(Sum& sum, const A& a, const B& b, Site site) {
  using T = typename A::Element;
  constexpr int deep = isa::is_cdna4 && A::across % 2 == 0 ? 2 : 1;
  TEGULA_UNROLL
  for (int k = 0; k < A::across; k += deep) {
    TEGULA_UNROLL
    for (int j = 0; j < Sum::across; ++j) {
      RegisterTile<T, 16, 16 * deep> piece;
      load<Operand::b>(piece, b.template col_slice<16 * deep>(k / deep, site).template row_slice<16>(j, site), site);
      TEGULA_UNROLL
      for (int band = 0; band < Sum::bands; ++band) {
        if constexpr (deep == 1) {
          isa::mma<T>(sum.fragment(band, j), a.fragment(band, k), piece.words, site);
        } else {
          const auto quad = [](const std::uint32_t* w) { return isa::Quad{w[0], w[1], w[2], w[3]}; };
          isa::mma_words<T, 4>(sum.fragment(band, j), quad(a.fragment(band, k)), quad(piece.words), site);
        }
      }
    }
  }
}

/// Four of k, for `Count` neighbouring rows of a shared tile of floats, in loads as wide as its order allows.
template <int Count>
struct FloatQuads {
  static constexpr int depth = 4;

  template <class Tile>
  TEGULA_DEVICE void load(const Tile& tile, Position first, int further_rows, Site site) {
    if constexpr (Tile::order == Order::row_major) {
      TEGULA_UNROLL
      for (int i = 0; i < Count; ++i)
        rows[i] = isa::load_shared<isa::Run<float, depth>>(tile.address_of(first, {further_rows + i, 0}), site);
    } else {
      TEGULA_UNROLL
      for (int k = 0; k < depth; ++k) {
        const auto run = isa::load_shared<isa::Run<float, Count>>(tile.address_of(first, {further_rows, k}), site);
        TEGULA_UNROLL
        for (int i = 0; i < Count; ++i) rows[i].values[k] = run.values[i];
      }
    }
  }

  isa::Run<float, depth> rows[Count];  // NOLINT(*-avoid-c-arrays)
};

/// The matrix unit would round floats to TF32. So each lane reads the rows of A and B that its own sums need, and adds
/// their outer products, in the order of k.
template <class Sum, AnySharedTile A, AnySharedTile B>
  requires std::same_as<typename A::Element, float>
TEGULA_DEVICE void warp_product(Sum& sum, const A& a, const B& b, Site site) {
  constexpr int depth = FloatQuads<1>::depth;
  // A lane's runs of sums are a grid. Within a fragment they go down, then across.
  using Fragment = typename Sum::Fragment;
  constexpr int high = Fragment::elements > Fragment::run ? 2 : 1;
  constexpr int down = Sum::bands * high;
  constexpr int across = Sum::elements / Sum::run / down;
  const auto element_at = [](int i, int j) { return ((i / high * across + j) * high + i % high) * Sum::run; };

  const Position mine = Sum::first_position(site);
  // Unrolled, it would not fit in the nearest cache of instructions.
  TEGULA_ROLLED
  for (int first = 0; first < A::cols; first += depth) {
    FloatQuads<1> of_a[down];           // NOLINT(*-avoid-c-arrays)
    FloatQuads<Sum::run> of_b[across];  // NOLINT(*-avoid-c-arrays)
    TEGULA_UNROLL
    for (int i = 0; i < down; ++i) of_a[i].load(a, {mine.row, first}, Sum::offset_of(element_at(i, 0)).row, site);
    TEGULA_UNROLL
    for (int j = 0; j < across; ++j) of_b[j].load(b, {mine.col, first}, Sum::offset_of(element_at(0, j)).col, site);
    // To and fro along the rows, so that each keeps an operand of the last: the registers give only two a cycle.
    TEGULA_UNROLL
    for (int product = 0; product < depth * Sum::elements; ++product) {
      constexpr int wide = across * Sum::run;
      const int k = product / Sum::elements;
      const int i = product / wide % down;
      const int col = i % 2 == 0 ? product % wide : wide - 1 - product % wide;
      float& total = sum.words[element_at(i, col / Sum::run) + col % Sum::run];
      total = std::fma(of_a[i].rows[0].values[k], of_b[col / Sum::run].rows[col % Sum::run].values[k], total);
    }
  }
}

}  // namespace tile_detail
}  // namespace TEGULA_TARGET
}  // namespace tegula
