// The twins of nvidia/warp_group_mma.hpp.
#pragma once

#include <array>
#include <cstdint>

#include "tegula/formats/element.hpp"
#include "tegula/isa/target.hpp"
#include "tegula/sim/asynchronous.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

template <class Sum, int Count>
class SumRegisters {
 public:
  SumRegisters() = default;  // NOLINT(*-member-init): as an array, it is zeros only with `{}`
  SumRegisters(const SumRegisters& other) : values_(other.values_) { sim::copy_sum(other.values_.data(), Count); }
  ~SumRegisters() = default;

  SumRegisters& operator=(const SumRegisters& other) {
    if (this == &other) return *this;
    sim::copy_sum(other.values_.data(), Count);
    sim::copy_sum(values_.data(), Count);
    values_ = other.values_;
    return *this;
  }

  constexpr Sum& operator[](int index) { return values_[index]; }
  constexpr const Sum& operator[](int index) const { return values_[index]; }

 private:
  std::array<Sum, Count> values_;
};

inline void wgmma_fence(Site site) { sim::wgmma_fence(site); }
inline void wgmma_commit(Site site) { sim::wgmma_commit(site); }

template <int Pending>
void wgmma_wait(Site site) {
  sim::wgmma_wait(Pending, site);
}

template <class Sum>
Sum read_sum(const Sum& sum, Site site) {
  sim::touch_sum(&sum, site);
  return sum;
}

template <class Sum>
void write_sum(Sum& sum, Sum value, Site site) {
  sim::touch_sum(&sum, site);
  sum = value;
}

template <class A, int N, bool ATransposed, bool BTransposed, class B = A>
void wgmma(SumOf<A>* sum, std::uint64_t a, std::uint64_t b, bool accumulate, Site site) {
  sim::wgmma({sum, {a, dtype_of<A>, ATransposed}, {b, dtype_of<B>, BTransposed}, N, accumulate, site});
}

template <class T, int N, bool BTransposed>
void wgmma_from_registers(float* sum, const std::uint32_t* a, std::uint64_t b, bool accumulate, Site site) {
  sim::wgmma({sum, {0, dtype_of<T>, false}, {b, dtype_of<T>, BTransposed}, N, accumulate, site, a});
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
