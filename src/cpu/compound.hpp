#pragma once

#include "kernels/gemm/inner_product.hpp"

namespace tegula::cpu {

/// The rows that are built on other products: Ozaki's, and the complex ones.
plan::Catalogue<plan::MatmulProblem> compound_candidates(kernels::InnerChooser chooser);

}  // namespace tegula::cpu
