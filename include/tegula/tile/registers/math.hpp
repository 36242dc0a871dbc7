// Functions of one float, all built on the few that every target's hardware has. Their error is a few units in the last
// place unless said otherwise, and subnormal results may be zeros.
#pragma once

#include <cmath>
#include <numbers>

#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace math {

using isa::exp2;
using isa::log2;
using isa::maximum;
using isa::reciprocal;
using isa::rsqrt;

TEGULA_DEVICE float minimum(float a, float b) { return -maximum(-a, -b); }
TEGULA_DEVICE float abs(float x) { return std::fabs(x); }
TEGULA_DEVICE float relu(float x) { return maximum(x, 0); }
TEGULA_DEVICE float sqrt(float x) { return reciprocal(rsqrt(x)); }

/// The error grows with the argument: about |x| units in the last place.
TEGULA_DEVICE float exp(float x) { return exp2(x * std::numbers::log2e_v<float>); }
TEGULA_DEVICE float sigmoid(float x) { return reciprocal(1 + exp(-x)); }
TEGULA_DEVICE float silu(float x) { return x * sigmoid(x); }

TEGULA_DEVICE float tanh(float x) {
  // Near 0 the difference below would cancel, so there it is the Taylor series.
  const float s = x * x;
  const float series = x + x * s * (-1.0F / 3 + s * (2.0F / 15 + s * (-17.0F / 315 + s * (62.0F / 2835))));
  return s < 0.0625F ? series : 1 - 2 * reciprocal(1 + exp(2 * x));
}

namespace tile_detail {

/// 1 − erf(|x|), to within 5e-7: Abramowitz and Stegun's formula 7.1.26.
TEGULA_DEVICE float erf_tail(float x) {
  const float t = reciprocal(1 + 0.3275911F * abs(x));
  return t * (0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)))) *
         exp(-x * x);
}

}  // namespace tile_detail

TEGULA_DEVICE float erf(float x) {
  const float s = x * x;
  const float series = 2 * std::numbers::inv_sqrtpi_v<float> * x *
                       (1 + s * (-1.0F / 3 + s * (1.0F / 10 + s * (-1.0F / 42 + s * (1.0F / 216)))));
  if (s < 0.16F) return series;
  return x < 0 ? tile_detail::erf_tail(x) - 1 : 1 - tile_detail::erf_tail(x);
}

/// To within 5e-7 of |x|.
TEGULA_DEVICE float gelu(float x) {
  const float tail = 0.5F * tile_detail::erf_tail(x * (std::numbers::sqrt2_v<float> / 2));
  return x * (x < 0 ? tail : 1 - tail);
}

}  // namespace math

}  // namespace TEGULA_TARGET
}  // namespace tegula
