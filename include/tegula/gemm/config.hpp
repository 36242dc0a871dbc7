#pragma once

#include "tegula/layout/order.hpp"

namespace tegula {

/// The shape of a product's work. A is m×k and B is n×k, so row-major means that k is contiguous, for both.
struct GemmConfig {
  int rows = 128;  ///< of the output tile that a block computes at a time
  int cols = 256;
  int depth = 64;  ///< of k in one stage
  int stages = 4;
  int consumers = 2;     ///< warp groups, which split the tile's rows
  int cluster_rows = 1;  ///< blocks one above another, which share their tile of B
  int cluster_cols = 1;  ///< blocks side by side, which share their tile of A
  int blocks = 1;        ///< that a multiprocessor is to hold; two only with one consumer
  int lead = 1;          ///< steps that are brought into L2 while the launch before ends
  Order a_order = Order::row_major;
  Order b_order = Order::row_major;

  /// @internal
  /// The warp groups divide a multiprocessor's registers, 512 a thread, in multiples of 8.
  [[nodiscard]] constexpr int producer_registers() const { return consumers == 2 ? 40 : 32; }
  [[nodiscard]] constexpr int consumer_registers() const { return consumers == 3 ? 160 : blocks == 2 ? 168 : 232; }
};

/// The shape of the portable product's work. The orders mean what they do above.
struct PyramidConfig {
  int rows = 128;  ///< of the output tile that a block computes
  int cols = 128;
  int depth = 64;  ///< of k in one stage
  int stages = 3;
  int warp_rows = 64;  ///< of the part of it that one warp holds
  int warp_cols = 64;
  int blocks = 1;  ///< that a multiprocessor must have the registers for
  /// Whether unaligned lines are fetched ahead like any others, for 16 more bytes of shared memory each. See `Walk`.
  bool shifts_lines = false;
  int spare_warps = 0;  ///< that only help to fetch
  Order a_order = Order::row_major;
  Order b_order = Order::row_major;
};

/// The shape of the work in AMD's two schedules. The orders mean what they do above.
struct WaveConfig {
  int rows = 256;  ///< of the output tile that a block computes
  int cols = 256;
  bool pins = true;  ///< whether the interleave names its tiles' registers
  Order a_order = Order::row_major;
  Order b_order = Order::row_major;
};

namespace detail {

template <class Config>
constexpr Config with_orders(Config config, Order a, Order b) {
  config.a_order = a;
  config.b_order = b;
  return config;
}

}  // namespace detail

}  // namespace tegula
