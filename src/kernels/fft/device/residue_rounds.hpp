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
    const fft::Round& of = tables.shape.rounds[round];
    const int before = Warp::index() * tables.shape.warp_lines();
    if (before >= lines) return;
    // As many as the first warp has, so that the count takes no lane's register.
    const unsigned transforms = fft::lesser(lines, tables.shape.warp_lines()) * of.in_line;
    const SharedPoints own = points.from(before * tables.shape.pitch);
    const std::uint8_t* const matrices = tables.matrices + std::ptrdiff_t{round} * tables.round_bytes();
    TEGULA_ROLLED
    for (int first_row = 0; first_row * of.in_row < transforms; first_row += fft::Spot::tile_rows) {
      // A lane has two rows, eight apart.
      const auto spots_of = [&](unsigned lane) {
        return tables.spots + (round * fft::Spot::count + (first_row + lane / 4) * fft::row_points);
      };
      const unsigned reader = fresh_lane(first_row);
      const Tile tile = residues_of(own, spots_of(reader) + reader % 4 * 8);
      // The results take the places of points that other lanes have read.
      Warp::sync();
      TEGULA_ROLLED
      for (int first = 0; first < fft::row_points; first += group_points) {
        const Group results = multiply(tile, matrices + std::ptrdiff_t{2} * first * fft::matrix_side);
        const unsigned lane = fresh_lane(first);
        put(own, results, PhaseA(lane), spots_of(lane) + (first + lane % 4), of.span > 1 ? tables.twiddles : nullptr);
      }
    }
  }

 private:
  static constexpr int to_lower_row = 8 * fft::row_points;
  /// The results of a row that one instruction gives.
  static constexpr int group_points = 8;

  /// For each modulus, two fragments of A. Any order of k will do that the matrices share, so a lane takes eight
  /// neighbouring points of each of its two rows, and 16 neighbouring bytes of each of its rows of a matrix.
  using Operand = std::array<std::array<std::uint32_t, 4>, 2>;
  using Tile = std::array<Operand, fft::moduli>;
  using Group = std::array<Residues, 8>;

  /// It seems to depend on a loop's step. So what follows from it is made there, and takes no register meanwhile.
  static TEGULA_DEVICE unsigned fresh_lane(int step) {
    return isa::opaque(Warp::thread() + step * warp_lanes) % warp_lanes;
  }

  static TEGULA_DEVICE Tile residues_of(SharedPoints points, const fft::Spot* spots) {
    Tile tile;
    // Two points at a time, since the tile leaves few registers.
    fft::each_index<8>([&](int word) {
      using Two = std::array<fft::Spot, 2>;
      const Two two = GlobalMemory::load(reinterpret_cast<const Two*>(spots + word % 2 * to_lower_row) + word / 2);
      const fft::Point first = points.get(two[0].slot);
      const fft::Point second = points.get(two[1].slot);
      fft::each_modulus([&](int i, const fft::Modulus& m) {
        tile[i][word / 4][word % 4] = fft::residues_of<digits, GlobalMemory>(first, second, m);
      });
    });
    return tile;
  }

  /// Rebuilds four results, and makes them ready for the next round.
  static TEGULA_DEVICE void put(SharedPoints points, const Group& results, const PhaseA& phase_a,
                                const fft::Spot* first, const fft::Twiddle* twiddles) {
    std::array<fft::Spot, 4> spots{};
    fft::each_index<4>([&](int i) { spots[i] = GlobalMemory::load(first + (i % 2 * to_lower_row + i / 2 * 4)); });
    fft::each_index<4>([&](int i) {
      const auto sums = phase_a(results[2 * i], results[2 * i + 1]);
      const fft::Point x{fft::Rebuilding(sums[0]).whole(), fft::Rebuilding(sums[1]).whole()};
      if (spots[i].twiddle < 0) return;
      points.put(spots[i].slot,
                 twiddles == nullptr ? x : fft::turned(x, GlobalMemory::load(twiddles + spots[i].twiddle)));
    });
  }

  /// `matrix` is the first of 16 rows of the first plane.
  static TEGULA_DEVICE Group multiply(const Tile& tile, const std::uint8_t* matrix) {
    Group results{};
    const auto fill_word = [&](int word) {
      fft::each_modulus([&](int i, const fft::Modulus& m) {
        if (i / 4 != word) return;
        const auto sums = sums_of(tile[i], matrix + std::ptrdiff_t{i} * fft::planes_of(digits) * fft::matrix_bytes, m);
        fft::each_index<8>([&](int e) {
          const std::uint32_t residue = m.reduced(sums[e]);
          results[e][i / 4] = i % 4 == 3 ? residue : fft::pushed(results[e][i / 4], residue);
        });
      });
    };
    // In one piece of straight code, the assembler makes more sums at once than there are registers for.
    TEGULA_ROLLED
    for (int step = 0; step < 4; ++step) {
      const int word = isa::opaque(step);
      word < 2 ? (word == 0 ? fill_word(0) : fill_word(1)) : (word == 2 ? fill_word(2) : fill_word(3));
    }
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

  /// With a multiple of the modulus, so that none is negative.
  static TEGULA_DEVICE std::array<std::int32_t, 8> sums_of(const Operand& a, const std::uint8_t* planes,
                                                           const fft::Modulus& m) {
    std::array<std::int32_t, 8> sums{};
    if constexpr (digits == fft::Digits::int8) {
      fft::each_index<8>([&](int e) { sums[e] = static_cast<std::int32_t>(m.lap); });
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
      // From 2²³ on, a float's low bits are an integer.
      const float first = 0x1p23F + static_cast<float>(m.lap);
      fft::each_index<8>([&](int e) { sums[e] = std::bit_cast<std::int32_t>(whole[e] * 0x1p18F + first) & 0x7fffff; });
    }
    return sums;
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
