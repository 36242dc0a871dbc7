#pragma once

#include "kernels/for_targets.hpp"
#include "tegula/gemm/config.hpp"

namespace tegula::kernels {

/// The same bytes in a stage, of 8-bit operands in place of 16-bit ones.
template <class Config>
constexpr Config in_bytes(Config config) {
  config.depth *= 2;
  return config;
}

}  // namespace tegula::kernels

// NOLINTBEGIN(*-macro-parentheses): `Gemm` is a template
/// Calls `X(name, type)` for a product in each pair of operand orders. The names end in the axes that A and B run
/// along.
#define TEGULA_IN_EVERY_ORDER(X, name, Gemm, T, config)                                  \
  X(name##_kk, Gemm<T, detail::with_orders(config, Order::row_major, Order::row_major)>) \
  TEGULA_IN_THE_OTHER_ORDERS(X, name, Gemm, T, config)
#define TEGULA_IN_THE_OTHER_ORDERS(X, name, Gemm, T, config)                             \
  X(name##_kn, Gemm<T, detail::with_orders(config, Order::row_major, Order::col_major)>) \
  X(name##_mk, Gemm<T, detail::with_orders(config, Order::col_major, Order::row_major)>) \
  X(name##_mn, Gemm<T, detail::with_orders(config, Order::col_major, Order::col_major)>)
#define TEGULA_WITH_A_ALONG_K(X, name, Gemm, T, config)                                  \
  X(name##_kk, Gemm<T, detail::with_orders(config, Order::row_major, Order::row_major)>) \
  X(name##_kn, Gemm<T, detail::with_orders(config, Order::row_major, Order::col_major)>)
// NOLINTEND(*-macro-parentheses)
