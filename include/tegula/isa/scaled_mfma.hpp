// CDNA4's block-scaled matrix instruction, v_mfma_scale_f32_16x16x128_f8f6f4, and its twin.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "tegula/formats/block_codes.hpp"
#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// Lane l has 32 codes of line l mod 16. FP4's are block l / 16, in one quad. FP8's begin at 16·(l / 16) in the first
/// quad, and 64 later in the second.
struct ScaledOperand {
  Quad first;
  Quad second;
  std::uint32_t scales;  ///< one of its bytes is the scale of that line's block l / 16
};

/// sum += a·bᵀ, for `mxfp8`, `mxfp8_e5m2` and `mxfp4`. The sum lies as `mfma`'s does.
template <Format A, Format B, int AByte, int BByte>
TEGULA_DEVICE void scaled_mfma(Registers<float, 4>& sum, const ScaledOperand& a, const ScaledOperand& b,
                               [[maybe_unused]] Site site) {
  static_assert(FactsFor<std::integral_constant<Format, A>>::id == Target::gfx950, "scaled_mfma: only CDNA4 has it");
#if defined(__HIP__)
  constexpr int a_code = A == Format::mxfp4 ? 4 : A == Format::mxfp8 ? 0 : 1;
  constexpr int b_code = B == Format::mxfp4 ? 4 : B == Format::mxfp8 ? 0 : 1;
  const auto words = [](const ScaledOperand& operand) {
    return std::bit_cast<Registers<int, 8>>(
        __builtin_shufflevector(operand.first, operand.second, 0, 1, 2, 3, 4, 5, 6, 7));
  };
  sum = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(words(a), words(b), sum, a_code, b_code, AByte,
                                                         static_cast<int>(a.scales), BByte, static_cast<int>(b.scales));
#elif !TEGULA_ON_GPU
  using Values = std::array<float, 32>;
  struct Lane {
    std::array<Values, 2> values;
    std::array<float, 2> scales;
  } mine{};
  for (unsigned side = 0; side < 2; ++side) {
    const ScaledOperand& operand = side == 0 ? a : b;
    const Format format = side == 0 ? A : B;
    const unsigned width = 8 / tegula::detail::codes_in_byte(format);
    for (unsigned e = 0; e < 32; ++e) {
      const Quad& quad = e * width < 128 ? operand.first : operand.second;
      mine.values[side][e] = tegula::detail::CodeForm::of(format).decode(quad[e * width / 32 % 4] >> (e * width % 32));
    }
    mine.scales[side] =
        tegula::detail::value_of_scale(format, operand.scales >> 8 * (side == 0 ? AByte : BByte) & 255U);
  }
  const Lane* lanes = sim::exchange(mine, site);
  const auto sixteen_from = [&](unsigned side, int line, int k) {
    if ((side == 0 ? A : B) == Format::mxfp4) return &lanes[line + k / 32 * 16].values[side][k % 32];
    return &lanes[line + k % 64].values[side][k / 64 * 16];
  };
  for (int index = 0; index < 4; ++index) {
    const Position at = tegula::detail::MfmaForm{}.position(static_cast<int>(thread_index() % 64), index, false);
    double total = sum[index];
    for (int k = 0; k < 128; k += 16) {
      const float* row = sixteen_from(0, at.row, k);
      const float* col = sixteen_from(1, at.col, k);
      double part = 0;
      for (int e = 0; e < 16; ++e) part += row[e] * col[e];
      total += part * lanes[at.row + k / 32 * 16].scales[0] * lanes[at.col + k / 32 * 16].scales[1];
    }
    sum[index] = static_cast<float>(total);
  }
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
