// A warp's product of fp8, and its twin. From the PTX manual, "Matrix Fragments for mma.m16n8k32".
#pragma once

#include <array>
#include <cstdint>

#include "tegula/formats/fp8.hpp"
#include "tegula/isa/isa.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// As `mma` for int8, on E4M3 codes. A chip may keep only 14 bits of a sum, which the twin does not imitate.
template <class Sum>
TEGULA_DEVICE void mma_e4m3(Sum* sum, const std::uint32_t* a, const std::uint32_t* b, [[maybe_unused]] Site site) {
  static_assert(FactsFor<Sum>::lanes == 32 && FactsFor<Sum>::id != Target::sm80, "mma_e4m3: this target lacks it");
#if defined(__CUDA_ARCH__)
  TEGULA_UNROLL
  for (int half = 0; half < 2; ++half) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sum[4 * half]), "+f"(sum[4 * half + 1]), "+f"(sum[4 * half + 2]), "+f"(sum[4 * half + 3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[half]), "r"(b[half + 2]));
  }
#elif !TEGULA_ON_GPU
  static const auto values = [] {
    std::array<float, 256> table{};
    for (unsigned code = 0; code < table.size(); ++code)
      table[code] = static_cast<float>(fp8_e4m3::from_bits(static_cast<std::uint8_t>(code)));
    return table;
  }();
  struct Lane {
    std::array<float, 16> a;
    std::array<float, 16> b;
  } mine{};
  for (unsigned i = 0; i < 16; ++i) {
    mine.a[i] = values[a[i / 4] >> (8 * (i % 4)) & 255U];
    mine.b[i] = values[b[i / 4] >> (8 * (i % 4)) & 255U];
  }
  const Lane* lanes = sim::exchange(mine, site);
  for (unsigned e = 0; e < Facts::Fragment::elements; ++e) {
    const auto [row, col] = Facts::Fragment::position(thread_index() % 32, e);
    // A line is eight words: one from each of four lanes, and then another.
    for (int k = 0; k < 32; ++k) {
      sum[e] += lanes[row % 8 * 4 + k / 4 % 4].a[row / 8 * 4 + k / 16 * 8 + k % 4] *
                lanes[col % 8 * 4 + k / 4 % 4].b[col / 8 * 4 + k / 16 * 8 + k % 4];
    }
  }
#endif
}

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
