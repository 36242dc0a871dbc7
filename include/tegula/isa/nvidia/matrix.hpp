// A warp's matrix instructions, and the conversions that feed them. T is fp16 or bf16 unless said otherwise.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include "tegula/formats/half.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Rounds two floats to nearest even, into one register.
template <class T>
TEGULA_DEVICE std::uint32_t narrow_pair(float low, float high) {
  std::uint32_t pair = 0;
  if constexpr (std::same_as<T, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

template <class T>
TEGULA_DEVICE float widen(T value) {
  if constexpr (std::same_as<T, bf16>) {
    return __uint_as_float(std::uint32_t{value.bits()} << 16U);
  } else {
    float wide = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits()));
    return wide;
  }
}

/// Loads four 8×8 matrices. Lane 8i + r gives the address of row r of matrix i.
template <bool Transposed>
TEGULA_DEVICE Matrices load_matrices(SharedAddress row, Site /*site*/) {
  Matrices m{};
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
                 : "r"(row)
                 : "memory");
  }
  return m;
}

/// The inverse of `load_matrices`.
template <bool Transposed>
TEGULA_DEVICE void store_matrices(SharedAddress row, const Matrices& m, Site /*site*/) {
  if constexpr (Transposed) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(m[0]),
                 "r"(m[1]), "r"(m[2]), "r"(m[3])
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(m[0]), "r"(m[1]),
                 "r"(m[2]), "r"(m[3])
                 : "memory");
  }
}

/// sum += a·bᵀ, for one fragment of each, given as the lane's registers.
template <class T>
TEGULA_DEVICE void mma(float* sum, const std::uint32_t* a, const std::uint32_t* b, Site /*site*/) {
#define TEGULA_MMA(type, half)                                                                \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                         \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"         \
               : "+f"(sum[4 * (half)]), "+f"(sum[4 * (half) + 1]), "+f"(sum[4 * (half) + 2]), \
                 "+f"(sum[4 * (half) + 3])                                                    \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[half]), "r"(b[(half) + 2]))
  TEGULA_UNROLL
  for (int half = 0; half < 2; ++half) {
    if constexpr (std::same_as<T, bf16>) {
      TEGULA_MMA("bf16", half);
    } else {
      TEGULA_MMA("f16", half);
    }
  }
#undef TEGULA_MMA
}

/// For double, by the 8×8×4 instruction. It takes one k from each lane of a quad, and any four will do as long as A and
/// B agree, so the fragments need no other layout.
template <std::same_as<double> T>
TEGULA_DEVICE void mma(T* sum, const T* a, const T* b, Site /*site*/) {
  TEGULA_UNROLL
  for (int i = 0; i < 16; ++i) {
    const int k = i / 8 * 4 + i / 4 % 2;
    const int row = i % 2 * 2;
    const int col = i / 2 % 2 * 2;
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sum[2 * col + row]), "+d"(sum[2 * col + row + 1])
                 : "d"(a[k + row]), "d"(b[k + col]));
  }
}

/// For float. The matrix unit would round its operands to TF32, so the lanes pass them round and multiply them whole.
template <std::same_as<float> T>
TEGULA_DEVICE void mma(T* sum, const T* a, const T* b, Site /*site*/) {
  const unsigned lane = threadIdx.x % 32;
  TEGULA_ROLLED
  for (unsigned holder = 0; holder < 4; ++holder) {
    TEGULA_UNROLL
    for (const int k : {0, 1, 4, 5}) {
      const T upper = __shfl_sync(~0U, a[k], holder, 4);
      const T lower = __shfl_sync(~0U, a[k + 2], holder, 4);
      TEGULA_UNROLL
      for (const int col : {0, 1, 4, 5}) {
        const T factor = __shfl_sync(~0U, b[k + col / 2], 8 * (lane % 4) + 4 * (col % 2) + holder);
        sum[col] = fmaf(upper, factor, sum[col]);
        sum[col + 2] = fmaf(lower, factor, sum[col + 2]);
      }
    }
  }
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
