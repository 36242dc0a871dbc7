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

/// sum += a·bᵀ, for one fragment of each, given as the lane's registers. It is two instructions, each for half of B.
/// One that begins with the half that the last ended with need not read it again. Sums of int8 or uint8 wrap.
template <class T, bool Backwards = false, class Sum>
  requires(sizeof(T) <= 2)
TEGULA_DEVICE void mma(Sum* sum, const std::uint32_t* a, const std::uint32_t* b, Site /*site*/) {
#define TEGULA_MMA(form, kind)                                                                                  \
  asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"      \
               : kind(sum[4 * half]), kind(sum[4 * half + 1]), kind(sum[4 * half + 2]), kind(sum[4 * half + 3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[half]), "r"(b[half + 2]))
  TEGULA_UNROLL
  for (int i = 0; i < 2; ++i) {
    const int half = Backwards ? 1 - i : i;
    if constexpr (std::same_as<T, std::int8_t>) {
      TEGULA_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    } else if constexpr (std::same_as<T, std::uint8_t>) {
      TEGULA_MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r");
    } else if constexpr (std::same_as<T, bf16>) {
      TEGULA_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    } else {
      TEGULA_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    }
  }
#undef TEGULA_MMA
}

/// For double. An instruction takes each four of k from the lanes of a quad, and any four will do as long as A and B
/// agree, so the fragments need no other layout. Hopper reaches its peak only with 16 rows at a time. Its deeper
/// instructions would hold their registers for longer, and delay the loads into them.
template <std::same_as<double> T, bool Backwards = false>
TEGULA_DEVICE void mma(T* sum, const T* a, const T* b, Site /*site*/) {
  TEGULA_UNROLL
  for (int i = 0; i < 8; ++i) {
    const int k = i / 4 * 4 + i / 2 % 2;
    const int col = Backwards ? 2 - i % 2 * 2 : i % 2 * 2;
    if constexpr (Facts::id == Target::sm90) {
      asm volatile(
          "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+d"(sum[2 * col]), "+d"(sum[2 * col + 1]), "+d"(sum[2 * col + 2]), "+d"(sum[2 * col + 3])
          : "d"(a[k]), "d"(a[k + 2]), "d"(b[k + col]));
    } else {
      TEGULA_UNROLL
      for (int row = 0; row < 4; row += 2) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sum[2 * col + row]), "+d"(sum[2 * col + row + 1])
                     : "d"(a[k + row]), "d"(b[k + col]));
      }
    }
  }
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
