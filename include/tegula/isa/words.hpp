// Operations on 32-bit words, for kernels that are bound by their count. Each is an instruction or two, which NVIDIA's
// compiler does not find from the plain form. That form is the twin, and serves AMD and the CPU too.
#pragma once

#include <bit>
#include <cstdint>

#include "tegula/formats/kulisch.hpp"

namespace tegula::detail {

/// The high word of the two, shifted left by `bits` modulo 32.
TEGULA_ANYWHERE std::uint32_t funnel_left(std::uint32_t high, std::uint32_t low, unsigned bits) {
#if defined(__CUDA_ARCH__)
  std::uint32_t word = 0;
  asm("shf.l.wrap.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(bits));
  return word;
#else
  return static_cast<std::uint32_t>((std::uint64_t{high} << 32U | low) << bits % 32 >> 32U);
#endif
}

/// Four of the eight bytes of `low` and `high`. Each digit of 4 bits in `Picks` has the number of one.
template <unsigned Picks>
TEGULA_ANYWHERE std::uint32_t pick_bytes(std::uint32_t low, std::uint32_t high) {
  std::uint32_t word = 0;
#if defined(__CUDA_ARCH__)
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "n"(Picks));
#else
  const std::uint64_t both = std::uint64_t{high} << 32U | low;
  for (unsigned i = 0; i < 4; ++i)
    word |= static_cast<std::uint32_t>(both >> (8 * (Picks >> (4 * i) & 7U)) & 255U) << (8 * i);
#endif
  return word;
}

/// Moves a word's lower half up, and puts two numbers of 0 to 255 under it.
TEGULA_ANYWHERE std::uint32_t push_bytes(std::uint32_t word, std::uint32_t high, std::uint32_t low) {
#if defined(__CUDA_ARCH__)
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
  return word;
#else
  return word << 16U | high << 8U | low;
#endif
}

/// `word & kept | set`.
TEGULA_ANYWHERE std::uint32_t keep_and_set(std::uint32_t word, std::uint32_t kept, std::uint32_t set) {
#if defined(__CUDA_ARCH__)
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "r"(kept), "r"(set));
  return word;
#else
  return (word & kept) | set;
#endif
}

/// The bits of `chosen` where `mask` is set, and elsewhere those of `word`.
TEGULA_ANYWHERE std::uint32_t select_bits(std::uint32_t mask, std::uint32_t chosen, std::uint32_t word) {
#if defined(__CUDA_ARCH__)
  asm("lop3.b32 %0, %0, %1, %2, 0xb8;" : "+r"(word) : "r"(mask), "r"(chosen));
  return word;
#else
  return (chosen & mask) | (word & ~mask);
#endif
}

/// The least float that is more than 1/`Divisor`.
template <std::uint32_t Divisor>
inline constexpr float reciprocal_above = [] {
  const std::uint64_t scale = std::uint64_t{std::bit_ceil(Divisor)} << 23U;
  const std::uint64_t digits = scale / Divisor + 1;
  return static_cast<float>(digits) / static_cast<float>(scale);
}();

/// For a number under 2²² and a constant of up to 256. Such a word is a subnormal float, and so are its products. The
/// reciprocal is too large by less than would carry a quotient to the next integer.
template <std::uint32_t Divisor>
TEGULA_ANYWHERE std::uint32_t small_remainder(std::uint32_t number) {
#if defined(__CUDA_ARCH__)
  if constexpr (!std::has_single_bit(Divisor)) {
    asm("{ .reg .f32 q; mul.rz.f32 q, %0, %1; fma.rn.f32 %0, q, %2, %0; }"
        : "+r"(number)
        : "f"(reciprocal_above<Divisor>), "f"(-static_cast<float>(Divisor)));
    return number;
  }
#endif
  return number % Divisor;
}

/// Negated if the highest bit of `head` is set. It wraps. A predicate leaves the unit that selects and shifts free.
TEGULA_ANYWHERE std::int32_t with_sign_of(std::uint32_t head, std::int32_t word) {
#if defined(__CUDA_ARCH__)
  asm("{ .reg .pred p; setp.lt.s32 p, %1, 0; @p neg.s32 %0, %0; }" : "+r"(word) : "r"(head));
  return word;
#else
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(word) * ((0U - (head >> 31U)) | 1U));
#endif
}

/// `sum + a * b`. Of the plain form ptxas would take the products apart from the sum, to add them by more instructions.
TEGULA_ANYWHERE std::int64_t multiply_add(std::int32_t a, std::int32_t b, std::int64_t sum) {
#if defined(__CUDA_ARCH__)
  asm("{ .reg .b32 l, h; mov.b64 {l, h}, %0; mad.lo.cc.s32 l, %1, %2, l; madc.hi.s32 h, %1, %2, h; mov.b64 %0, {l, h}; "
      "}"
      : "+l"(sum)
      : "r"(a), "r"(b));
  return sum;
#else
  return sum + std::int64_t{a} * b;
#endif
}

/// Sums of up to five words, with one instruction for each.
template <bool Subtracts, int Words>
TEGULA_ANYWHERE void chain_words(WideInt<Words>& sum, const WideInt<Words>& other) {
#if defined(__CUDA_ARCH__)
  static_assert(Words <= 5);
  auto a = sum.template resized<5>();
  const auto b = other.template resized<5>();
  // The second number is copied first, since it may share registers with the sum.
#define TEGULA_CHAIN(op)                                                                                         \
  asm("{ .reg .b32 t<5>; mov.b32 t1, %6; mov.b32 t2, %7; mov.b32 t3, %8; mov.b32 t4, %9; " op                    \
      ".cc.u32 %0, %0, %5; " op "c.cc.u32 %1, %1, t1; " op "c.cc.u32 %2, %2, t2; " op "c.cc.u32 %3, %3, t3; " op \
      "c.u32 %4, %4, t4; }"                                                                                      \
      : "+r"(a.words[0]), "+r"(a.words[1]), "+r"(a.words[2]), "+r"(a.words[3]), "+r"(a.words[4])                 \
      : "r"(b.words[0]), "r"(b.words[1]), "r"(b.words[2]), "r"(b.words[3]), "r"(b.words[4]))
  if constexpr (Subtracts) TEGULA_CHAIN("sub");
  if constexpr (!Subtracts) TEGULA_CHAIN("add");
#undef TEGULA_CHAIN
  sum = a.template resized<Words>();
#else
  sum.add(other, Subtracts);
#endif
}

template <int Words>
TEGULA_ANYWHERE void add_words(WideInt<Words>& sum, const WideInt<Words>& other) {
  chain_words<false>(sum, other);
}

template <int Words>
TEGULA_ANYWHERE void subtract_words(WideInt<Words>& sum, const WideInt<Words>& other) {
  chain_words<true>(sum, other);
}

}  // namespace tegula::detail
