#include "product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "ops/accuracy.hpp"

namespace tegula::bench {
namespace {

/// Drawing every number afresh would take longer than the timing, so runs of a pool are copied from random places.
Tensor normal_matrix(DType dtype, std::int64_t rows, std::int64_t cols, Order order, unsigned seed) {
  constexpr std::int64_t pool_size = 1 << 20;
  constexpr std::int64_t run = 509;
  std::mt19937_64 random(seed);
  std::normal_distribution<double> normal;
  std::vector<double> draws(pool_size);
  for (double& draw : draws) draw = normal(random);
  Tensor pool(dtype, {pool_size});
  copy({draws.data(), DType::float64, {pool_size}}, pool.view());

  Tensor matrix(dtype, order == Order::row_major ? Extents{rows, cols} : Extents{cols, rows});
  const std::size_t bytes = size_of(dtype);
  for (std::int64_t first = 0; first < rows * cols; first += run) {
    std::memcpy(static_cast<std::byte*>(matrix.view().data) + first * bytes,
                static_cast<const std::byte*>(pool.view().data) + random() % (pool_size - run) * bytes,
                std::min(run, rows * cols - first) * bytes);
  }
  return matrix;
}

Tensor copy_on(Device device, const Tensor& host) {
  Tensor there(host.view().dtype, host.view().shape, device);
  copy(host.view(), there.view());
  return there;
}

}  // namespace

Product::Product(const ProductShape& shape, Device device)
    : shape_(shape),
      host_a_(normal_matrix(shape.dtype, shape.m, shape.k, shape.a_order, 1)),
      host_b_(normal_matrix(shape.dtype, shape.k, shape.n, shape.b_order, 2)),
      host_out_(shape.out_dtype.value_or(shape.dtype), {shape.m, shape.n}),
      a_(copy_on(device, host_a_)),
      b_(copy_on(device, host_b_)),
      out_(host_out_.view().dtype, {shape.m, shape.n}, device) {}

bool Product::is_right(const Contender& contender, Stream stream) {
  // All ones is a NaN in every type.
  std::memset(host_out_.view().data, 0xff, shape_.m * shape_.n * size_of(out().dtype));
  copy(host_out_.view(), out(), stream);
  contender.launch();
  copy(out(), host_out_.view(), stream);
  const ops::Accuracy found =
      ops::matmul_accuracy(in_order(host_a_.view(), shape_.a_order), in_order(host_b_.view(), shape_.b_order),
                           host_out_.view(), std::int64_t{1} << 27);
  // The bound is for the worst data, and where k is long it would pass a product that lost terms. On random data the
  // errors of summing stay far under it, even if each is a truncation.
  const double unit = std::ldexp(1.0, shape_.dtype == DType::float64 ? -52 : -23);
  const double rounding = std::ldexp(1.0, -detail::facts_of(out().dtype).precision);
  return found.within_bound() && found.relative_error <= rounding + (4 + static_cast<double>(shape_.k) / 8) * unit;
}

std::optional<Contender> Product::best_of_peer(Platform& platform) {
  const std::vector<Contender> ways = platform.peer_products(a(), b(), out());
  std::vector<std::size_t> ranking(ways.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  if (ways.size() > 1) {
    const std::vector<double> seconds = screen(platform, ways);
    std::ranges::sort(ranking, {}, [&](std::size_t way) { return seconds[way]; });
  }
  for (const std::size_t way : ranking) {
    if (is_right(ways[way], platform.stream())) return ways[way];
  }
  return std::nullopt;
}

}  // namespace tegula::bench
