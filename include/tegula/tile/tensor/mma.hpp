// Products into tensor memory. One thread starts them, and they are done when a later `commit` of that thread arrives.
#pragma once

#include <concepts>
#include <cstdint>

#include "tegula/formats/element.hpp"
#include "tegula/isa/tensor_memory.hpp"
#include "tegula/tile/bulk_copy.hpp"
#include "tegula/tile/mma.hpp"
#include "tegula/tile/tensor/memory.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

namespace tile_detail {

using tegula::detail::InstructionDescriptor;

template <class T>
constexpr unsigned tensor_type() {
  if constexpr (std::same_as<T, std::int8_t>) return InstructionDescriptor::s8;
  if constexpr (detail::is_fp8<T>)
    return std::same_as<T, fp8_e4m3> ? InstructionDescriptor::e4m3 : InstructionDescriptor::e5m2;
  return std::same_as<T, bf16> ? InstructionDescriptor::bf16 : InstructionDescriptor::f16;
}

template <class Tile>
TEGULA_DEVICE std::uint64_t describe_for_tensor_memory(const Tile& tile, int k) {
  return describe(tile, {0, k}) | tegula::detail::MatrixDescriptor::tensor_memory_mark;
}

}  // namespace tile_detail

/// Starts sum += a·bᵀ, for shared tiles of bf16, fp16, fp8 or int8.
template <class T, int Cols, AnySharedTile A, AnySharedTile B>
TEGULA_DEVICE void mma_abt(const TensorTile<T, Cols>& sum, const A& a, const B& b, Into into = Into::add,
                           Site site = {}) {
  using Left = typename A::Element;
  using Right = typename B::Element;
  static_assert(sizeof(Left) <= 2 && std::same_as<SumOf<Left>, T>,
                "mma: a tensor tile takes bf16, fp16 or fp8 if it is float, and int8 if it is int32");
  static_assert(std::same_as<Left, Right> || (detail::is_fp8<Left> && detail::is_fp8<Right>),
                "mma: A and B must have one element type");
  static_assert(A::rows == 128 && B::rows == Cols, "mma: A must have 128 rows, and B the sum's columns");
  static_assert(A::cols == B::cols && A::cols * sizeof(Left) % 32 == 0,
                "mma: A and B must have the same depth, a multiple of 32 bytes");
  static_assert(sizeof(Left) == 2 || (A::order == Order::row_major && B::order == Order::row_major),
                "mma: the lines of an 8-bit operand must run along k");
  using enum isa::TensorKind;
  constexpr isa::TensorKind kind = sizeof(Left) == 2 ? f16 : detail::is_fp8<Left> ? f8f6f4 : i8;
  constexpr std::uint32_t instruction = tile_detail::InstructionDescriptor{kind,
                                                                           Cols,
                                                                           tile_detail::tensor_type<Left>(),
                                                                           tile_detail::tensor_type<Right>(),
                                                                           A::order == Order::col_major,
                                                                           B::order == Order::col_major}
                                            .encode();
  isa::tensor_fence_after_waits(site);
  TEGULA_UNROLL
  for (int k = 0; k < A::cols; k += 32 / sizeof(Left)) {
    isa::tensor_mma<kind>(sum.address, tile_detail::describe_for_tensor_memory(a, k),
                          tile_detail::describe_for_tensor_memory(b, k), instruction, k > 0 || into == Into::add, site);
  }
}

/// Arrives, in each of a cluster's `Blocks`, once all that this thread has started in tensor memory is done.
template <int Blocks = 1>
TEGULA_DEVICE void commit(Arrival arrival, Site site = {}) {
  if constexpr (Blocks > 1) {
    isa::tensor_commit_to(arrival.barrier, (1U << Blocks) - 1, site);
  } else {
    isa::tensor_commit(arrival.barrier, site);
  }
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
