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

template <int Count>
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

  constexpr float& operator[](int index) { return values_[index]; }
  constexpr const float& operator[](int index) const { return values_[index]; }

 private:
  std::array<float, Count> values_;
};

inline void wgmma_fence(Site site) { sim::wgmma_fence(site); }
inline void wgmma_commit(Site site) { sim::wgmma_commit(site); }

template <int Pending>
void wgmma_wait(Site site) {
  sim::wgmma_wait(Pending, site);
}

inline float read_sum(const float& sum, Site site) {
  sim::touch_sum(&sum, site);
  return sum;
}

inline void write_sum(float& sum, float value, Site site) {
  sim::touch_sum(&sum, site);
  sum = value;
}

template <class T, int N, bool ATransposed, bool BTransposed>
void wgmma(float* sum, std::uint64_t a, std::uint64_t b, bool accumulate, Site site) {
  sim::wgmma({sum, {a, ATransposed}, {b, BTransposed}, N, dtype_of<T>, accumulate, site});
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
