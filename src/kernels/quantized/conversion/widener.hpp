// From codes to scaled pairs of bfloat16, in a few instructions a pair.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/quantized/conversion/pieces.hpp"
#include "tegula/formats/block_codes.hpp"
#include "tegula/isa/codes.hpp"
#include "tegula/isa/words.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A code's exponent and fraction go where a bfloat16 has its lowest exponents. That is the code's value times a fixed
/// power of two, subnormals included, and a multiplication takes that power out again.
///
/// In a `plain` block the scale goes into the same multiplication. Any other takes a second, for the two factors
/// together would overflow, and has its infinities and NaNs restored.
template <bool IsPacked>
class Widener {
 public:
  /// Eight codes, as they lie in memory.
  using Stored = std::array<std::uint32_t, IsPacked ? 1 : 2>;
  using Pairs = std::array<std::uint32_t, 4>;

  constexpr Widener(Format format, const detail::CodeForm& form) : format_(format) {
    lead_ = 7 - form.sign_place;
    spread_ = 1U << (form.sign_place - form.fraction_bits);
    mask_ = twice(0x8000U | ((1U << form.sign_place) - 1) << (7 - form.fraction_bits));
    unbias_ = 127 - form.bias;
    if (form.first_special < 1U << form.sign_place) to_special_byte_ = (0x80 - form.first_special) * 0x01010101U;
    to_special_pair_ = twice(0x8000 - (form.first_special << (7 - form.fraction_bits)));
  }

  /// Not zero if one of these four MX scales is too large for a plain block.
  [[nodiscard]] constexpr std::uint32_t large_scales(std::uint32_t scales) const {
    return quantized::bytes_from(255 - unbias_, scales);
  }

  /// Not zero if one of these codes is no number.
  [[nodiscard]] TEGULA_DEVICE std::uint32_t specials(const std::array<std::uint32_t, 4>& words) const {
    std::uint32_t found = 0;
    TEGULA_UNROLL
    for (const std::uint32_t word : words) found |= IsPacked ? 0 : (word & 0x7f7f7f7fU) + to_special_byte_;
    return found & 0x80808080U;
  }

  /// Of one of the four scales in a word, which are widened as codes.
  static TEGULA_DEVICE std::uint32_t factor_of_nvfp4(std::uint32_t scales, int which) {
    const Widener<false> e4m3(Format::mxfp8, detail::CodeForm::of(Format::mxfp8));
    const std::uint32_t pair = e4m3.unscaled({scales})[which / 2];
    return which % 2 == 0 ? detail::pick_bytes<0x1010>(pair, 0) : detail::pick_bytes<0x3232>(pair, 0);
  }

  template <bool IsPlain>
  [[nodiscard]] TEGULA_DEVICE std::uint32_t factor(std::uint32_t scale) const {
    if constexpr (IsPlain) return (scale + unbias_) * twice(0x80);
    return twice(detail::word_of(detail::value_of_scale(format_, scale)) >> 16U);
  }

  template <bool IsPlain>
  [[nodiscard]] TEGULA_DEVICE Pairs pairs(const Stored& codes, std::uint32_t factor) const {
    Pairs result = IsPlain ? placed(codes) : unscaled(codes);
    TEGULA_UNROLL
    for (std::uint32_t& pair : result) pair = isa::multiply_pairs(pair, factor);
    return result;
  }

  [[nodiscard]] TEGULA_DEVICE Pairs unscaled(const Stored& codes) const {
    Pairs result = placed(codes);
    TEGULA_UNROLL
    for (std::uint32_t& pair : result) {
      if constexpr (!IsPacked) {
        const std::uint32_t special = ((pair & 0x7fff7fffU) + to_special_pair_) & 0x80008000U;
        pair |= special - (special >> 8U);
      }
      pair = isa::multiply_pairs(pair, (127 + unbias_) * twice(0x80));
    }
    return result;
  }

  /// Which half of the pairs has code `i`. FP4's come out the fastest with codes i and i + 4 together.
  static constexpr int half_of(int i) { return IsPacked ? i % 4 * 2 + i / 4 : i; }

  /// Eight neighbours of the other operand, in that order.
  static TEGULA_DEVICE Pairs to_match(const Pairs& x) {
    if constexpr (!IsPacked) return x;
    return {detail::pick_bytes<0x5410>(x[0], x[2]), detail::pick_bytes<0x7632>(x[0], x[2]),
            detail::pick_bytes<0x5410>(x[1], x[3]), detail::pick_bytes<0x7632>(x[1], x[3])};
  }

 private:
  static constexpr std::uint32_t twice(std::uint32_t half) { return half * 0x10001U; }

  [[nodiscard]] TEGULA_DEVICE Pairs placed(const Stored& codes) const {
    if constexpr (IsPacked) {
      // Two neighbours' signs go to the top of a half, and the rest of them six bits further down, all at once.
      constexpr std::uint32_t signs = twice(0x8800);
      constexpr std::uint32_t kept = twice(0x81c0);
      const std::uint32_t low = detail::select_bits(signs, codes[0] << 8U, codes[0] << 2U);
      const std::uint32_t high = detail::select_bits(signs, codes[0], codes[0] >> 6U);
      return {low << 4U & kept, low & kept, high << 4U & kept, high & kept};
    } else {
      // The shifts are products, which leaves the unit that masks and picks free.
      const std::uint32_t low = codes[0] << lead_;
      const std::uint32_t high = codes[1] << lead_;
      const auto place = [&](std::uint32_t pair) { return pair * spread_ & mask_; };
      return {place(isa::spread_bytes<0, 1>(low, low)), place(isa::spread_bytes<2, 3>(low, low)),
              place(isa::spread_bytes<0, 1>(high, high)), place(isa::spread_bytes<2, 3>(high, high))};
    }
  }

  Format format_;
  unsigned lead_ = 0;  ///< the bits of a byte above the sign
  std::uint32_t spread_ = 0;
  std::uint32_t mask_ = 0;
  std::uint32_t unbias_ = 0;
  std::uint32_t to_special_byte_ = 0;
  std::uint32_t to_special_pair_ = 0;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
