// The block-scaled `mma.sync` of sm120, and its twin. From the PTX manual, "Block Scaling for mma.sync".
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "tegula/formats/block_codes.hpp"
#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Words that each hold the scales of four blocks of one line.
struct MmaScales {
  std::uint32_t a;                 ///< lane l has row l / 4 + 8·(l mod 2)
  std::array<std::uint32_t, 2> b;  ///< and, for each half of B, its row l / 4
};

/// As `mma` for int8, on 32 bytes of codes. Their scales begin at `first_byte` of the words, which must be a constant.
/// The formats are both MXFP8, in either kind, or both `mxfp4`, or both `nvfp4`.
template <Format A, Format B>
TEGULA_DEVICE void scaled_mma(float* sum, const std::uint32_t* a, const std::uint32_t* b, const MmaScales& scales,
                              std::uint16_t first_byte, [[maybe_unused]] Site site) {
  static_assert(FactsFor<std::integral_constant<Format, A>>::id == Target::sm120, "scaled_mma: only sm120 has it");
#if defined(__CUDA_ARCH__)
  // The second of each pair of selectors is 0: the scales are those of the first lanes of each four.
#define TEGULA_MMA(left, right, form)                                                                           \
  if constexpr (A == Format::left && B == Format::right)                                                        \
  asm volatile("mma.sync.aligned." form                                                                         \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}, %10, {%12, 0}, %11, {%12, 0};" \
               : "+f"(sum[4 * half]), "+f"(sum[4 * half + 1]), "+f"(sum[4 * half + 2]), "+f"(sum[4 * half + 3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[half]), "r"(b[half + 2]), "r"(scales.a),     \
                 "r"(scales.b[half]), "h"(first_byte))
#define TEGULA_IN_BYTES(types) "m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32." types ".f32.ue8m0"
  TEGULA_UNROLL
  for (int half = 0; half < 2; ++half) {
    TEGULA_MMA(mxfp8, mxfp8, TEGULA_IN_BYTES("e4m3.e4m3"));
    TEGULA_MMA(mxfp8, mxfp8_e5m2, TEGULA_IN_BYTES("e4m3.e5m2"));
    TEGULA_MMA(mxfp8_e5m2, mxfp8, TEGULA_IN_BYTES("e5m2.e4m3"));
    TEGULA_MMA(mxfp8_e5m2, mxfp8_e5m2, TEGULA_IN_BYTES("e5m2.e5m2"));
    TEGULA_MMA(mxfp4, mxfp4, "m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0");
    TEGULA_MMA(nvfp4, nvfp4, "m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3");
  }
#undef TEGULA_IN_BYTES
#undef TEGULA_MMA
#elif !TEGULA_ON_GPU
  constexpr int in_word = 4 * tegula::detail::codes_in_byte(A);
  constexpr int length = tegula::detail::block_length(A);
  struct Lane {
    std::array<std::array<float, in_word>, 4> a;
    std::array<std::array<float, in_word>, 4> b;
    MmaScales scales;
  } mine{.a = {}, .b = {}, .scales = scales};
  for (int i = 0; i < 4 * in_word; ++i) {
    const int place = i % in_word * 32 / in_word;
    mine.a[i / in_word][i % in_word] = tegula::detail::CodeForm::of(A).decode(a[i / in_word] >> place);
    mine.b[i / in_word][i % in_word] = tegula::detail::CodeForm::of(B).decode(b[i / in_word] >> place);
  }
  const Lane* lanes = sim::exchange(mine, site);
  for (unsigned e = 0; e < Facts::Fragment::elements; ++e) {
    const auto [row, col] = Facts::Fragment::position(thread_index() % 32, e);
    for (int block = 0; block < 8 * in_word / length; ++block) {
      float part = 0;
      // A line is eight words: one from each of four lanes, and then another.
      for (int word = block * length / in_word; word < (block + 1) * length / in_word; ++word) {
        const auto& left = lanes[row % 8 * 4 + word % 4].a[row / 8 + word / 4 * 2];
        const auto& right = lanes[col % 8 * 4 + word % 4].b[col / 8 + word / 4 * 2];
        for (int i = 0; i < in_word; ++i) part += left[i] * right[i];
      }
      // UE4M3 has no sign bit.
      const auto scale_in = [&](std::uint32_t word) -> double {
        return tegula::detail::value_of_scale(A, word >> 8 * (first_byte + block) & (A == Format::nvfp4 ? 127U : 255U));
      };
      sum[e] = static_cast<float>(sum[e] + part * scale_in(lanes[row % 8 * 4 + row / 8].scales.a) *
                                               scale_in(lanes[col % 8 * 4].scales.b[col / 8]));
    }
  }
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
