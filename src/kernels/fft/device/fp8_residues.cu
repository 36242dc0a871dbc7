#include "kernels/fft/device/residue_rounds.hpp"
#include "kernels/fft/host/route.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

TEGULA_KERNEL(fft_fp8_lines, TransformLines<OfAnyShape<ResidueRounds<fft::Digits::fp8>>>);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
const Kernel& fp8_fft_lines() { return fft_fp8_lines; }
#endif

}  // namespace tegula::kernels
