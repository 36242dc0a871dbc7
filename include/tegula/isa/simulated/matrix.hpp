// The twins of nvidia/matrix.hpp.
#pragma once

#include <array>
#include <cstdint>

#include "tegula/core/integers.hpp"
#include "tegula/formats/half.hpp"
#include "tegula/isa/simulated/memory.hpp"
#include "tegula/isa/simulated/thread.hpp"
#include "tegula/isa/target.hpp"
#include "tegula/sim/thread.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

template <class T>
std::uint32_t narrow_pair(float low, float high) {
  return T(low).bits() | std::uint32_t{T(high).bits()} << 16U;
}

template <class T>
float widen(T value) {
  return static_cast<float>(value);
}

using MatrixRow = std::array<std::uint16_t, 8>;

template <bool Transposed>
Matrices load_matrices(SharedAddress row, Site site) {
  const MatrixRow* rows = sim::exchange(load_shared<MatrixRow>(row, site), site);
  const unsigned lane = thread_index() % Facts::lanes;
  Matrices matrices{};
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    for (unsigned half = 0; half < 2; ++half) {
      const unsigned r = lane / 4;
      const unsigned c = 2 * (lane % 4) + half;
      const std::uint32_t element = Transposed ? rows[8 * matrix + c][r] : rows[8 * matrix + r][c];
      matrices[matrix] |= element << (16 * half);
    }
  }
  return matrices;
}

template <bool Transposed>
void store_matrices(SharedAddress row, const Matrices& matrices, Site site) {
  const Matrices* lanes = sim::exchange(matrices, site);
  const unsigned lane = thread_index() % Facts::lanes;
  MatrixRow mine{};
  for (unsigned along = 0; along < 8; ++along) {
    const unsigned r = Transposed ? along : lane % 8;
    const unsigned c = Transposed ? lane % 8 : along;
    mine[along] = static_cast<std::uint16_t>(lanes[4 * r + c / 2][lane / 8] >> (16 * (c % 2)));
  }
  store_shared(row, mine, site);
}

template <class T, bool Backwards = false, class Sum, class Word>
  requires(FactsFor<T>::lanes == 32)
void mma(Sum* sum, const Word* a, const Word* b, Site site) {
  using Fragment = FragmentOf<T>;
  struct Owner {
    unsigned lane;
    unsigned element;
  };
  static constexpr auto owners = [] {
    std::array<std::array<Owner, Fragment::cols>, Fragment::rows> table{};
    for (unsigned lane = 0; lane < Fragment::lanes; ++lane) {
      for (unsigned element = 0; element < Fragment::elements; ++element) {
        const Position at = Fragment::position(lane, element);
        table[at.row][at.col] = {lane, element};
      }
    }
    return table;
  }();

  struct Operands {
    std::array<Sum, Fragment::elements> a;
    std::array<Sum, Fragment::elements> b;
  } mine{};
  for (unsigned e = 0; e < Fragment::elements; ++e) {
    if constexpr (sizeof(T) == 1) {
      mine.a[e] = static_cast<T>(a[e / 4] >> (8 * (e % 4)));  // NOLINT(*-signed-char-misuse, *-str34-c)
      mine.b[e] = static_cast<T>(b[e / 4] >> (8 * (e % 4)));  // NOLINT(*-signed-char-misuse, *-str34-c)
    } else if constexpr (sizeof(T) == 2) {
      mine.a[e] = widen(T::from_bits(static_cast<std::uint16_t>(a[e / 2] >> (16 * (e % 2)))));
      mine.b[e] = widen(T::from_bits(static_cast<std::uint16_t>(b[e / 2] >> (16 * (e % 2)))));
    } else {
      mine.a[e] = a[e];
      mine.b[e] = b[e];
    }
  }
  const Operands* lanes = sim::exchange(mine, site);
  const unsigned lane = thread_index() % Facts::lanes;
  for (unsigned e = 0; e < Facts::Fragment::elements; ++e) {
    const Position at = Facts::Fragment::position(lane, e);
    for (int k = 0; k < Fragment::cols; ++k) {
      const Owner in_a = owners[at.row][k];
      const Owner in_b = owners[at.col][k];
      sum[e] = detail::wrapping_add(sum[e], lanes[in_a.lane].a[in_a.element] * lanes[in_b.lane].b[in_b.element]);
    }
  }
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
