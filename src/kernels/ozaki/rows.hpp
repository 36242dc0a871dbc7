// Ozaki's product as rows of the catalogue.
#pragma once

#include <functional>
#include <string>

#include "kernels/gemm/inner_product.hpp"
#include "kernels/gemm/row.hpp"
#include "kernels/ozaki/launches.hpp"

namespace tegula::kernels {

/// One device's kernels for it.
struct OzakiRoute {
  std::string name;
  Target target;
  ozaki::Stages (*stages)(DType dtype, bool is_exact);
  std::function<plan::Plan(const ozaki::Products&, runtime::Backend&)> multiply;
  std::string twin{};          ///< the plain product whose time its own is taken to have; by default the fastest
  DType planes = DType::int8;  ///< with E4M3, a residue is three digits
};

Row ozaki_row(const OzakiRoute& route, InnerChooser chooser);

/// Exact complex products by dot products alone, for those that are too small for residues to pay.
Row complex_dots_row(const std::string& name, const OzakiRoute& route);

/// Those of the GPUs.
plan::Catalogue<plan::MatmulProblem> ozaki_candidates(InnerChooser chooser);

}  // namespace tegula::kernels
