#pragma once

#include <array>
#include <cstdint>

#include "tegula/formats/block_codes.hpp"
#include "tegula/isa/isa.hpp"
#include "tegula/isa/words.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// No 16-bit type holds both float16 and the scaled codes, so a float16 is multiplied as two bfloat16s. This gives the
/// high ones, and leaves the low.
TEGULA_DEVICE std::array<std::uint32_t, 4> split_off_high_parts(std::array<std::uint32_t, 4>& pairs) {
  std::array<std::uint32_t, 4> high{};
  TEGULA_UNROLL
  for (int i = 0; i < 4; ++i) {
    const detail::HalfParts even(isa::widen(fp16::from_bits(static_cast<std::uint16_t>(pairs[i]))));
    const detail::HalfParts odd(isa::widen(fp16::from_bits(static_cast<std::uint16_t>(pairs[i] >> 16U))));
    high[i] = detail::pick_bytes<0x7632>(detail::word_of(even.high), detail::word_of(odd.high));
    pairs[i] = detail::pick_bytes<0x7632>(detail::word_of(even.low), detail::word_of(odd.low));
  }
  return high;
}

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
