// The host's arithmetic for a product's moduli.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/ozaki/work.hpp"
#include "tegula/core/dtype.hpp"

namespace tegula::ozaki {

/// All but its costs.
inline Policy policy_of(DType dtype, std::int64_t k, bool is_exact) {
  const int parts = is_complex(dtype) ? 2 : 1;
  const int precision = detail::facts_of(dtype).precision;
  const int words = sum_words(static_cast<int>(size_of(part_of(dtype))), is_exact);
  const double terms = static_cast<double>(k) * parts;
  Policy policy{.usual = 1, .most = moduli_in(words, parts), .is_exact = is_exact};

  // By Cauchy and Schwarz, lines whose integers have a 2-norm under √(P/2) have a product under P/2. It stays a little
  // further off, so that the sum of fractions rounds the right way. Rounding adds up to √terms/2 to a norm.
  double product = 1;
  policy.rooms.fill(-(1 << 16));
  for (int count = 1; count <= policy.most; ++count) {
    product *= moduli_for(parts).at(count - 1);
    const double norm = std::min(std::sqrt(product / 2 * (1 - 0x1p-8)), std::ldexp(1, 16 * words - 1) - 1);
    if (const double left = norm - std::sqrt(terms) / 2; left >= 1)
      policy.rooms.at(count) = static_cast<int>(256 * std::log2(left)) - 1;
  }

  // On normal data, the first leaves a few misfits in a line, and the second has the error of an ordinary product.
  const double bits = is_exact ? precision + 1.5 * std::log2(terms) - 3 : precision + 1;
  while (policy.usual < policy.most && policy.rooms.at(policy.usual) < 256 * bits) ++policy.usual;
  // k·u leaves 2u for the last rounding, and the rest covers the guard's own. A complex bound is 2√2 times as wide, of
  // which √2 goes to having two parts.
  policy.tolerance =
      static_cast<float>(std::min(std::ldexp(static_cast<double>(k), -precision), 0.25) * parts * (1 - 0x1p-10));
  return policy;
}

inline const std::array<Modulus, most_moduli>& moduli_of(int parts, int operand_words) {
  static const auto tables = [] {
    std::array<std::array<Modulus, most_moduli>, 6> all{};
    for (int table = 0; table < 6; ++table) {
      for (int p = 0; p < most_moduli; ++p)
        all.at(table).at(p) = modulus_of(moduli_for(table / 3 + 1).at(p), table % 3 + 1);
    }
    return all;
  }();
  return tables.at(3 * (parts - 1) + operand_words - 1);
}

}  // namespace tegula::ozaki
