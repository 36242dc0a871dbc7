// The arithmetic of the block formats, from the Open Compute Project's "Microscaling Formats" 1.0 and NVIDIA's NVFP4.
// It gives the same bits on every device: each step is exact, rounds as IEEE 754 says, or is only a first guess.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "tegula/core/format.hpp"
#include "tegula/formats/kulisch.hpp"

namespace tegula::detail {

constexpr std::uint32_t word_of(float x) { return std::bit_cast<std::uint32_t>(x); }
constexpr float float_of(std::uint32_t word) { return std::bit_cast<float>(word); }

/// The limit for NaN too. On the host `fmin` would be a call.
TEGULA_ANYWHERE float at_most(float x, float limit) {
#if defined(__CUDA_ARCH__) || defined(__HIP__)
  return std::fmin(x, limit);
#else
  return x < limit ? x : limit;
#endif
}

/// The scale of a block that holds NaN or an infinity. It is NaN in both E8M0 and E4M3.
inline constexpr std::uint32_t nan_scale = 0xff;

/// A format's codes, as data: one kernel then serves all of them.
struct CodeForm {
  unsigned fraction_bits = 0;
  unsigned sign_place = 0;
  unsigned bias = 0;
  float largest = 0;
  unsigned first_special = 0;  ///< magnitudes from here on are no numbers
  bool has_infinity = false;   ///< it is the first of them

  static constexpr CodeForm of(Format format) {
    switch (format) {
      case Format::mxfp8: return {3, 7, 7, 448, 0x7f};
      case Format::mxfp8_e5m2: return {2, 7, 15, 57344, 0x7c, true};
      case Format::mxfp6: return {3, 5, 1, 7.5, 0x20};
      case Format::mxfp6_e3m2: return {2, 5, 3, 28, 0x20};
      default: return {1, 3, 1, 6, 0x08};
    }
  }

  /// To nearest even, and saturating. `x` is no NaN.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t encode(float x) const {
    const float size = at_most(std::fabs(x), largest);
    const std::uint32_t exponent = exponent_of(size);
    // In a sum with this, the last bit is worth the gap between two codes.
    const std::uint32_t anchor = exponent + ((23 - fraction_bits) << 23U);
    const std::uint32_t gaps = word_of(size + float_of(anchor)) - anchor;
    return (gaps + ((exponent - least_normal()) >> (23 - fraction_bits))) | word_of(x) >> 31U << sign_place;
  }

  /// It passes over any bits above the sign.
  [[nodiscard]] TEGULA_ANYWHERE float decode(std::uint32_t code) const {
    const std::uint32_t magnitude = code & ((1U << sign_place) - 1);
    const float as_normal = float_of((magnitude << (23 - fraction_bits)) + ((127 - bias) << 23U));
    const float as_subnormal = 2 * as_normal - float_of(least_normal());
    std::uint32_t word = word_of(as_subnormal < as_normal ? as_subnormal : as_normal);
    if (magnitude >= first_special) word = has_infinity && magnitude == first_special ? 0x7f800000U : 0x7fc00000U;
    return float_of(word | code >> sign_place << 31U);
  }

  /// A number with the code of x/(short_factor·factor), if that were rounded only once. `inverse` is about one over
  /// that product, and `short_factor` has at most 16 bits.
  [[nodiscard]] TEGULA_ANYWHERE float quotient(float x, float short_factor, float factor, float inverse) const {
    const float guess = at_most(std::fabs(x) * inverse, largest);
    const float gap = float_of(exponent_of(guess) - (fraction_bits << 23U));
    const float nearest = (guess + gap * 0x1p23F) - gap * 0x1p23F;
    const float tie = nearest + (guess < nearest ? -0.5F : 0.5F) * gap;
    const float excess = std::fma(-tie * short_factor, factor, std::fabs(x));
    return std::copysign(tie + (excess > 0 ? 0.25F : excess < 0 ? -0.25F : 0.0F) * gap, x);
  }

 private:
  [[nodiscard]] constexpr std::uint32_t least_normal() const { return (128 - bias) << 23U; }

  [[nodiscard]] constexpr std::uint32_t exponent_of(float size) const {
    const std::uint32_t own = word_of(size) & 0x7f800000U;
    return own > least_normal() ? own : least_normal();
  }
};

/// E8M0 has no zero and no infinity, so its two ends are not a float's.
TEGULA_ANYWHERE float value_of_scale(Format format, std::uint32_t scale) {
  if (format == Format::nvfp4) return CodeForm::of(Format::mxfp8).decode(scale);
  return float_of(scale << 23U | (scale == 0 || scale == nan_scale ? 0x00400000U : 0U));
}

