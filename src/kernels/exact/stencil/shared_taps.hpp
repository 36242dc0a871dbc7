#pragma once

#include "kernels/exact/device/warps.hpp"
#include "kernels/exact/terms.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A stencil's weights that are not zero, in any order, and then their count.
class SharedTaps {
  static constexpr int count_at = exact::Tap::most * sizeof(exact::Tap);

 public:
  static constexpr int bytes = count_at + 4;
  static constexpr int alignment = alignof(exact::Tap);

  constexpr explicit SharedTaps(isa::SharedAddress address) : address_(address) {}

  /// The block calls it. Gives their count.
  template <class T>
  [[nodiscard]] TEGULA_DEVICE int gather(const plan::StencilTerms& terms) const {
    const int mine = ExactBlock::thread();
    if (mine == 0) isa::store_shared(address_ + count_at, 0, {});
    sync_block();
    if (mine < terms.weight_count()) {
      const auto tap = exact::Tap::of<T, GlobalMemory>(terms, mine);
      if (tap.template counts<T>())
        isa::store_shared(address_ + sizeof(tap) * isa::atomic_add_shared(address_ + count_at, 1, {}), tap, {});
    }
    sync_block();
    return isa::load_shared<int>(address_ + count_at, {});
  }

  TEGULA_DEVICE exact::Tap operator[](int i) const {
    return isa::load_shared<exact::Tap>(address_ + i * sizeof(exact::Tap), {});
  }

 private:
  isa::SharedAddress address_;
};

}  // namespace TEGULA_TARGET
}  // namespace tegula::kernels
