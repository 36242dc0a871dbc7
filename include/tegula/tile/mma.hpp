// Products of tiles, accumulated in float, or for double operands in double.
//
// A warp multiplies register tiles or shared ones, and is done when the call returns. A warp group multiplies shared
// tiles, of either order, and only starts: until `mma_wait`, neither the operands nor the sum may be touched. Either
// also takes a 16-bit A in its registers, by a shared B: so one product's result can go into the next.
#pragma once

#include <concepts>
#include <cstdint>

#include "tegula/isa/isa.hpp"
#include "tegula/layout/matrix_descriptor.hpp"
#include "tegula/tile/cdna/operands.hpp"
#include "tegula/tile/group.hpp"
#include "tegula/tile/registers/map.hpp"
#include "tegula/tile/registers/tile.hpp"
#include "tegula/tile/registers/warp_product.hpp"
#include "tegula/tile/shared_tile.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {

/// Whether a product is added to the sum or takes its place. Replacing saves filling the sum with zeros first.
enum class Into : bool { replace, add };

namespace tile_detail {

template <class Sum, class A, class B>
concept FromRegisters = AnyRegisterTile<A> && AnySharedTile<B> && sizeof(typename A::Element) == 2 &&
                        std::same_as<typename A::Group, typename Sum::Group>;

/// Whether sum = a·bᵀ is a product that the target has. If not, the first reason is the only error.
template <class Sum, class A, class B>
constexpr bool check_product() {
  using T = typename A::Element;
  constexpr bool in_registers = AnyRegisterTile<A> && AnyRegisterTile<B>;
  constexpr bool in_shared = AnySharedTile<A> && AnySharedTile<B>;
  constexpr bool is_mixed = FromRegisters<Sum, A, B>;
  constexpr bool by_warp = (in_registers || in_shared || is_mixed) && Sum::Group::warps == 1;
  constexpr bool by_group = (in_shared || is_mixed) && std::same_as<typename Sum::Group, WarpGroup>;
  if constexpr (!std::same_as<typename Sum::Element, SumOf<T>> || Sum::order != Order::row_major) {
    static_assert(sizeof(Sum) == 0, "mma: the sum must be a row-major register tile of float, or of double for double");
  } else if constexpr (!std::same_as<T, typename B::Element> &&
                       !(detail::is_fp8<T> && detail::is_fp8<typename B::Element>)) {
    static_assert(sizeof(Sum) == 0, "mma: A and B must have one element type");
  } else if constexpr (by_group && sizeof(T) > 2) {
    static_assert(sizeof(Sum) == 0, "mma: a warp group multiplies bf16, fp16, fp8 or int8");
  } else if constexpr (by_group && sizeof(T) == 1 && (A::order != Order::row_major || B::order != Order::row_major)) {
    static_assert(sizeof(Sum) == 0, "mma: the lines of an 8-bit operand must run along k");
  } else if constexpr (A::cols != B::cols) {
    static_assert(A::cols == B::cols, "mma: A and B must have the same depth, k");
  } else if constexpr (Sum::rows != A::rows) {
    static_assert(Sum::rows == A::rows, "mma: the sum's rows must equal A's m");
  } else if constexpr (Sum::cols != B::rows && !(by_group && is_mixed && Sum::cols == 16 && B::rows == 8)) {
    static_assert(Sum::cols == B::rows, "mma: the sum's columns must equal B's n");
  } else if constexpr (!by_warp && !by_group) {
    static_assert(
        sizeof(Sum) == 0,
        "mma: B must be a shared tile, with A shared or in 16-bit registers; a warp also takes both in registers");
  } else if constexpr (by_warp && (detail::is_fp8<T> || (in_registers && std::same_as<T, float>))) {
    static_assert(sizeof(Sum) == 0, "mma: a warp cannot multiply fp8, and takes float only in shared tiles");
  } else if constexpr (by_warp && A::cols % isa::FragmentOf<T>::cols != 0) {
    static_assert(sizeof(Sum) == 0, "mma: a warp needs k to be a multiple of 16, or of 32 for int8");
  } else if constexpr (((in_registers || is_mixed) && A::order != Order::row_major) ||
                       (in_registers && B::order != Order::row_major)) {
    static_assert(
        sizeof(Sum) == 0,
        "mma: a register operand's order must run along k: row-major where k counts its columns, else column-major");
  } else if constexpr (by_group && isa::Facts::id != Target::sm90) {
    static_assert(sizeof(Sum) == 0, "mma: this target cannot multiply shared tiles; load them into registers");
  } else if constexpr (by_group &&
                       ((in_shared && Sum::cols % (Sum::cols > 256 ? 64 : 32) != 0) || A::cols * sizeof(T) % 32 != 0)) {
    static_assert(sizeof(Sum) == 0,
                  "mma: a warp group needs n to be a multiple of 32 (of 64 past 256), and k of 32 bytes");
  } else if constexpr (by_group && is_mixed && (Sum::cols > 256 || (Sum::cols & (Sum::cols - 1)) != 0)) {
    static_assert(sizeof(Sum) == 0,
                  "mma: with A in its registers, a warp group needs n to be a power of two up to 256");
  } else {
    return true;
  }
  return false;
}

/// The descriptor of the part of a shared tile that begins at `first`.
template <class Tile>
TEGULA_DEVICE std::uint64_t describe(const Tile& tile, Position first) {
  using tegula::detail::MatrixDescriptor;
  constexpr SharedLayout layout = Tile::layout();
  static_assert(layout.line_bytes >= 32 && layout.swizzle == Swizzle::for_lines_of(layout.line_bytes),
                "mma: a shared operand needs the hardware's own swizzle, on lines of 32, 64 or 128 bytes");
  constexpr std::uint32_t panel_bytes = layout.panel_bytes;
  constexpr std::uint32_t eight_lines = 8 * layout.line_bytes;
  const MatrixDescriptor whole{tile.address(), panel_bytes, eight_lines, layout.line_bytes};
  return MatrixDescriptor::advance(whole.encode(), Tile::offset_of(first));
}

template <class Sum, class A, class B>
TEGULA_DEVICE void warp_group_product(Sum& sum, const A& a, const B& b, Into into, Site site) {
  // One instruction is 64 rows by up to 256 columns.
  constexpr int halves = Sum::cols > 256 ? 2 : 1;
  constexpr int width = B::rows / halves;
  isa::wgmma_fence(site);
  TEGULA_UNROLL
  for (int k = 0; k < A::cols; k += 32 / sizeof(typename A::Element)) {
    TEGULA_UNROLL
    for (int i = 0; i < Sum::bands * halves; ++i) {
      const int band = i / halves;
      const int col = i % halves * width;
      const bool adds = k > 0 || into == Into::add;
      if constexpr (AnyRegisterTile<A>) {
        isa::wgmma_from_registers<typename A::Element, width, B::order == Order::col_major>(
            sum.fragment(band, col / 16), a.fragment(band, k / 16), describe(b, {col, k}), adds, site);
      } else {
        isa::wgmma<typename A::Element, width, A::order == Order::col_major, B::order == Order::col_major,
                   typename B::Element>(sum.fragment(band, col / 16), describe(a, {64 * band, k}),
                                        describe(b, {col, k}), adds, site);
      }
    }
  }
  isa::wgmma_commit(site);
}

}  // namespace tile_detail

