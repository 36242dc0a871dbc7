// A round as products of residues. A tile is 16 rows of 32 points, which a warp multiplies by the transform's matrix
// once for each modulus. Its residues, and those of its results, never leave the registers.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/fft/device/lines.hpp"
#include "kernels/fft/device/rebuilding.hpp"
#include "tegula/isa/fp8_mma.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <fft::Digits digits>
class ResidueRounds {
 public:
  /// A tile's residues alone are 128 registers a lane.
  static constexpr int blocks = 2;

  static TEGULA_DEVICE void run(SharedPoints points, const fft::Tables& tables, int round, int lines) {
    const int in_warp = warp_lanes >> tables.shape.lane_bits;
    const int before = Warp::index() * in_warp;
    const Rows rows(points.from(before * tables.shape.pitch), tables, round,
                    fft::lesser(fft::greater(lines - before, 0), in_warp));
    const std::uint8_t* const matrices = tables.matrices + std::ptrdiff_t{round} * tables.round_bytes();
    TEGULA_ROLLED
    for (int first_row = 0; rows.has(first_row); first_row += tile_rows) {
      const unsigned lane = fresh_lane(first_row);
      const int row = first_row + static_cast<int>(lane / 4);
      const Tile tile = residues_of(rows, row, static_cast<int>(lane % 4) * 8);
      // The results take the places of points that other lanes have read.
      Warp::sync();
      TEGULA_ROLLED
      for (int first = 0; first < fft::row_points; first += group_points) {
        const Group results = multiply(tile, matrices + std::ptrdiff_t{2} * first * fft::matrix_side);
        const unsigned own = fresh_lane(first);
        const PhaseA phase_a(own);
        fft::each_index<4>([&](int i) {
          const auto sums = phase_a(results[2 * i], results[2 * i + 1]);
          const fft::Point result{fft::Rebuilding(sums[0]).whole(), fft::Rebuilding(sums[1]).whole()};
          rows.put(row + i % 2 * 8, first + static_cast<int>(own % 4) + i / 2 * 4, result);
        });
      }
    }
  }

 private:
  static constexpr int tile_rows = 16;
  /// The results of a row that one instruction gives.
  static constexpr int group_points = 8;

  /// For each modulus, two fragments of A. Any order of k will do that the matrices share, so a lane takes eight
  /// neighbouring points of each of its two rows, and 16 neighbouring bytes of each of its rows of a matrix.
  using Operand = std::array<std::array<std::uint32_t, 4>, 2>;
  using Tile = std::array<Operand, fft::moduli>;
  using Group = std::array<Residues, 8>;

  /// This warp's lines, as rows that each hold as many small transforms as fit.
  class Rows {
   public:
    TEGULA_DEVICE Rows(SharedPoints points, const fft::Tables& tables, int round, int lines)
        : tables_(tables),
          round_(tables.shape.rounds[round]),
          points_(points),
          in_row_(unsigned{fft::row_points} / round_.by_radix),
          count_(lines * round_.in_line) {}

    [[nodiscard]] TEGULA_DEVICE bool has(int row) const { return row * in_row_ < count_; }

    [[nodiscard]] TEGULA_DEVICE fft::Point get(int row, int col) const {
      const Spot spot = find(row, col);
      return spot.is_there ? points_.get(spot.slot) : fft::Point{};
    }

    TEGULA_DEVICE void put(int row, int col, fft::Point x) const {
      const Spot spot = find(row, col);
      if (!spot.is_there) return;
      points_.put(spot.slot,
                  round_.span == 1 ? x : fft::twiddled<GlobalMemory>(x, tables_, round_, spot.k, spot.place));
    }

   private:
    struct Spot {
      bool is_there;
      int slot;
      int k;
      int place;
    };

    [[nodiscard]] TEGULA_DEVICE Spot find(int row, unsigned col) const {
      const unsigned within_row = col / round_.by_radix;
      const auto k = static_cast<int>(col - within_row * round_.radix);
      const unsigned index = row * in_row_ + within_row;
      const unsigned line = index / round_.in_line;
      const fft::Start start = fft::Start::of(round_, index - line * round_.in_line);
      const int slot = tables_.shape.slot(start.point + k * static_cast<int>(round_.span));
      return {within_row < in_row_ && index < count_, static_cast<int>(line) * tables_.shape.pitch + slot, k,
              start.place};
    }

