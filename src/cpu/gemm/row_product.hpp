/// One thread's product of a single row and a matrix. Each element of b is used once, so packing it would be the
/// whole cost: it is read where it lies.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstdlib>

#include "cpu/elements.hpp"
#include "cpu/gemm/codes.hpp"
#include "cpu/gemm/epilogue.hpp"
#include "cpu/gemm/strided.hpp"
#include "cpu/instruction_sets.hpp"
#include "cpu/vector.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::cpu {

/// The elements taken at a time along either axis: two such runs fit in L1, and each is long enough to stream.
inline constexpr int run_length = Coded::most_rows;

/// `count` elements as contiguous sums: in place if they already are, or else in `buffer`.
template <class In, class Sum>
[[gnu::always_inline]] inline const Sum* as_run(Sum* buffer, const In* first, std::int64_t stride, std::int64_t count) {
  if constexpr (std::same_as<In, Sum>) {
    if (stride == 1) return first;
  }
  gather(buffer, first, stride, count);
  return buffer;
}

template <int lanes, class Sum>
[[gnu::always_inline]] inline Sum dot(const Sum* x, const Sum* y, std::int64_t count) {
  constexpr int chains = 4;  // the latency of a multiply-add, in cycles
  std::array<Vector<Sum, lanes>, chains> partial{};
  std::int64_t i = 0;
  for (; i + (chains * lanes) <= count; i += chains * lanes) {
#pragma GCC unroll 4
    for (int chain = 0; chain < chains; ++chain) {
      Vector<Sum, lanes> left;
      Vector<Sum, lanes> right;
      left.load(x + i + (chain * lanes));
      right.load(y + i + (chain * lanes));
      partial[chain].values += left.values * right.values;
    }
  }
  const auto joined = (partial[0].values + partial[1].values) + (partial[2].values + partial[3].values);
  Sum sum = 0;
  for (int lane = 0; lane < lanes; ++lane) sum += joined[lane];
  for (; i < count; ++i) sum += x[i] * y[i];
  return sum;
}

/// sums += a@b, as one dot product for each column of b.
template <int lanes, class In, class Sum>
[[gnu::always_inline]] inline void add_by_cols(Sum* sums, const Sum* a, Strided<const In> b) {
  alignas(64) std::array<Sum, run_length> buffer;
  for (std::int64_t j = 0; j < b.cols; ++j) {
    sums[j] += dot<lanes>(a, as_run(buffer.data(), b.at(0, j), b.row_stride, b.rows), b.rows);
  }
}

template <int lanes>
[[gnu::always_inline]] inline void add_by_codes(float* sums, const float* a, Coded b) {
  alignas(64) Coded::Buffer buffer;
  for (std::int64_t j = 0; j < b.cols; ++j) sums[j] += dot<lanes>(a, b.column(buffer, j), b.rows);
}

/// sums += a@b, as a weighted sum of b's rows.
template <class In, class Sum>
[[gnu::always_inline]] inline void add_by_rows(Sum* sums, const Sum* a, Strided<const In> b) {
  alignas(64) std::array<Sum, run_length> buffer;
  alignas(64) std::array<Sum, run_length> partial;
  std::fill_n(partial.begin(), b.cols, Sum{0});
  for (std::int64_t k = 0; k < b.rows; ++k) {
    const Sum weight = a[k];
    const Sum* row = as_run(buffer.data(), b.at(k, 0), b.col_stride, b.cols);
    for (std::int64_t j = 0; j < b.cols; ++j) partial[j] += weight * row[j];
  }
  for (std::int64_t j = 0; j < b.cols; ++j) sums[j] += partial[j];
}

/// Whether to take b row by row. The two ways add in different orders, so this is asked of the whole of b.
inline bool goes_by_rows(const plan::Matrix<const void>& b) {
  constexpr std::int64_t short_run = 16;
  return b.cols >= short_run && (b.rows < short_run || std::abs(b.col_stride) <= std::abs(b.row_stride));
}

/// Takes a window of aᵀ that is one column wide.
template <class Set, class Sum>
void take_run(Sum* run, const plan::MatmulProblem& problem, const Window& window) {
  const plan::Matrix<const void> a = problem.a.transposed();
  if constexpr (std::same_as<Sum, float>) {
    if (problem.a_blocks) return Set::template run<widen_column>(run, Coded(a, *problem.a_blocks, window), 0);
  }
  visit_operand<Sum>(a, window, [&]<class In>(Strided<const In> from) {
    Set::template run<gather<In, Sum>>(run, from.data, from.row_stride, from.rows);
  });
}

/// sums += a@b, for a window of b.
template <class Set, class Sum>
void add_window(Sum* sums, const Sum* a, const plan::MatmulProblem& problem, const Window& window) {
  constexpr int lanes = TileShape<Set, Sum>::lanes;
  if constexpr (std::same_as<Sum, float>) {
    if (problem.b_blocks)
      return Set::template run<add_by_codes<lanes>>(sums, a, Coded(problem.b, *problem.b_blocks, window));
  }
  visit_operand<Sum>(problem.b, window, [&]<class In>(Strided<const In> b) {
    if (goes_by_rows(problem.b)) return Set::template run<add_by_rows<In, Sum>>(sums, a, b);
    Set::template run<add_by_cols<lanes, In, Sum>>(sums, a, b);
  });
}

/// Makes part of one row of the output. k may be 0.
template <class Set, class Sum>
void row_product(const plan::MatmulProblem& problem, const Window& row) {
  constexpr int lanes = TileShape<Set, Sum>::lanes;
  alignas(64) std::array<Sum, run_length> a;
  alignas(64) std::array<Sum, run_length> sums;
  for (std::int64_t col = 0; col < row.cols; col += run_length) {
    const Window run = row.some_cols(col, run_length);
    std::fill_n(sums.begin(), round_up(run.cols, lanes), Sum{0});
    for (std::int64_t k = 0; k < problem.k(); k += run_length) {
      const std::int64_t length = std::min<std::int64_t>(run_length, problem.k() - k);
      take_run<Set>(a.data(), problem, {k, row.row, length, 1});
      add_window<Set>(sums.data(), a.data(), problem, {k, run.col, length, run.cols});
    }
    finish<Set, run_length>(problem, run, sums.data(), run_length);
  }
}

}  // namespace tegula::cpu
