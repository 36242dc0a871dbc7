#pragma once

#include <cstdint>

#include "cpu/elements.hpp"
#include "cpu/gemm/strided.hpp"

namespace tegula::cpu {

/// Where sums go: out = alpha·sums + beta·out + bias.
template <class Out, class Sum>
struct Output : Strided<Out> {
  Strided<const Out> bias;  ///< with no data for none
  Sum alpha;
  Sum beta;

  [[nodiscard]] Output some_rows(std::int64_t first, std::int64_t count) const {
    return {Strided<Out>::some_rows(first, count), bias.some_rows(first, count), alpha, beta};
  }

  [[nodiscard]] Output some_cols(std::int64_t first, std::int64_t count) const {
    return {Strided<Out>::some_cols(first, count), bias.some_cols(first, count), alpha, beta};
  }
};

template <class Out, class Sum>
[[gnu::always_inline]] inline void finish_row(const Output<Out, Sum>& to, std::int64_t row, std::int64_t stride,
                                              const Sum* __restrict sums, std::int64_t count) {
  Out* __restrict out = to.at(row, 0);
  const Out* __restrict bias = to.bias.at(row, 0);
  const std::int64_t bias_stride = to.bias.col_stride;
  const Sum alpha = to.alpha;
  const Sum beta = to.beta;
  if (beta == 0 && bias == nullptr) {
    for (std::int64_t j = 0; j < count; ++j) out[j * stride] = element_cast<Out>(alpha * sums[j]);
  } else if (beta == 0) {
    for (std::int64_t j = 0; j < count; ++j) {
      out[j * stride] = element_cast<Out>((alpha * sums[j]) + element_cast<Sum>(bias[j * bias_stride]));
    }
  } else {
    for (std::int64_t j = 0; j < count; ++j) {
      const Sum both = (alpha * sums[j]) + (beta * element_cast<Sum>(out[j * stride]));
      out[j * stride] = element_cast<Out>(bias == nullptr ? both : both + element_cast<Sum>(bias[j * bias_stride]));
    }
  }
}

/// The only rounding to out's type. The rows of `sums` are `width` apart.
template <int width, class Out, class Sum>
[[gnu::always_inline]] inline void finish(Output<Out, Sum> out, const Sum* sums) {
  for (std::int64_t i = 0; i < out.rows; ++i, sums += width) {
    // The first two cases are the third with constants, for the vectoriser.
    if (out.col_stride == 1 && out.cols == width) {
      finish_row(out, i, 1, sums, width);
    } else if (out.col_stride == 1) {
      finish_row(out, i, 1, sums, out.cols);
    } else {
      finish_row(out, i, out.col_stride, sums, out.cols);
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
