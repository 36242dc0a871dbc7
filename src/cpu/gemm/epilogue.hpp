#pragma once

#include <cstdint>

#include "cpu/elements.hpp"
#include "cpu/gemm/strided.hpp"

namespace tegula::cpu {

template <class Sum>
struct Scales {
  Sum alpha;
  Sum beta;
};

template <class Out, class Sum>
[[gnu::always_inline]] inline void finish_row(Out* __restrict out, std::int64_t stride, const Sum* __restrict sums,
                                              std::int64_t count, Scales<Sum> scales) {
  if (scales.beta == 0) {
    for (std::int64_t j = 0; j < count; ++j) out[j * stride] = element_cast<Out>(scales.alpha * sums[j]);
  } else {
    for (std::int64_t j = 0; j < count; ++j) {
      out[j * stride] =
          element_cast<Out>((scales.alpha * sums[j]) + (scales.beta * element_cast<Sum>(out[j * stride])));
    }
  }
}

/// out = alpha·sums + beta·out, the only rounding to out's type. The rows of `sums` are `width` apart.
template <int width, class Out, class Sum>
[[gnu::always_inline]] inline void finish(Strided<Out> out, const Sum* sums, Scales<Sum> scales) {
  for (std::int64_t i = 0; i < out.rows; ++i, sums += width) {
    // The first two cases are the third with constants, for the vectoriser.
    if (out.col_stride == 1 && out.cols == width) {
      finish_row(out.at(i, 0), 1, sums, width, scales);
    } else if (out.col_stride == 1) {
      finish_row(out.at(i, 0), 1, sums, out.cols, scales);
    } else {
      finish_row(out.at(i, 0), out.col_stride, sums, out.cols, scales);
    }
  }
}

/// Asks for the lines of a tile of `out`, so that they arrive while its sums are made.
template <class Out>
[[gnu::always_inline]] inline void prefetch(const Strided<Out>& out) {
  for (std::int64_t i = 0; i < out.rows; ++i) {
    for (std::int64_t j = 0; j < out.cols; j += 64 / sizeof(Out)) __builtin_prefetch(out.at(i, j), 1, 2);
    __builtin_prefetch(out.at(i, out.cols - 1), 1, 2);
  }
}

}  // namespace tegula::cpu
