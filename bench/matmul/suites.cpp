#include <algorithm>
#include <array>
#include <memory>

#include "matmul/ladder.hpp"
#include "matmul/shapes.hpp"
#include "model/candidates.hpp"
#include "suite.hpp"

namespace tegula::bench {
namespace {

using Shapes = std::vector<ProductShape>;

/// Further ratios of a product, given our way to do it and its seconds.
using SharesOf = std::function<Shares(Platform&, Product&, const Contender& ours, double seconds)>;

Shares against_a_copy(Platform& platform, Product& product, const Contender& /*ours*/, double seconds) {
  return {{"against a copy", product.shape().bytes() / seconds / copy_rate(platform)}};
}

/// The fastest in a screening owes some of that to luck, so it meets the pick again.
Shares against_our_best(Platform& platform, Product& product, const Contender& pick, double /*seconds*/) {
  std::vector<Contender> ways;
  for (const Row& row : rows_for(product)) ways.push_back(product.by_library(row.kernel));
  const std::vector<double> seconds = screen(platform, ways, {.rounds = 3, .sample_seconds = 1e-3});
  const Contender& best = ways[std::ranges::min_element(seconds) - seconds.begin()];
  const double ratio =
      best.name == pick.name ? 1 : compare(platform, pick, product.checked(best), {.rounds = 7}).ratio.median;
  return {{"against our best", std::min(ratio, 1.0)}};
}

Case case_of(const ProductShape& shape, const std::string& kernel, const SharesOf& shares_of) {
  return {shape.label(), [=](Platform& platform, const Manner& manner) {
            if (const auto why = platform.peer_lacks(shape)) throw Skipped(*why);
            const auto product = std::make_shared<Product>(shape, platform.stock());
            const Contender ours =
                product->checked(product->by_library(manner.kernel.empty() ? kernel : manner.kernel));
            const Effort screening = manner.quick ? Effort{.rounds = 3, .sample_seconds = 1e-3} : Effort{};
            return Match{ours, best_of_peer(platform, product, screening), shape.operations(),
                         [=, &platform](const Comparison& taken) {
                           return shares_of ? shares_of(platform, *product, ours, taken.our_seconds) : Shares{};
                         }};
          }};
}

Suite products(std::string name, std::string summary, const Shapes& shapes, const SharesOf& shares_of = {},
               const std::string& kernel = {}) {
  Suite suite{std::move(name), std::move(summary), Needs::gpu, {}, shapes};
  for (const ProductShape& shape : shapes) suite.cases.push_back(case_of(shape, kernel, shares_of));
  return suite;
}

Suite on(Needs needs, Suite suite) {
  suite.needs = needs;
  return suite;
}

Case case_of(Rung rung) {
  return {std::string(rung.name), [=](Platform& platform, const Manner& manner) {
            if (!manner.kernel.empty()) detail::fail(Error::Kind::value, "the examples have no kernel to force");
            constexpr ProductShape shape{
                .m = 4096, .n = 4096, .k = 4096, .dtype = DType::float16, .out_dtype = DType::float32};
            const auto product = std::make_shared<Product>(shape, platform.stock());
            const Contender ours =
                product->contender(std::string(rung.name), [rung, stream = platform.stock().stream()](const auto& in) {
                  launch(rung.launch(in.a, in.b.transposed(), in.out), in.a.device, stream);
                });
            return Match{product->checked(ours), best_of_peer(platform, product), shape.operations()};
          }};
}

Suite ladder_suite() {
  Suite suite{"ladder", "the examples' products: 4096 cubed, f16 to f32, on NVIDIA's GPUs", Needs::nvidia, {}};
  for (const Rung& rung : ladder()) suite.cases.push_back(case_of(rung));
  return suite;
}

constexpr ProductShape cube(std::int64_t side, DType dtype = DType::bfloat16, Order a = Order::row_major,
                            Order b = Order::col_major) {
  return {side, side, side, dtype, a, b};
}

constexpr ProductShape natively(ProductShape shape) {
  shape.method = Method::native;
  return shape;
}

Shapes decode_shapes() {
  Shapes shapes;
  for (const auto& [n, k] : {std::pair(4096, 4096), {14336, 4096}, {4096, 14336}}) {
    for (const int m : {1, 4, 16, 64}) shapes.push_back({.m = m, .n = n, .k = k, .cold = true});
  }
  return shapes;
}

}  // namespace

Suite suite_of(const ProductShape& shape, Needs needs) {
  return on(needs, products(shape.label(), "one product", {shape}));
}

std::vector<Suite> matmul_suites() {
  using enum DType;
  using enum Order;
  return {
      products("square", "bf16 cubes from 2048 to 16384", {cube(2048), cube(4096), cube(8192), cube(16384)}),
      products("orders", "4096 cubed in fp16, in the other operand orders, and to float32",
               {cube(4096, float16),
                cube(4096, bfloat16, row_major, row_major),
                cube(4096, bfloat16, col_major, col_major),
                cube(4096, bfloat16, col_major, row_major),
                {.m = 4096, .n = 4096, .k = 4096, .out_dtype = float32}}),
      products("model", "the products of language models",
               {{4096, 14336, 4096},
                {4096, 4096, 14336},
                {8192, 6144, 4096},
                {512, 4096, 4096},
                cube(1024),
                {3000, 5000, 1000},
                {256, 256, 65536}}),
      products("unaligned", "sizes that are no multiple of 8", {cube(4097), {8192, 50257, 768}, {2048, 2048, 4099}}),
      products("decode", "1 to 64 rows, times weights that are not in the cache", decode_shapes(), against_a_copy),
      products("random-8", "50 seeded shapes, in multiples of 8", random_shapes(true), against_our_best),
      products("random-1", "50 seeded shapes, of any size", random_shapes(false), against_our_best),
      products("8bit-fp8", "with a scale a tensor, and accurate sums on both sides",
               {cube(4096, float8_e4m3fn), cube(8192, float8_e4m3fn)}),
      products("8bit-int8", "int8 to int32", {cube(4096, int8), cube(8192, int8)}),
      products("fused", "a bias and GELU in the epilogue",
               {{.m = 4096, .n = 4096, .k = 4096, .fused = true},
                {.m = 4096, .n = 14336, .k = 4096, .fused = true},
                {.m = 8192, .n = 3072, .k = 768, .fused = true}}),
      products("native", "float64 and float32 at 4096 cubed, without TF32",
               {natively(cube(4096, float64)), natively(cube(4096, float32))}),
      on(Needs::nvidia,
         products("pyramid", "the portable kernel, forced, at 4096 cubed, on NVIDIA's GPUs",
                  {cube(4096, float16), cube(4096, float16, row_major, row_major)}, {}, "pyramid_128x128")),
      ladder_suite(),
      on(Needs::cpu,
         products("cpu", "float32 and float64 on the processor", {cube(2048, float32), cube(2048, float64)})),
  };
}

}  // namespace tegula::bench
