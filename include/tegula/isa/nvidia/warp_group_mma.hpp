// Hopper's asynchronous matrix instruction (wgmma), which four warps issue together.
#pragma once

#include <concepts>
#include <cstdint>

#include "tegula/formats/half.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// A lane's registers of a sum. The twin sees when they are copied.
template <int Count>
using SumRegisters = float[Count];  // NOLINT(*-avoid-c-arrays)

/// Orders earlier accesses to a sum's registers before the `wgmma`s that follow.
TEGULA_DEVICE void wgmma_fence(Site /*site*/) { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

/// Closes a group of `wgmma`s.
TEGULA_DEVICE void wgmma_commit(Site /*site*/) { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until all but the last `Pending` groups are done with their operands and their sums.
template <int Pending>
TEGULA_DEVICE void wgmma_wait(Site /*site*/) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Reads a register that `wgmma` may have written. The compiler takes that instruction to be done once issued, and
/// would be free to move a plain read above the wait.
TEGULA_DEVICE float read_sum(const float& sum, Site /*site*/) {
  float value = sum;
  asm volatile("" : "+f"(value));
  return value;
}

TEGULA_DEVICE void write_sum(float& sum, float value, Site /*site*/) {
  sum = value;
  asm volatile("" : "+f"(sum));
}

// An `asm` statement must spell out its operands, so each width is built from the one before.
// clang-format off
#define TEGULA_NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define TEGULA_NAMES_64 TEGULA_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TEGULA_NAMES_96 TEGULA_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define TEGULA_NAMES_128 TEGULA_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TEGULA_NAMES_160 TEGULA_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define TEGULA_NAMES_192 TEGULA_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define TEGULA_NAMES_224 TEGULA_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define TEGULA_NAMES_256 TEGULA_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define TEGULA_SUM_4_FROM(i) "+f"(sum[i]), "+f"(sum[(i) + 1]), "+f"(sum[(i) + 2]), "+f"(sum[(i) + 3])
#define TEGULA_SUM_16_FROM(i) \
  TEGULA_SUM_4_FROM(i), TEGULA_SUM_4_FROM((i) + 4), TEGULA_SUM_4_FROM((i) + 8), TEGULA_SUM_4_FROM((i) + 12)
#define TEGULA_SUM_32 TEGULA_SUM_16_FROM(0)
#define TEGULA_SUM_64 TEGULA_SUM_32, TEGULA_SUM_16_FROM(16)
#define TEGULA_SUM_96 TEGULA_SUM_64, TEGULA_SUM_16_FROM(32)
#define TEGULA_SUM_128 TEGULA_SUM_96, TEGULA_SUM_16_FROM(48)
#define TEGULA_SUM_160 TEGULA_SUM_128, TEGULA_SUM_16_FROM(64)
#define TEGULA_SUM_192 TEGULA_SUM_160, TEGULA_SUM_16_FROM(80)
#define TEGULA_SUM_224 TEGULA_SUM_192, TEGULA_SUM_16_FROM(96)
#define TEGULA_SUM_256 TEGULA_SUM_224, TEGULA_SUM_16_FROM(112)
#define TEGULA_WGMMA_OF(type, n, a_at, b_at, keep_at, a_transposed_at, b_transposed_at)                  \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %" #keep_at ", 0;"                                  \
               "  wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." type "." type " {" TEGULA_NAMES_##n "}," \
               "  %" #a_at ", %" #b_at ", keep, 1, 1, %" #a_transposed_at ", %" #b_transposed_at "; }"   \
               : TEGULA_SUM_##n                                                                          \
               : "l"(a), "l"(b), "r"(int{accumulate}), "n"(int{ATransposed}), "n"(int{BTransposed}))
#define TEGULA_WGMMA(n, ...)                                                                   \
  if constexpr (N == (n) && std::same_as<T, bf16>) TEGULA_WGMMA_OF("bf16", n, __VA_ARGS__);    \
  if constexpr (N == (n) && std::same_as<T, fp16>) TEGULA_WGMMA_OF("f16", n, __VA_ARGS__);

/// Starts sum = a·bᵀ (+ sum), for a 64×16 and an N×16 matrix that descriptors point at; N is a multiple of 32 up to
/// 256. An operand is transposed if its lines run along m or n, not k. `sum` is the lane's N/2 registers.
template <class T, int N, bool ATransposed, bool BTransposed>
TEGULA_DEVICE void wgmma(float* sum, std::uint64_t a, std::uint64_t b, bool accumulate, Site /*site*/) {
  TEGULA_WGMMA(32, 16, 17, 18, 19, 20)
  TEGULA_WGMMA(64, 32, 33, 34, 35, 36)
  TEGULA_WGMMA(96, 48, 49, 50, 51, 52)
  TEGULA_WGMMA(128, 64, 65, 66, 67, 68)
  TEGULA_WGMMA(160, 80, 81, 82, 83, 84)
  TEGULA_WGMMA(192, 96, 97, 98, 99, 100)
  TEGULA_WGMMA(224, 112, 113, 114, 115, 116)
  TEGULA_WGMMA(256, 128, 129, 130, 131, 132)
}
// clang-format on

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
