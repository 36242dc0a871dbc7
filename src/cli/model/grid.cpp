#include "cli/model/grid.hpp"

#include <algorithm>

#include "cli/model/device_sheet.hpp"
#include "tegula/core/error.hpp"
#include "tegula/core/integers.hpp"

namespace tegula::cli {

GridReport run_grid(GridRequest request) {
  if (request.device) request.sheet = model::chiplet_sheet_named(model::sheet_of(modelled(*request.device)).name);
  const auto [m, n, k] = request.shape;
  const auto [rows, cols, depth] = request.tile;
  const std::int64_t down = ceil_div(m, rows);
  const std::int64_t across = ceil_div(n, cols);
  if (down * across > model::TiledGrid::most_tiles) {
    detail::fail(Error::Kind::value, "the grid has ", down * across, " tiles, and the model takes at most ",
                 model::TiledGrid::most_tiles);
  }
  const double step_bytes = static_cast<double>(std::min(depth, k)) * size_of(request.dtype);
  const model::TiledGrid grid{static_cast<int>(down), static_cast<int>(across), ceil_div(k, depth),
                              static_cast<double>(std::min(rows, m)) * step_bytes,
                              static_cast<double>(std::min(cols, n)) * step_bytes};
  const model::ChipletSheet& sheet = request.sheet;
  if (const std::int64_t most = std::max<std::int64_t>(down * across / sheet.chiplets, 1); request.chunk > most) {
    detail::fail(Error::Kind::value, "--chunk: it can be at most ", most, ", or no chiplet would get a whole run");
  }
  const detail::ChipletOrder order = request.window && request.chunk
                                         ? model::order_for(grid, sheet, *request.window, *request.chunk)
                                         : model::best_order(grid, sheet);
  return {request, order, model::hit_rates(grid, sheet, order),
          model::hit_rates(grid, sheet, model::order_for(grid, sheet, 1, 1))};
}

}  // namespace tegula::cli