/// sum += a·bᵀ, for a m×k and b n×k. With A in its registers a warp group also takes an n of 8, and leaves the other
/// half of the sum's 16 columns alone.
template <AnyRegisterTile Sum, class A, class B>
TEGULA_DEVICE void mma_abt(Sum& sum, const A& a, const B& b, Into into = Into::add, Site site = {}) {
  if constexpr (!tile_detail::check_product<Sum, A, B>()) {
    return;
  } else if constexpr (Sum::Group::warps > 1) {
    tile_detail::warp_group_product(sum, a, b, into, site);
  } else {
    if (into == Into::replace) fill(sum, 0, site);
    if constexpr (isa::is_cdna && AnySharedTile<A> && A::cols % tile_detail::quad_depth<typename A::Element> == 0) {
      tile_detail::wave_product(sum, a, b, site);
    } else {
      tile_detail::warp_product(sum, a, b, site);
    }
  }
}

/// sum += a·b, for a m×k and b k×n.
template <AnyRegisterTile Sum, class A, class B>
TEGULA_DEVICE void mma_ab(Sum& sum, const A& a, const B& b, Into into = Into::add, Site site = {}) {
  mma_abt(sum, a, transposed(b), into, site);
}

/// sum += aᵀ·b, for a k×m and b k×n.
template <AnyRegisterTile Sum, class A, class B>
TEGULA_DEVICE void mma_atb(Sum& sum, const A& a, const B& b, Into into = Into::add, Site site = {}) {
  mma_abt(sum, transposed(a), transposed(b), into, site);
}

/// Waits until all but the last `Pending` of the warp group's products are done.
template <int Pending = 0>
TEGULA_DEVICE void mma_wait(Site site = {}) {
  isa::wgmma_wait<Pending>(site);
}

}  // namespace TEGULA_TARGET
}  // namespace tegula
