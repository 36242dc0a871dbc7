// The catalogues' rows for quantised tensors.
#pragma once

#include "kernels/gemm/inner_product.hpp"
#include "kernels/gemm/row.hpp"
#include "kernels/quantized/conversion/launches.hpp"

namespace tegula::quantized {

plan::Catalogue<plan::ConversionProblem> conversion_rows(const Route& route);

/// Those that leave a product with one quantised matrix less to the planner.
plan::Catalogue<plan::MatmulProblem> compound_rows(const Route& route, kernels::InnerChooser chooser);

/// For a row of the CPU's, which widens operands as it reads them.
kernels::Row reading_codes(kernels::Row row);

/// Those that run beside the route's code, and widen one operand in their registers.
plan::Catalogue<plan::MatmulProblem> widening_rows(const Route& route);

/// Those of the chips that run the route's code, and whose matrix instruction takes block scales.
plan::Catalogue<plan::MatmulProblem> scaled_rows(const Route& portable);

/// The GPUs' main loops.
plan::Catalogue<plan::MatmulProblem> main_loop_rows();

}  // namespace tegula::quantized
