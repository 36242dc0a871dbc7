// Hopper's asynchronous matrix instruction (wgmma), which four warps issue together.
#pragma once

#include <concepts>
#include <cstdint>

#include "tegula/formats/element.hpp"
#include "tegula/isa/target.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

/// A lane's registers of a sum. The twin sees when they are copied.
template <class Sum, int Count>
using SumRegisters = Sum[Count];  // NOLINT(*-avoid-c-arrays)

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
template <class Sum>
TEGULA_DEVICE Sum read_sum(const Sum& sum, Site /*site*/) {
  Sum value = sum;
  if constexpr (std::integral<Sum>) {
    asm volatile("" : "+r"(value));
  } else {
    asm volatile("" : "+f"(value));
  }
  return value;
}

template <class Sum>
TEGULA_DEVICE void write_sum(Sum& sum, Sum value, Site site) {
  sum = read_sum(value, site);
}

// An `asm` statement must spell out its operands, so each width is built from the one before.
// clang-format off
#define TEGULA_NAMES_8 "%0, %1, %2, %3"
#define TEGULA_NAMES_16 TEGULA_NAMES_8 ", %4, %5, %6, %7"
#define TEGULA_NAMES_32 TEGULA_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define TEGULA_NAMES_64 TEGULA_NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TEGULA_NAMES_96 TEGULA_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define TEGULA_NAMES_128 TEGULA_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TEGULA_NAMES_160 TEGULA_NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define TEGULA_NAMES_192 TEGULA_NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define TEGULA_NAMES_224 TEGULA_NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define TEGULA_NAMES_256 TEGULA_NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define TEGULA_SUM_4_FROM(c, i) c(sum[i]), c(sum[(i) + 1]), c(sum[(i) + 2]), c(sum[(i) + 3])
#define TEGULA_SUM_16_FROM(c, i) \
  TEGULA_SUM_4_FROM(c, i), TEGULA_SUM_4_FROM(c, (i) + 4), TEGULA_SUM_4_FROM(c, (i) + 8), TEGULA_SUM_4_FROM(c, (i) + 12)
#define TEGULA_SUM_8(c) TEGULA_SUM_4_FROM(c, 0)
#define TEGULA_SUM_16(c) TEGULA_SUM_8(c), TEGULA_SUM_4_FROM(c, 4)
#define TEGULA_SUM_32(c) TEGULA_SUM_16_FROM(c, 0)
#define TEGULA_SUM_64(c) TEGULA_SUM_32(c), TEGULA_SUM_16_FROM(c, 16)
#define TEGULA_SUM_96(c) TEGULA_SUM_64(c), TEGULA_SUM_16_FROM(c, 32)
#define TEGULA_SUM_128(c) TEGULA_SUM_96(c), TEGULA_SUM_16_FROM(c, 48)
#define TEGULA_SUM_160(c) TEGULA_SUM_128(c), TEGULA_SUM_16_FROM(c, 64)
#define TEGULA_SUM_192(c) TEGULA_SUM_160(c), TEGULA_SUM_16_FROM(c, 80)
#define TEGULA_SUM_224(c) TEGULA_SUM_192(c), TEGULA_SUM_16_FROM(c, 96)
#define TEGULA_SUM_256(c) TEGULA_SUM_224(c), TEGULA_SUM_16_FROM(c, 112)
#define TEGULA_WGMMA_OF(form, constraint, tail, n, a_at, b_at, keep_at)                  \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %" #keep_at ", 0;"                  \
               "  wgmma.mma_async.sync.aligned.m64n" #n form " {" TEGULA_NAMES_##n "},"  \
               "  %" #a_at ", %" #b_at ", keep" tail "; }"                               \
               : TEGULA_SUM_##n(constraint)                                              \
               : "l"(a), "l"(b), "r"(int{accumulate}), "n"(int{ATransposed}), "n"(int{BTransposed}))
#define TEGULA_WGMMA_IF(TypeA, TypeB, form, constraint, tail, n, ...)         \
  if constexpr (N == (n) && std::same_as<A, TypeA> && std::same_as<B, TypeB>) \
    TEGULA_WGMMA_OF(form, constraint, tail, n, __VA_ARGS__);
