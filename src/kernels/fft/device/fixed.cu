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

  static TEGULA_DEVICE void run(SharedPoints points, const fft::Tables& tables, int round, int /*lines*/) {
    fft::round_by_butterflies<GlobalMemory>(LineTeam::of(points, tables.shape), tables, tables.shape.rounds[round],
                                            fft::Radices{});
  }
};

TEGULA_KERNEL(fft_fixed_lines, TransformLines<Butterflies>);
TEGULA_KERNEL(fft_fill_tables, Each<fft::FillTables<GlobalMemory>>);
TEGULA_KERNEL(fft_fill_chirps, Each<fft::FillChirps<GlobalMemory>>);
TEGULA_KERNEL(fft_multiply, Each<fft::Multiply<GlobalMemory>, 4>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
fft::Kernels fixed_fft_kernels() { return {&fft_fixed_lines, &fft_fill_tables, &fft_fill_chirps, &fft_multiply}; }
#endif

}  // namespace tegula::kernels
