// The main loops whose matrix instruction applies the scales itself.
#pragma once

#include <optional>

#include "kernels/quantized/product/kernels.hpp"

namespace tegula::kernels {

// Each gives nothing for formats that it is not built for.
std::optional<CodeKernel> scaled_on_cdna4(Format a, Format b);
std::optional<CodeKernel> scaled_in_tensor_memory(Format a, Format b);
std::optional<CodeKernel> scaled_pyramid(Format a, Format b);

constexpr bool is_mxfp8(Format format) { return format == Format::mxfp8 || format == Format::mxfp8_e5m2; }

}  // namespace tegula::kernels
