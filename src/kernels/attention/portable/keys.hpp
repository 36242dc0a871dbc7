// How the portable kernels load keys and values. Another kind of cache needs only another of these.
#pragma once

#include <type_traits>

#include "kernels/attention/work.hpp"
#include "tegula/tile.hpp"

namespace tegula::attending {
inline namespace TEGULA_TARGET {

/// The rows of one head that are used.
template <class T>
TEGULA_DEVICE GlobalView<const T> view_of(const plan::Heads& heads, int entry, int head, plan::UsedKeys used) {
  return {heads.at<const T>(entry, head, used.start), used.count, heads.cols, heads.row_stride, 1};
}

/// A view's tiles from a row down, with zeros past its edges. Its rows begin and end on 16 bytes.
template <class Tile, class Group>
class Descent {
  using Turned = Walk<decltype(transposed(Tile(0))), Group, false>;

 public:
  TEGULA_DEVICE Descent(const GlobalView<const typename Tile::Element>& view, int first)
      : sprint_(Turned(transposed(view), {0, first})) {}

  TEGULA_DEVICE void load_async(const Tile& tile, Site site = {}) {
    sprint_.template load_async<1>({transposed(tile)}, 0, site);
  }

 private:
  typename Turned::Sprint sprint_;
};

/// A tile that is multiplied across its lines, as values are, and maybe along them too. CDNA3 reads single elements for
/// that, and its operands' usual swizzle would put those of every fourth line in the same banks.
template <class T, int Rows, int Cols>
using ValueTile = std::conditional_t<isa::is_cdna4, OperandTile<T, Rows, Cols>, SharedTile<T, Rows, Cols>>;

}  // namespace TEGULA_TARGET
}  // namespace tegula::attending
