// Products of each lane's own bytes with a constant matrix, on the matrix units.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/fft/tiles.hpp"
#include "kernels/global_memory.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <class Byte, auto Table>
class ByteProducts {
 public:
  using Diagonals = fft::Diagonals<Table>;
  static constexpr int count = Table.size();
  static constexpr int words = Diagonals::words;
  using Number = fft::Bytes<4 * words>;
  using FourSums = std::array<std::array<std::int32_t, 4>, 2>;

  TEGULA_DEVICE explicit ByteProducts(unsigned lane) : weights_(Diagonals::of_lane(lane)) {}

  /// For a kernel that has no registers to keep them in. Loads take far fewer instructions than to make them anew.
  TEGULA_DEVICE explicit ByteProducts(const Diagonals* from) {
    fft::each_index<Diagonals::count>(
        [&](int i) { weights_[i] = GlobalMemory::load(&from->fragments[i][Warp::thread()]); });
  }

  /// Sums 4·`four` to 4·`four` + 3, for two numbers of each lane. All must ask together.
  TEGULA_DEVICE FourSums four_sums(int four, const Number& first, const Number& second, std::int32_t start = 0,
                                   Site site = {}) const {
    const auto weight = [&](int pair, int word) {
      const int i = (2 * four + pair) * words + word;
      return i < 4 * Diagonals::count ? weights_[i / 4][i % 4] : 0;
    };
    std::array<std::int32_t, 8> sums{start, start, start, start, start, start, start, start};
    fft::each_index<words / 2>([&](int half) {
      const int w = 2 * half;
      const std::array a{first[w], second[w], first[w + 1], second[w + 1]};
      const std::array b{weight(0, w), weight(1, w), weight(0, w + 1), weight(1, w + 1)};
      isa::mma<Byte>(sums.data(), a.data(), b.data(), site);
    });
    return {{{sums[0], sums[1], sums[4], sums[5]}, {sums[2], sums[3], sums[6], sums[7]}}};
  }

  TEGULA_DEVICE std::array<std::array<std::int32_t, count>, 2> operator()(const Number& first, const Number& second,
                                                                          Site site = {}) const {
    std::array<std::array<std::int32_t, count>, 2> result{};
    fft::each_index<fours>([&](int four) {
      const auto sums = four_sums(four, first, second, 0, site);
      // The assembler leaves out an instruction whose sums nobody takes.
      fft::each_index<8>([&](int e) {
        if (4 * four + e % 4 < count) result[e / 4][4 * four + e % 4] = sums[e / 4][e % 4];
      });
    });
    return result;
  }

 private:
  static constexpr int fours = ceil_div(count, 4);

  std::array<fft::Bytes<16>, Diagonals::count> weights_{};
};

/// From a number's digits to sums that have its residues.
using Folding = ByteProducts<std::int8_t, fft::digit_weights>;

/// Garner's Phase A: from a number's residues to the sums of their weights' slices.
using PhaseA = ByteProducts<std::uint8_t, fft::weight_slices>;
using Residues = PhaseA::Number;
using SliceSums = std::array<std::int32_t, fft::slices>;

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
