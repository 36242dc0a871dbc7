#pragma once

#include "peers/platform.hpp"

namespace tegula::bench {

/// The forward transform of a dense complex128 array of three axes. cuFFT is loaded here, so the other suites do not
/// need it. Throws `Skipped` if it is not installed.
Contender cufft_transform(const TensorView& x, const MutableTensorView& out, Stream stream);

}  // namespace tegula::bench
