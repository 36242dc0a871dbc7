// From codes to scaled pairs of bfloat16, in a few instructions a pair.
#pragma once

#include <array>
#include <cstdint>

#include "tegula/formats/block_codes.hpp"
#include "tegula/isa/codes.hpp"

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

  constexpr explicit Widener(Format format) : format_(format) {
    const auto form = detail::CodeForm::of(format);
    lead_ = 7 - form.sign_place;
    spread_ = 1U << (form.sign_place - form.fraction_bits);
    mask_ = twice(0x8000U | ((1U << form.sign_place) - 1) << (7 - form.fraction_bits));
    unbias_ = 127 - form.bias;
    to_special_byte_ = (0x80 - form.first_special) * 0x01010101U;
    to_special_pair_ = twice(0x8000 - (form.first_special << (7 - form.fraction_bits)));
  }

  [[nodiscard]] constexpr bool is_plain(std::uint32_t scale) const {
    return format_ != Format::nvfp4 && scale + unbias_ < 255;
  }

  /// The top bit of a byte is set for each code that may be no number.
  [[nodiscard]] constexpr std::uint32_t specials(std::uint32_t word) const {
    return IsPacked ? 0 : (word & 0x7f7f7f7fU) + to_special_byte_;
  }

  template <bool IsPlain>
  [[nodiscard]] TEGULA_DEVICE std::uint32_t factor(std::uint32_t scale) const {
    if constexpr (IsPlain) return (scale + unbias_) * twice(0x80);
    return twice(detail::word_of(detail::value_of_scale(format_, scale)) >> 16U);
  }

  template <bool IsPlain>
  [[nodiscard]] TEGULA_DEVICE std::array<std::uint32_t, 4> pairs(const Stored& codes, std::uint32_t factor) const {
    std::array<std::uint32_t, 4> result{};
    isa::each_index<4>([&]<class Index>(Index /*index*/) {
      std::uint32_t pair = placed<Index::value>(codes);
      if constexpr (!IsPlain && !IsPacked) {
        const std::uint32_t special = ((pair & 0x7fff7fffU) + to_special_pair_) & 0x80008000U;
        pair |= special - (special >> 8U);
      }
      if constexpr (!IsPlain) pair = isa::multiply_pairs(pair, (127 + unbias_) * twice(0x80));
      result[Index::value] = isa::multiply_pairs(pair, factor);
    });
    return result;
  }

 private:
  static constexpr std::uint32_t twice(std::uint32_t half) { return half * 0x10001U; }

  /// The shifts are products, which leaves the unit that masks and picks free.
  template <unsigned Pair>
  [[nodiscard]] TEGULA_DEVICE std::uint32_t placed(const Stored& codes) const {
    if constexpr (IsPacked) {
      // One copy of the four bits has the sign in place, and the other the rest.
      const std::uint32_t pair = isa::spread_bytes<Pair, Pair>(codes[0] & 0x0f0f0f0fU, codes[0] >> 4U & 0x0f0f0f0fU);
      return pair * 0x1040U & 0x81c081c0U;
    } else {
      const std::uint32_t word = codes[Pair / 2] << lead_;
      return isa::spread_bytes<Pair % 2 * 2, Pair % 2 * 2 + 1>(word, word) * spread_ & mask_;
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
