#include "fft/rebuilding.hpp"

#include <bit>
#include <cmath>

#include "kernels/fft/arithmetic/forms.hpp"
#include "kernels/fft/device/byte_products.hpp"
#include "kernels/global_memory.hpp"

namespace tegula::bench {
inline namespace TEGULA_TARGET {

using kernels::Residues;
using Pair = std::array<std::int64_t, 2>;

/// The library's own way.
struct ByKulisch {
  kernels::PhaseA phase_a{Warp::thread()};

  TEGULA_DEVICE Pair operator()(const Residues& first, const Residues& second) const {
    const auto sums = phase_a(first, second);
    const auto rounded = [&](int i) { return fft::Doubles::nearest(fft::Rebuilding(sums[i]).whole(), -64); };
    return {rounded(0), rounded(1)};
  }
};

struct InFp64 {
  kernels::PhaseA phase_a{Warp::thread()};

  /// The highest slices sum exactly, and lose their whole part before the others come.
  static TEGULA_DEVICE std::int64_t phase_b(const kernels::SliceSums& sums) {
    double high = 0;
    double low = 0;
    fft::each_index<fft::slices>([&](int slice) {
      double& part = slice < fft::slices - 4 ? low : high;
      part = part * 0x1p-8 + sums[slice];
    });
    high *= 0x1p-8;
    low *= 0x1p-40;
    return std::bit_cast<std::int64_t>(high - std::rint(high + low) + low);
  }

  TEGULA_DEVICE Pair operator()(const Residues& first, const Residues& second) const {
    const auto sums = phase_a(first, second);
    return {phase_b(sums[0]), phase_b(sums[1])};
  }
};

/// Digit i of the mixed radix comes from residue i and all the digits before it.
struct ByGarner {
  struct Factors {
    std::array<std::uint32_t, fft::moduli> moduli;
    std::array<std::uint32_t, fft::moduli> others;  ///< undoes the factor that the residues come with
    std::array<std::array<std::uint32_t, fft::moduli>, fft::moduli> inverses;
  };

  static constexpr Factors factors = [] {
    Factors all{};
    for (int i = 0; i < fft::moduli; ++i) {
      const std::uint32_t p = all.moduli.at(i) = ozaki::real_moduli.at(i);
      all.others.at(i) = static_cast<std::uint32_t>(fft::all_moduli / p % p);
      for (int j = 0; j < i; ++j) {
        while (all.inverses.at(i).at(j) * all.moduli.at(j) % p != 1) ++all.inverses.at(i).at(j);
      }
    }
    return all;
  }();

  static TEGULA_DEVICE std::int64_t rebuilt(const Residues& residues) {
    static constexpr Factors f = factors;
    std::array<std::uint32_t, fft::moduli> digits{};
    fft::each_index<fft::moduli>([&](int i) {
      const std::uint32_t p = f.moduli[i];
      const auto reduced = [&](std::uint32_t x) {
        return x - static_cast<std::uint32_t>(std::uint64_t{x} * (~0U / p + 1) >> 32U) * p;
      };
      std::uint32_t digit = reduced((residues[i / 4] >> (i % 4 * 8) & 255U) * f.others[i]);
      fft::each_index<fft::moduli>([&](int j) {
        if (j < i) digit = reduced((digit + 2 * p - digits[j]) * f.inverses[i][j]);
      });
      digits[i] = digit;
    });
    detail::Uint128 whole = 0;
    fft::each_index<fft::moduli>(
        [&](int i) { whole = whole * f.moduli[fft::moduli - 1 - i] + digits[fft::moduli - 1 - i]; });
    constexpr detail::Uint128 product = fft::all_moduli;
    return fft::Doubles::nearest(static_cast<std::int64_t>((whole > product / 2 ? whole - product : whole) >> 62U), 62);
  }

  TEGULA_DEVICE Pair operator()(const Residues& first, const Residues& second) const {
    return {rebuilt(first), rebuilt(second)};
  }
};

template <class Way>
struct Rebuild {
  using Arguments = RebuildingWork;
  struct Shared {};
  static constexpr int threads = RebuildingWork::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    using Memory = kernels::GlobalMemory;
    const std::int64_t index = std::int64_t{block_index().x} * threads + isa::thread_index();
    const Residues* const mine = reinterpret_cast<const Residues*>(in.residues) + 2 * index;
    std::array residues{Memory::load(mine), Memory::load(mine + 1)};
    const Way way;
    Pair results{};
    TEGULA_ROLLED
    for (int repeat = 0; repeat < in.repeats; ++repeat) {
      results = way(residues[0], residues[1]);
      fft::each_index<8>(
          [&](int i) { residues[i / 4][i % 4] ^= static_cast<std::uint32_t>(results[i / 4] >> (i % 2 * 32)); });
    }
    Memory::store(reinterpret_cast<Pair*>(in.results) + index, results);
  }
};

TEGULA_KERNEL(rebuild_by_kulisch, Rebuild<ByKulisch>);
TEGULA_KERNEL(rebuild_in_fp64, Rebuild<InFp64>);
TEGULA_KERNEL(rebuild_by_garner, Rebuild<ByGarner>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
std::vector<RebuildingWay> rebuilding_ways() {
  return {{"Phase B by Kulisch", &rebuild_by_kulisch, 56, 1},
          {"Phase B in FP64", &rebuild_in_fp64, 34, 1},
          {"recursive Garner", &rebuild_by_garner, 801, 1 / static_cast<double>(fft::all_moduli)}};
}
#endif

}  // namespace tegula::bench
