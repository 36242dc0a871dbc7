// Garner's Phase A on the matrix units.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/arithmetic/residues.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// One number's residues, as int8s: modulus i is byte i.
using Residues = std::array<std::uint32_t, fft::moduli / 4>;
using SliceSums = std::array<std::int32_t, fft::slices>;

/// Multiplies residues by the slices of their weights. An instruction sums over the four lanes that share a row, but
/// each lane has numbers of its own. So the weights are blocks on a diagonal, which give each lane's bytes back to the
/// columns that the same lane holds, and nothing has to change lanes.
class PhaseA {
 public:
  TEGULA_DEVICE explicit PhaseA(unsigned lane) {
    static constexpr auto table = fft::weight_slices;
    const unsigned column = lane / 4;
    const bool is_on_diagonal = column / 2 == lane % 4;
    fft::each_index<fft::slices / 2 * words>([&](int i) {
      const std::uint32_t even = table[i / words * 2][i % words];
      const std::uint32_t odd = table[i / words * 2 + 1][i % words];
      weights_[i / words][i % words] = !is_on_diagonal ? 0 : column % 2 == 0 ? even : odd;
    });
  }

  /// For two numbers of each lane. All must ask together.
  TEGULA_DEVICE std::array<SliceSums, 2> operator()(const Residues& first, const Residues& second,
                                                    Site site = {}) const {
    std::array<SliceSums, 2> result{};
    fft::each_index<fft::slices / 4>([&](int four) {
      const Residues& low = weights_[2 * four];
      const Residues& high = weights_[2 * four + 1];
      std::array<std::int32_t, 8> sums{};
      fft::each_index<words / 2>([&](int half) {
        const int w = 2 * half;
        const std::array a{first[w], second[w], first[w + 1], second[w + 1]};
        const std::array b{low[w], high[w], low[w + 1], high[w + 1]};
        isa::mma<std::int8_t>(sums.data(), a.data(), b.data(), site);
      });
      fft::each_index<8>([&](int e) { result[e / 2 % 2][4 * four + e / 4 * 2 + e % 2] = sums[e]; });
    });
    return result;
  }

 private:
  static constexpr int words = fft::moduli / 4;

  std::array<Residues, fft::slices / 2> weights_{};  ///< this lane's, for each pair of slices
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