    const fft::Tables& tables_;
    const fft::Round& round_;
    SharedPoints points_;
    unsigned in_row_;
    unsigned count_;
  };

  /// It seems to depend on a loop's step. So what follows from it is made there, and takes no register meanwhile.
  static TEGULA_DEVICE unsigned fresh_lane(int step) {
    return isa::opaque(Warp::thread() + step * warp_lanes) % warp_lanes;
  }

  static TEGULA_DEVICE Tile residues_of(const Rows& rows, int row, int first_col) {
    std::array<fft::Point, 16> x;
    fft::each_index<16>([&](int i) { x[i] = rows.get(row + i / 2 % 2 * 8, first_col + i / 4 * 2 + i % 2); });
    Tile tile;
    fft::each_modulus([&](int i, const fft::Modulus& m) {
      fft::each_index<8>([&](int word) {
        tile[i][word / 4][word % 4] = fft::residues_of<digits, GlobalMemory>(x[2 * word], x[2 * word + 1], m);
      });
    });
    return tile;
  }

  /// `matrix` is the first of 16 rows of the first plane.
  static TEGULA_DEVICE Group multiply(const Tile& tile, const std::uint8_t* matrix) {
    Group results{};
    const auto fill_word = [&](int word) {
      fft::each_modulus([&](int i, const fft::Modulus& m) {
        if (i / 4 != word) return;
        const auto sums = sums_of(tile[i], matrix + std::ptrdiff_t{i} * fft::planes_of(digits) * fft::matrix_bytes, m);
        fft::each_index<8>([&](int e) { results[e][i / 4] = m.pushed(results[e][i / 4], sums[e]); });
      });
    };
    // In one piece of straight code, the assembler makes more sums at once than there are registers for.
    TEGULA_ROLLED
    for (int step = 0; step < 4; ++step) {
      const int word = isa::opaque(step);
      word < 2 ? (word == 0 ? fill_word(0) : fill_word(1)) : (word == 2 ? fill_word(2) : fill_word(3));
    }
    fft::each_index<8 * fft::moduli / 4>([&](int i) { results[i / 4][i % 4] ^= fft::top_bits; });
    return results;
  }

  /// Calls `product(half, fragment of B)` for each half of k.
  template <class Product>
  static TEGULA_DEVICE void with_plane(const std::uint8_t* plane, const Product& product) {
    using Run = isa::Run<std::uint32_t, 4>;
    const Run* const mine = reinterpret_cast<const Run*>(plane) + Warp::thread();
    const Run upper = GlobalMemory::load(mine);
    const Run lower = GlobalMemory::load(mine + warp_lanes);
    fft::each_index<2>([&](int half) {
      const int w = 2 * half;
      product(half, std::array{upper.values[w], lower.values[w], upper.values[w + 1], lower.values[w + 1]});
    });
  }

  static TEGULA_DEVICE std::array<std::int32_t, 8> sums_of(const Operand& a, const std::uint8_t* planes,
                                                           const fft::Modulus& m) {
    std::array<std::int32_t, 8> sums{};
    if constexpr (digits == fft::Digits::int8) {
      fft::each_index<8>([&](int e) { sums[e] = static_cast<std::int32_t>(m.first_sum()); });
      with_plane(planes, [&](int half, const auto& b) {
        isa::mma<std::int8_t>(sums.data(), a[half].data(), b.data(), Site{});
      });
    } else {
      std::array<float, 8> whole{};
      // Unrolled, it has more loads in flight than there are registers for.
      TEGULA_ROLLED
      for (int entry_digit = 1; entry_digit >= 0; --entry_digit) {
        std::array<float, 8> part{};
        fft::each_index<2>([&](int digit) {
          with_plane(planes + std::ptrdiff_t{2 * entry_digit + digit} * fft::matrix_bytes,
                     [&](int half, const auto& b) {
                       std::array<std::uint32_t, 4> codes{};
                       fft::each_index<4>([&](int i) { codes[i] = a[half][i] >> (4 * digit) & 0x0f0f0f0fU; });
                       isa::mma_e4m3(part.data(), codes.data(), b.data(), Site{});
                     });
        });
        fft::each_index<8>([&](int e) { whole[e] = 16 * whole[e] + part[e]; });
      }
      const auto first = std::bit_cast<float>(m.first_sum());
      fft::each_index<8>([&](int e) { sums[e] = std::bit_cast<std::int32_t>(whole[e] * 0x1p18F + first); });
    }
    return sums;
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
