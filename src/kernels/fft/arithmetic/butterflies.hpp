// Small transforms in registers. One of R points grows them by up to √R.
#pragma once

#include <array>
#include <utility>

#include "kernels/fft/arithmetic/roots.hpp"

namespace tegula::fft {

template <int K, int N>
inline constexpr Factor cosine = Factor::of(root(K % N, N).re);
template <int K, int N>
inline constexpr Factor sine = Factor::of(-root(K % N, N).im);

/// x·exp(−2πi·K/N), for under half a turn.
template <int K, int N>
TEGULA_ANYWHERE Point turned_by(Point x) {
  constexpr Factor c = cosine<K, N>;
  constexpr Factor s = sine<K, N>;
  if constexpr (K == 0) {
    return x;
  } else if constexpr (4 * K >= N) {
    return turned_by<K - N / 4, N>(x.times_minus_i());
  } else if constexpr (8 * K == N) {
    return times(x + x.times_minus_i(), c);
  } else {
    return times(x, c, times(x, s).times_minus_i());
  }
}

/// For a power of two, from the transforms of the even and the odd points.
template <int R, int... K>
TEGULA_ANYWHERE void by_halves(std::array<Point, R>& x, std::integer_sequence<int, K...> /*half*/) {
  std::array<Point, R / 2> even{x[2 * K]...};
  std::array<Point, R / 2> odd{x[2 * K + 1]...};
  if constexpr (R > 2) {
    by_halves<R / 2>(even, std::make_integer_sequence<int, R / 4>{});
    by_halves<R / 2>(odd, std::make_integer_sequence<int, R / 4>{});
  }
  ((odd[K] = turned_by<K, R>(odd[K])), ...);
  ((x[K] = even[K] + odd[K], x[K + R / 2] = even[K] - odd[K]), ...);
}

/// Results K and R − K share their products. `pairs[J + 1]` is the sum of a point and its mirror, and the mirror's
/// place has their difference.
template <int R, int K, int... J>
TEGULA_ANYWHERE void set_pair(std::array<Point, R>& x, const std::array<Point, R>& pairs,
                              std::integer_sequence<int, J...> /*half*/) {
  constexpr std::array<Factor, R / 2> cosines{cosine<K*(J + 1), R>...};
  constexpr std::array<Factor, R / 2> sines{sine<K*(J + 1), R>...};
  Point even = pairs[0];
  Point odd;
  ((even = times(pairs[J + 1], cosines[J], even), odd = times(pairs[R - 1 - J], sines[J], odd)), ...);
  odd = odd.times_minus_i();
  x[K] = even + odd;
  x[R - K] = even - odd;
}

template <int R, int... J>
TEGULA_ANYWHERE void by_pairs(std::array<Point, R>& x, std::integer_sequence<int, J...> half) {
  const std::array<Point, R> pairs{x[0], (x[J + 1] + x[R - 1 - J])..., (x[R / 2 - J] - x[R / 2 + 1 + J])...};
  x[0] = (pairs[0] + ... + pairs[J + 1]);
  (set_pair<R, J + 1>(x, pairs, half), ...);
}

/// R is odd or a power of two.
template <int R>
TEGULA_ANYWHERE void butterfly(std::array<Point, R>& x) {
  if constexpr (R % 2 != 0) {
    by_pairs<R>(x, std::make_integer_sequence<int, R / 2>{});
  } else {
    by_halves<R>(x, std::make_integer_sequence<int, R / 2>{});
  }
}

using Radices = std::integer_sequence<int, 2, 3, 4, 5, 7, 8, 9, 11, 13, 16>;

}  // namespace tegula::fft