/// What a scaler makes of a block's largest magnitude.
struct BlockScale {
  std::uint32_t byte = 0;
  std::uint32_t kept = 0;  ///< a mask for the codes, which are zero where the scale is NaN or 0
  float inverse = 0;
  float value = 0;
};

class MxScaler {
 public:
  static constexpr int length = block_length(Format::mxfp8);

  TEGULA_ANYWHERE MxScaler(const CodeForm& form, ScaleRule rule)
      : carry_(rule == ScaleRule::rceil ? ~word_of(form.largest) & 0x7fffffU : 0),
        top_exponent_((word_of(form.largest) >> 23U) - 127) {}

  [[nodiscard]] TEGULA_ANYWHERE BlockScale choose(float largest) const {
    const bool is_finite = word_of(largest) < 0x7f800000U;
    const std::uint32_t exponent = (word_of(largest) + carry_) >> 23U;
    const std::uint32_t byte = (exponent > top_exponent_ ? exponent : top_exponent_) - top_exponent_;
    return {is_finite ? byte : nan_scale, is_finite ? ~0U : 0U, float_of((254 - byte) << 23U)};
  }

  /// What to encode for an element.
  static TEGULA_ANYWHERE float scaled(const BlockScale& scale, float x) { return x * scale.inverse; }

 private:
  std::uint32_t carry_;  ///< it reaches the exponent of a number whose fraction is above the largest code's
  std::uint32_t top_exponent_;
};

/// A tensor scale that is negative or not finite makes every block NaN.
class NvScaler {
 public:
  static constexpr int length = block_length(Format::nvfp4);
  static constexpr float range = 448 * 6;

  TEGULA_ANYWHERE explicit NvScaler(float tensor_scale)
      : is_sound_(word_of(tensor_scale) < 0x7f800000U || tensor_scale == 0) {
    // With this taken out of both sides of a quotient, nothing that decides a code can underflow.
    const std::uint32_t exponent = word_of(tensor_scale) >> 23U & 255U;
    unit_ = float_of((254 - (exponent < 1 ? 1 : exponent > 253 ? 253 : exponent)) << 23U);
    tensor_scale_ = tensor_scale * unit_;
    inverse_ = 1 / (6 * tensor_scale_);
  }

  [[nodiscard]] TEGULA_ANYWHERE BlockScale choose(float largest) const {
    constexpr CodeForm form = CodeForm::of(Format::mxfp8);
    const bool is_finite = is_sound_ && word_of(largest) < 0x7f800000U;
    const std::uint32_t byte =
        tensor_scale_ > 0 ? form.encode(form.quotient(largest * unit_, 6, tensor_scale_, inverse_)) : 0;
    const bool has_codes = is_finite && byte != 0;
    const float value = has_codes ? form.decode(byte) : 1;
    return {is_finite ? byte : nan_scale, has_codes ? ~0U : 0U, 6 * inverse_ / value, value};
  }

  [[nodiscard]] TEGULA_ANYWHERE float scaled(const BlockScale& scale, float x) const {
    return CodeForm::of(Format::nvfp4).quotient(x * unit_, scale.value, tensor_scale_, scale.inverse);
  }

 private:
  bool is_sound_;
  float unit_ = 1;
  float tensor_scale_ = 1;
  float inverse_ = 1;
};

/// x·y rounded to odd, so that a second rounding, to 16 bits, gives what a single one would.
TEGULA_ANYWHERE float product_to_odd(float x, float y) {
  const float product = x * y;
  // Where the error could underflow, it is found 2^64 times as large.
  const float boost = std::fabs(product) < 0x1p-64F ? 0x1p64F : 1;
  const float error = std::fma(x * boost, y, -product * boost);
  if (!(std::fabs(error) > 0) || std::fabs(product) > 0x1.fffffep127F) return product;
  return float_of((word_of(product) - ((word_of(error) ^ word_of(product)) >> 31U)) | 1U);
}

/// A float16 as two bfloat16s that add up to it. Both have its sign, and neither is zero unless it is, so their
/// products with an infinity add up too.
struct HalfParts {
  TEGULA_ANYWHERE explicit HalfParts(float half)
      : high(float_of(word_of(half * (1 - 0x1p-12F)) & 0xffff0000U)),
        low(half - std::fmax(std::fmin(high, 0x1p17F), -0x1p17F)) {}

  float high;
  float low;
};

}  // namespace tegula::detail
