// A round as products of residues. A tile is 8 rows of 32 points, whose real and imaginary parts a warp multiplies by
// the transform's matrix once for each modulus. Its residues, and those of its results, never leave the registers.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "kernels/fft/device/byte_products.hpp"
#include "kernels/fft/device/lines.hpp"
#include "tegula/isa/fp8_mma.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

template <fft::Digits digits>
class ResidueRounds {
 public:
  static constexpr int blocks = digits == fft::Digits::int8 ? 3 : 2;

  static TEGULA_DEVICE void run(const LineTeam<>& /*team*/, SharedPoints points, const fft::Tables& tables, int round,
                                int lines) {
    const fft::Round& of = tables.shape.rounds[round];
    const unsigned lane = Warp::thread();
    const auto* const matrices = reinterpret_cast<const Entries*>(tables.matrices + round * fft::round_bytes(digits));
    const fft::Spots* spots = tables.spots + round * fft::most_tiles;
    TEGULA_ROLLED
    for (int left = lines * of.in_line; left > 0; left -= fft::tile_rows * of.in_row, ++spots) {
      const Operands operands = read(points, *spots, Folding(&tables.weights->digits));
      // The results take the places of points that other lanes have read.
      Warp::sync();
      TEGULA_ROLLED
      for (int pair = 0; pair < fft::tile_lane_pairs; ++pair) {
        const unsigned place = pair * warp_lanes + lane;
        const fft::Spots::Pair to = GlobalMemory::load(&spots->to[place]);
        const auto twiddle = [&](int i) { return GlobalMemory::load(tables.twiddles + to.twiddles[i]); };
        std::array<fft::Twiddle, 2> by;
        if (of.span > 1) by = {twiddle(0), twiddle(1)};
        const Sums sums = multiply(operands, matrices + place);
        const PhaseA phase_a(&tables.weights->slices);
        const auto rebuilt = [&](int i) {
          const auto slices = phase_a(sums[i], sums[2 + i]);
          return fft::Point{fft::Rebuilding(slices[0]).whole(), fft::Rebuilding(slices[1]).whole()};
        };
        const fft::Point first = rebuilt(0);
        std::array x = fft::results_of(first, rebuilt(1), to.is_first != 0);
        if (of.span > 1) x = {fft::turned(x[0], by[0]), fft::turned(x[1], by[1])};
        fft::each_index<2>([&](int i) {
          if (to.slots[i] >= 0) points.put(to.slots[i], x[i]);
        });
      }
    }
  }

 private:
  /// A fragment of A. Its first 8 rows are the real parts.
  using Operand = std::array<std::uint32_t, 4>;
  using Operands = std::array<Operand, fft::moduli>;
  /// Half a fragment of B. The assembler leaves out the instruction of the other half, whose sums nobody takes.
  using Entries = fft::Bytes<8>;
  static constexpr std::ptrdiff_t plane_entries = fft::matrix_bytes / sizeof(Entries);
  /// A pair's two sums of the real parts, and then those of the imaginary parts.
  using Sums = std::array<Residues, 4>;

  static TEGULA_DEVICE std::uint32_t packed(const std::array<std::uint32_t, 4>& bytes) {
    return detail::push_bytes(detail::push_bytes(0, bytes[3], bytes[2]), bytes[1], bytes[0]);
  }

  static TEGULA_DEVICE Operands read(SharedPoints points, const fft::Spots& spots, const Folding& folding) {
    const fft::Spots::Own slots = GlobalMemory::load(&spots.from[Warp::thread()]);
    Operands operands;
    fft::each_index<2>([&](int half) {
      std::array<fft::Point, 4> x;
      fft::each_index<4>([&](int i) { x[i] = points.get(slots[4 * half + i]); });
      std::array<Folding::FourSums, 4> folded;
      fft::each_modulus([&](auto m) {
        if (m.index % 4 == 0) {
          fft::each_index<4>([&](int i) {
            folded[i] =
                folding.four_sums(m.index / 4, fft::digits_of(x[i].re), fft::digits_of(x[i].im), fft::head_start);
          });
        }
        fft::each_index<2>([&](int part) {
          const auto residue = [&](int i) { return m.reduced(folded[i][part][m.index % 4]); };
          operands[m.index][2 * half + part] = packed({residue(0), residue(1), residue(2), residue(3)});
        });
      });
    });
    return operands;
  }

  /// `entries` are this lane's in the first modulus's first plane.
  static TEGULA_DEVICE Sums multiply(const Operands& operands, const Entries* entries) {
    Sums sums;
    std::array<std::array<std::uint32_t, 4>, 4> residues;
    fft::each_modulus([&](auto m) {
      const auto products = products_of(operands[m.index], entries + m.index * fft::planes_of(digits) * plane_entries);
      fft::each_index<4>([&](int e) {
        residues[e][m.index % 4] = m.reduced(products[e]);
        if (m.index % 4 == 3) sums[e][m.index / 4] = packed(residues[e]);
      });
    });
    return sums;
  }

  static TEGULA_DEVICE std::array<std::int32_t, 8> products_of(const Operand& a, const Entries* entries) {
    const auto b = [&](int plane) {
      const Entries own = GlobalMemory::load(entries + plane * plane_entries);
      return Operand{own[0], 0, own[1], 0};
    };
    std::array<std::int32_t, 8> sums{};
    if constexpr (digits == fft::Digits::int8) {
      isa::mma<std::uint8_t>(sums.data(), a.data(), b(0).data(), Site{});
    } else {
      std::array<std::array<float, 8>, 2> parts{};
      fft::each_index<4>([&](int plane) {
        Operand codes{};
        fft::each_index<4>([&](int i) { codes[i] = a[i] >> (plane % 2 * 4) & 0x0f0f0f0fU; });
        isa::mma_e4m3(parts[plane / 2].data(), codes.data(), b(plane).data(), Site{});
      });
      // From 2²³ on, a float's low bits are an integer.
      fft::each_index<4>([&](int e) {
        sums[e] = std::bit_cast<std::int32_t>(parts[0][e] * 0x1p18F + (parts[1][e] * 0x1p22F + 0x1p23F)) & 0x7fffff;
      });
    }
    return sums;
  }
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
