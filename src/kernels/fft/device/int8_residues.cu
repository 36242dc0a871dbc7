#include "kernels/fft/device/residue_rounds.hpp"
#include "kernels/fft/host/route.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

TEGULA_KERNEL(fft_int8_lines, TransformLines<OfAnyShape<ResidueRounds<fft::Digits::int8>>>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
const Kernel& int8_fft_lines() { return fft_int8_lines; }
#endif

}  // namespace tegula::kernels
