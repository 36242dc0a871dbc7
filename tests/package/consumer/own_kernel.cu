// A user's own kernel, built from the installed headers and run in the simulator.

#include <tegula/tile.hpp>

namespace {

struct Copy {
  struct Arguments {
    tegula::GlobalView<const float> from;
    tegula::GlobalView<float> to;
  };
  struct Shared {};
  static constexpr int threads = tegula::Warp::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    tegula::RegisterTile<float, 16, 16> tile;
    load(tile, in.from, {});
    store(in.to, tile, {});
  }
};

}  // namespace

TEGULA_KERNEL(copy_tile, Copy);

#if !TEGULA_ON_GPU
#include <array>
#include <iostream>
#include <tegula/launch.hpp>
#include <tegula/tegula.hpp>

int main() {
  constexpr auto type = tegula::DType::float32;
  constexpr auto device = tegula::Device::sim(tegula::Target::sm90);
  std::array<float, 6> values{1, 2, 3, 4, 5, 6};
  tegula::Tensor from(type, {6}, device);
  tegula::Tensor to(type, {6}, device);

  tegula::copy({values.data(), type, {6}}, from.view());
  const Copy::Arguments rows_to_columns{{static_cast<float*>(from.view().data), 2, 3, 3, 1},
                                        {static_cast<float*>(to.view().data), 2, 3, 1, 2}};
  tegula::launch({copy_tile, {}, rows_to_columns}, device);
  tegula::copy(to.view(), {values.data(), type, {6}});
  for (const float value : values) std::cout << value << (value == values.back() ? '\n' : ' ');
}
#endif
