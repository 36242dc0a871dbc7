#include "model/fit.hpp"

#include <algorithm>

namespace tegula::model {

Fit fit_of(std::string_view name, DType dtype) {
  for (const FittedKernel& kernel : fitted_kernels()) {
    if (kernel.name == name && kernel.dtype == fitted_as(dtype)) return kernel.fit;
  }
  return {.efficiency = 0.1, .launch_seconds = 5e-6};
}

Fit guessed_fit(double efficiency) { return {.efficiency = efficiency}; }

Fit usual_fit(Unit unit) {
  Fit fit = fit_of(unit == Unit::warp_group ? "hopper_128x256" : "pyramid_128x128",
                   unit == Unit::lanes ? DType::float32 : DType::bfloat16);
  // A fit may pass the peak, to make up for what its other terms count twice.
  fit.efficiency = std::min(fit.efficiency, 1.0);
  if (unit != Unit::warp) return fit;
  // Only for this unit have depth and occupancy been varied: by `tegula-bench pipeline`, on an H100.
  fit.efficiency = 0.86;
  fit.kappa = 1.24;
  fit.lambda = 0.019;
  return fit;
}

}  // namespace tegula::model
