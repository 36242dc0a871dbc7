#pragma once

#include <string_view>

#include "tegula/tegula.hpp"

namespace tegula::ops {

// For the front ends. They throw for any other name, and list the right ones.
FftNorm parse_fft_norm(std::string_view name);
FftMethod parse_fft_method(std::string_view name);

}  // namespace tegula::ops
