// The softmax of each row, for rows of any length. One pass finds a row's maximum and its sum together, by rescaling
// the sum whenever the maximum grows; a second writes the result.

#include <limits>
#include <tegula/tile.hpp>

using namespace tegula;

struct Softmax {
  using Tile = RegisterTile<float, 16, 64>;
  static constexpr int threads = Warp::threads;

  struct Arguments {
    GlobalView<const float> x;
    GlobalView<float> out;
  };
  struct Shared {};

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    constexpr float lowest = std::numeric_limits<float>::lowest();
    const std::int64_t top = block_index().x * Tile::rows;
    Tile x;
    PerRow<Tile> largest, total{};
    fill(largest, lowest);

    for (int col = 0; col < in.x.cols; col += Tile::cols) {
      load(x, in.x, {top, col});
      masked_fill(x, [&](Position at) { return col + at.col >= in.x.cols; }, lowest);
      PerRow<Tile> grown, part;
      amax(grown, x);
      maximum(grown, grown, largest);
      sub(part, largest, grown);
      exp(part, part);
      mul(total, total, part);
      largest = grown;

      sub(x, x, largest);
      exp(x, x);
      sum(part, x);
      add(total, total, part);
    }
    for (int col = 0; col < in.x.cols; col += Tile::cols) {
      load(x, in.x, {top, col});
      sub(x, x, largest);
      exp(x, x);
      div(x, x, total);
      store(in.out, x, {top, col});
    }
  }
};

TEGULA_KERNEL(softmax, Softmax);

#if !TEGULA_ON_GPU
#include <tegula/export.hpp>

#include "host.hpp"

namespace {

Launch softmax_of_rows(GlobalView<const float> x, GlobalView<float> out) {
  if (x.rows != out.rows || x.cols != out.cols)
    throw Error(Error::Kind::value, "softmax: x and out must have one shape");
  return {softmax, {static_cast<unsigned>(ceil_div(x.rows, Softmax::Tile::rows))}, Softmax::Arguments{x, out}};
}

}  // namespace

// For test_softmax.py.
TEGULA_EXPORT(softmax_of_rows);

int main(int argc, char** argv) {
  return example::run(argc, argv, [](Device device) {
    constexpr int rows = 37;
    constexpr int cols = 150;
    example::Matrix<float> x(rows, cols, device, 1);
    example::Matrix<float> out(rows, cols, device, 2);
    launch(softmax_of_rows(x.const_view(), out.view()), device);
    out.fetch();
    for (int row = 0; row < rows; ++row) {
      double total = 0;
      for (int col = 0; col < cols; ++col) total += std::exp(x(row, col));
      for (int col = 0; col < cols; ++col) {
        // Each exponential is good to about ten units in the last place, and each of the additions to half of one.
        if (!(std::abs(out(row, col) * total / std::exp(x(row, col)) - 1) <= (30 + cols / 2.0) * 0x1p-23)) return false;
      }
    }
    return true;
  });
}
#endif
