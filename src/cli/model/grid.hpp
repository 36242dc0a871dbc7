// `tegula model grid`
#pragma once

#include <array>
#include <optional>

#include "model/caches.hpp"
#include "tegula/core/device.hpp"
#include "tegula/core/dtype.hpp"

namespace tegula::cli {

struct GridRequest {
  model::ChipletSheet sheet = model::chiplet_sheet_named("mi355x");
  std::optional<Device> device;
  std::array<std::int64_t, 3> tile{256, 256, 64};
  std::array<std::int64_t, 3> shape{8192, 8192, 8192};
  DType dtype = DType::bfloat16;
  std::optional<int> window;  ///< it comes with the chunk
  std::optional<int> chunk;
};

struct GridReport {
  GridRequest request;
  detail::ChipletOrder order;
  model::HitRates rates;
  model::HitRates row_by_row;
};

/// Throws if there are too many tiles.
GridReport run_grid(GridRequest request);

}  // namespace tegula::cli