#define TEGULA_WGMMA(a_transposed_at, b_transposed_at, ...)                                                                 \
  TEGULA_WGMMA_IF(bf16, bf16, "k16.f32.bf16.bf16", "+f", ", 1, 1, %" #a_transposed_at ", %" #b_transposed_at, __VA_ARGS__) \
  TEGULA_WGMMA_IF(fp16, fp16, "k16.f32.f16.f16", "+f", ", 1, 1, %" #a_transposed_at ", %" #b_transposed_at, __VA_ARGS__)   \
  TEGULA_WGMMA_IF(fp8_e4m3, fp8_e4m3, "k32.f32.e4m3.e4m3", "+f", ", 1, 1", __VA_ARGS__)                                    \
  TEGULA_WGMMA_IF(fp8_e4m3, fp8_e5m2, "k32.f32.e4m3.e5m2", "+f", ", 1, 1", __VA_ARGS__)                                    \
  TEGULA_WGMMA_IF(fp8_e5m2, fp8_e4m3, "k32.f32.e5m2.e4m3", "+f", ", 1, 1", __VA_ARGS__)                                    \
  TEGULA_WGMMA_IF(fp8_e5m2, fp8_e5m2, "k32.f32.e5m2.e5m2", "+f", ", 1, 1", __VA_ARGS__)                                    \
  TEGULA_WGMMA_IF(std::int8_t, std::int8_t, "k32.s32.s8.s8", "+r", "", __VA_ARGS__)

/// Starts sum = a·bᵀ (+ sum), for matrices of 64 and of N rows, each 32 bytes deep, that descriptors point at; N is a
/// multiple of 32 up to 256. A 16-bit operand is transposed if its lines run along m or n, not k. `sum` is the lane's N/2
/// registers. A sum of fp8 products keeps only about 14 bits.
template <class A, int N, bool ATransposed, bool BTransposed, class B = A>
TEGULA_DEVICE void wgmma(SumOf<A>* sum, std::uint64_t a, std::uint64_t b, bool accumulate, Site /*site*/) {
  TEGULA_WGMMA(19, 20, 32, 16, 17, 18)
  TEGULA_WGMMA(35, 36, 64, 32, 33, 34)
  TEGULA_WGMMA(51, 52, 96, 48, 49, 50)
  TEGULA_WGMMA(67, 68, 128, 64, 65, 66)
  TEGULA_WGMMA(83, 84, 160, 80, 81, 82)
  TEGULA_WGMMA(99, 100, 192, 96, 97, 98)
  TEGULA_WGMMA(115, 116, 224, 112, 113, 114)
  TEGULA_WGMMA(131, 132, 256, 128, 129, 130)
}

#define TEGULA_WGMMA_FROM_IF(Type, name, n, a_at, b_at, keep_at, transposed_at)                              \
  if constexpr (N == (n) && std::same_as<T, Type>)                                                           \
    asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %" #keep_at ", 0;"                                    \
                 "  wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." name "." name " {" TEGULA_NAMES_##n "}," \
                 "  {" a_at "}, %" #b_at ", keep, 1, 1, %" #transposed_at "; }"                              \
                 : TEGULA_SUM_##n("+f")                                                                      \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(int{accumulate}), "n"(int{BTransposed}));
#define TEGULA_WGMMA_FROM(...) TEGULA_WGMMA_FROM_IF(bf16, "bf16", __VA_ARGS__) TEGULA_WGMMA_FROM_IF(fp16, "f16", __VA_ARGS__)

/// Likewise for a 16-bit A in registers, of which each warp has one fragment; N is a power of two from 8 to 256. The
/// registers are read until the wait.
template <class T, int N, bool BTransposed>
TEGULA_DEVICE void wgmma_from_registers(float* sum, const std::uint32_t* a, std::uint64_t b, bool accumulate, Site /*site*/) {
  TEGULA_WGMMA_FROM(8, "%4, %5, %6, %7", 8, 9, 10)
  TEGULA_WGMMA_FROM(16, "%8, %9, %10, %11", 12, 13, 14)
  TEGULA_WGMMA_FROM(32, "%16, %17, %18, %19", 20, 21, 22)
  TEGULA_WGMMA_FROM(64, "%32, %33, %34, %35", 36, 37, 38)
  TEGULA_WGMMA_FROM(128, "%64, %65, %66, %67", 68, 69, 70)
  TEGULA_WGMMA_FROM(256, "%128, %129, %130, %131", 132, 133, 134)
}
// clang-format on

#undef TEGULA_NAMES_8
#undef TEGULA_NAMES_16
#undef TEGULA_NAMES_32
#undef TEGULA_NAMES_64
#undef TEGULA_NAMES_96
#undef TEGULA_NAMES_128
#undef TEGULA_NAMES_160
#undef TEGULA_NAMES_192
#undef TEGULA_NAMES_224
#undef TEGULA_NAMES_256
#undef TEGULA_SUM_4_FROM
#undef TEGULA_SUM_16_FROM
#undef TEGULA_SUM_8
#undef TEGULA_SUM_16
#undef TEGULA_SUM_32
#undef TEGULA_SUM_64
#undef TEGULA_SUM_96
#undef TEGULA_SUM_128
#undef TEGULA_SUM_160
#undef TEGULA_SUM_192
#undef TEGULA_SUM_224
#undef TEGULA_SUM_256
#undef TEGULA_WGMMA_OF
#undef TEGULA_WGMMA_IF
#undef TEGULA_WGMMA
#undef TEGULA_WGMMA_FROM_IF
#undef TEGULA_WGMMA_FROM

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
