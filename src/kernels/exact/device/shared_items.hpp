#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

#include "kernels/exact/arithmetic/columns.hpp"
#include "tegula/tile.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// An array in shared memory. An item that no one access moves is cut up, and each piece has an array of its own: so
/// neighbouring lanes still use different banks.
template <class Item, int Count, int Widest = 16>
class SharedItems {
  static constexpr int size = sizeof(Item);
  static constexpr int piece = std::gcd(size, Widest);
  using Piece = isa::Run<std::uint32_t, piece / 4>;
  using Pieces = std::array<Piece, size / piece>;

 public:
  static constexpr int bytes = Count * size;
  static constexpr int alignment = piece;

  constexpr explicit SharedItems(isa::SharedAddress address) : address_(address) {}

  TEGULA_DEVICE void put(int index, const Item& item, Site site = {}) const {
    const auto pieces = std::bit_cast<Pieces>(item);
    exact::each_index<size / piece>([&](int i) { isa::store_shared(place(index, i), pieces[i], site); });
  }

  [[nodiscard]] TEGULA_DEVICE Item at(int index, Site site = {}) const {
    Pieces pieces;
    exact::each_index<size / piece>([&](int i) { pieces[i] = isa::load_shared<Piece>(place(index, i), site); });
    return std::bit_cast<Item>(pieces);
  }

  /// These two are for items of one piece.
  TEGULA_DEVICE void put_byte(unsigned offset, std::uint8_t value, Site site = {}) const {
    isa::store_shared(address_ + offset, value, site);
  }
  [[nodiscard]] TEGULA_DEVICE unsigned byte_at(unsigned offset, Site site = {}) const {
    return isa::load_shared<std::uint8_t>(address_ + offset, site);
  }

 private:
  [[nodiscard]] TEGULA_DEVICE isa::SharedAddress place(int index, int i) const {
    return address_ + (index + i * Count) * piece;
  }

  isa::SharedAddress address_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
