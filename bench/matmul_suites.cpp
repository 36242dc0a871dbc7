#include <memory>

#include "ladder.hpp"
#include "product.hpp"
#include "suite.hpp"

namespace tegula::bench {
namespace {

std::string label_of(const ProductShape& shape) {
  std::string label =
      detail::concat(shape.m, 'x', shape.n, 'x', shape.k, ' ', detail::facts_of(shape.dtype).short_name);
  if (shape.out_dtype) label += detail::concat(" to ", detail::facts_of(*shape.out_dtype).short_name);
  if (shape.a_order != Order::row_major) label += ", A k x m";
  if (shape.b_order != Order::col_major) label += ", B k x n";
  return label;
}

/// Our way to do a product, on a stream.
using Way = std::function<Contender(const std::shared_ptr<Product>&, Stream)>;

Way by_library(const std::string& kernel) {
  return [=](const std::shared_ptr<Product>& product, Stream stream) {
    const MatmulOptions options{.kernel = kernel, .stream = stream};
    return Contender{explain_matmul(product->a(), product->b(), product->out(), options).kernel,
                     [=] { matmul(product->a(), product->b(), product->out(), options); }};
  };
}

Way by_example(Rung rung) {
  return [=](const std::shared_ptr<Product>& product, Stream stream) {
    const Launch made = rung.launch(product->a(), product->b().transposed(), product->out());
    return Contender{std::string(rung.name), [=] { launch(made, product->a().device, stream); }};
  };
}

Case case_of(const std::string& label, const ProductShape& shape, const Way& way) {
  return {label, [=](Platform& platform, Device device) {
            const auto product = std::make_shared<Product>(shape, device);
            const Contender ours = way(product, platform.stream());
            if (!product->is_right(ours, platform.stream()))
              throw WrongResult(label + ": the result of " + ours.name + " is wrong");
            const auto peer = product->best_of_peer(platform);
            if (!peer) throw WrongResult(label + ": every result of the peer is wrong");
            return Match{ours, *peer, 2.0 * static_cast<double>(shape.m * shape.n * shape.k)};
          }};
}

std::vector<Case> cases(std::initializer_list<ProductShape> shapes, const std::string& kernel = {}) {
  std::vector<Case> all;
  for (const ProductShape& shape : shapes) all.push_back(case_of(label_of(shape), shape, by_library(kernel)));
  return all;
}

std::vector<Case> ladder_cases() {
  constexpr ProductShape shape{.m = 4096, .n = 4096, .k = 4096, .dtype = DType::float16, .out_dtype = DType::float32};
  std::vector<Case> all;
  for (const Rung& rung : ladder()) all.push_back(case_of(std::string(rung.name), shape, by_example(rung)));
  return all;
}

constexpr ProductShape cube(std::int64_t side, DType dtype = DType::bfloat16, Order a = Order::row_major,
                            Order b = Order::col_major) {
  return {side, side, side, dtype, a, b};
}

}  // namespace

std::vector<Suite> matmul_suites() {
  using enum DType;
  using enum Order;
  constexpr auto gpu = Device::Kind::cuda;
  return {
      {"square", "bf16 cubes from 2048 to 16384", gpu, cases({cube(2048), cube(4096), cube(8192), cube(16384)})},
      {"orders", "4096 cubed in fp16, in the other operand orders, and to float32", gpu,
       cases({cube(4096, float16),
              cube(4096, bfloat16, row_major, row_major),
              cube(4096, bfloat16, col_major, col_major),
              cube(4096, bfloat16, col_major, row_major),
              {.m = 4096, .n = 4096, .k = 4096, .out_dtype = float32}})},
      {"model", "the products of language models", gpu,
       cases({{4096, 14336, 4096},
              {4096, 4096, 14336},
              {8192, 6144, 4096},
              {512, 4096, 4096},
              cube(1024),
              {3000, 5000, 1000},
              {256, 256, 65536}})},
      {"unaligned", "sizes that are no multiple of 8", gpu,
       cases({cube(4097), {8192, 50257, 768}, {2048, 2048, 4099}})},
      {"pyramid", "the portable kernel, forced, at 4096 cubed", gpu,
       cases({cube(4096, float16), cube(4096, float16, row_major, row_major)}, "pyramid_128x128")},
      {"ladder", "the examples' products: 4096 cubed, f16 to f32", gpu, ladder_cases()},
      {"cpu", "float32 and float64 on the processor", Device::Kind::cpu,
       cases({cube(2048, float32), cube(2048, float64)})},
  };
}

}  // namespace tegula::bench
