// out += scale·x, where each warp passes its tile to the next through shared memory. It can leave out its barrier.

#include <tegula/tile.hpp>

#if !TEGULA_ON_GPU
#include <tegula/export.hpp>
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {

struct Shift {
  struct Arguments {
    GlobalView<const fp16> x;
    GlobalView<float> out;
    float scale;
    bool waits;
  };
  using Shared = SharedArray<SharedTile<fp16, 16, 64>, 4>;
  static constexpr int threads = Warps<4>::threads;

  static TEGULA_DEVICE void run(const Arguments& in, Shared tiles) {
    const std::int64_t mine = Warp::index();
    const std::int64_t next = (mine + 1) % 4;
    load<Warp>(tiles[static_cast<int>(mine)], in.x, {16 * mine, 0});
    if (in.waits) sync_block();
    RegisterTile<fp16, 16, 64> x;
    RegisterTile<float, 16, 64> out;
    load(x, tiles[static_cast<int>(next)]);
    load(out, in.out, {16 * next, 0});
    map(out, out, x, [&](float old, float value) { return old + in.scale * value; });
    store(in.out, out, {16 * next, 0});
  }
};

TEGULA_KERNEL(shift, Shift);

#if !TEGULA_ON_GPU
namespace {

Launch add_scaled(float scale, GlobalView<const fp16> x, GlobalView<float> out, std::int64_t waits, Device device) {
  if (x.rows > 64 || x.cols > 64) tegula::detail::fail(Error::Kind::value, "add_scaled: x is too large for ", device);
  return {shift, {}, Shift::Arguments{x, out, scale, waits != 0}};
}

}  // namespace

TEGULA_EXPORT(add_scaled);
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
