// The twin of amd/matrix.hpp's instruction.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "tegula/core/integers.hpp"
#include "tegula/formats/element.hpp"
#include "tegula/isa/simulated/thread.hpp"
#include "tegula/isa/target.hpp"
#include "tegula/sim/asynchronous.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

template <class T, int Count>
std::array<SumOf<T>, Count> elements_of(const Quad* quads, int skip, Site site) {
  const std::byte* bytes = reinterpret_cast<const std::byte*>(quads) + sizeof(std::uint32_t) * skip;
  sim::touch_registers(bytes, Count * sizeof(T), site);
  std::array<SumOf<T>, Count> values{};
  for (SumOf<T>& value : values) {
    T element{};
    std::memcpy(static_cast<void*>(&element), bytes, sizeof(T));
    value = static_cast<SumOf<T>>(element);  // NOLINT(*-signed-char-misuse, *-str34-c)
    bytes += sizeof(T);
  }
  return values;
}

/// One function for all the forms that differ only in their registers.
template <class A, class B, int Side, int Count>
void multiply_lanes(SumOf<A>* sum, const Quad* a, const Quad* b, int skip, Site site) {
  constexpr tegula::detail::MfmaForm form{.side = Side};
  struct Operands {
    std::array<SumOf<A>, Count> a;
    std::array<SumOf<A>, Count> b;
  };
  const Operands* lanes =
      sim::exchange(Operands{elements_of<A, Count>(a, skip, site), elements_of<B, Count>(b, skip, site)}, site);
  const auto lane = static_cast<int>(thread_index() % 64);
  for (int index = 0; index < form.sums(); ++index) {
    const Position at = form.position(lane, index, std::same_as<A, double>);
    SumOf<A> total = sum[index];
    for (int first = 0; first < 64; first += Side) {
      const SumOf<A>* row = lanes[first + at.row].a.data();
      const SumOf<A>* col = lanes[first + at.col].b.data();
      for (int e = 0; e < Count; ++e) {
        if constexpr (std::floating_point<A>) {
          total = std::fma(row[e], col[e], total);
        } else {
          total = detail::wrapping_add(total, row[e] * col[e]);
        }
      }
    }
    sum[index] = total;
  }
}

template <tegula::detail::MfmaForm form, class A, class B = A>
void mfma(Registers<SumOf<A>, form.sums()>& sum, const Quad* a, const Quad* b, Site site) {
  multiply_lanes<A, B, form.side, 4 * form.words / sizeof(A)>(sum.data(), a, b, form.skip, site);
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
