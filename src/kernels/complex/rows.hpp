// A complex product in the device's own floating point: a's parts side by side are a real matrix of twice the width,
// and b is rewritten as one of twice the width and height. That takes the four real products that any other way would.
#pragma once

#include <string>

#include "kernels/gemm/inner_product.hpp"
#include "kernels/gemm/row.hpp"

namespace tegula::kernels {

Row complex_row(const std::string& name, Target target, const Kernel& (*rewriter)(DType), InnerChooser chooser);

/// Those of the GPUs.
plan::Catalogue<plan::MatmulProblem> complex_candidates(InnerChooser chooser);

}  // namespace tegula::kernels
