// The rounds as butterflies on the integer pipe, and the stages that every method has.

#include "kernels/each.hpp"
#include "kernels/fft/device/lines.hpp"
#include "kernels/fft/host/route.hpp"
#include "kernels/fft/stages.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

struct Butterflies {
  /// As many as Hopper has the shared memory for.
  static constexpr int blocks = 3;

  static TEGULA_DEVICE void run(const LineTeam<>& team, SharedPoints /*own*/, const fft::Tables& tables, int round,
                                int /*lines*/) {
    fft::round_by_butterflies<GlobalMemory>(team, tables, tables.shape.rounds[round], fft::Radices{});
  }
};

/// Lines of one shape, so that nearly every address is a constant. The first round converts its own points.
template <int First, int... Others>
struct OfRadices {
  using Team = LineTeam<true>;
  static constexpr int blocks = Butterflies::blocks;
  static constexpr fft::Shape known = fft::shape_of(std::array{First, Others...}, 1, false);
  static_assert(std::has_single_bit(static_cast<unsigned>(known.length)) &&
                    known.rounds[0].span % (1U << known.lane_bits) == 0,
                "a lane's first butterflies must take the points that it has measured");

  static TEGULA_DEVICE fft::Shape shape(const fft::Pass& /*in*/) {
    constexpr fft::Shape copy = known;
    return copy;
  }

  static TEGULA_DEVICE int begin(const Team& team, const fft::Pass& in) {
    return in.from.with_form([&](auto form) {
      const int unit = fft::unit_of(team, form);
      fft::round_of<First, GlobalMemory>(team, in.tables, team.shape().rounds[0],
                                         [&](fft::Point stored) { return form.fixed(stored, unit); });
      return unit;
    });
  }

  static TEGULA_DEVICE void finish(const Team& team, SharedPoints /*points*/, const fft::Pass& in, int /*lines*/) {
    int round = 0;
    ((Warp::sync(), fft::round_of<Others, GlobalMemory>(team, in.tables, team.shape().rounds[++round])), ...);
  }
};

using Lines128 = OfRadices<8, 16>;
using Lines256 = OfRadices<16, 16>;
using Lines512 = OfRadices<8, 8, 8>;
using Lines1024 = OfRadices<8, 8, 16>;

TEGULA_KERNEL(fft_fixed_lines, TransformLines<OfAnyShape<Butterflies>>);
TEGULA_KERNEL(fft_fixed_128, TransformLines<Lines128>);
TEGULA_KERNEL(fft_fixed_256, TransformLines<Lines256>);
TEGULA_KERNEL(fft_fixed_512, TransformLines<Lines512>);
TEGULA_KERNEL(fft_fixed_1024, TransformLines<Lines1024>);
TEGULA_KERNEL(fft_fill_tables, Each<fft::FillTables<GlobalMemory>>);
TEGULA_KERNEL(fft_fill_chirps, Each<fft::FillChirps<GlobalMemory>>);
TEGULA_KERNEL(fft_multiply, Each<fft::Multiply<GlobalMemory>, 4>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
fft::Kernels fixed_fft_kernels() {
  static constexpr std::array<fft::Instance, 4> instances{{{Lines128::known, &fft_fixed_128},
                                                           {Lines256::known, &fft_fixed_256},
                                                           {Lines512::known, &fft_fixed_512},
                                                           {Lines1024::known, &fft_fixed_1024}}};
  return {&fft_fixed_lines, &fft_fill_tables, &fft_fill_chirps, &fft_multiply, instances};
}
#endif

}  // namespace tegula::kernels
