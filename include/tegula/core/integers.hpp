#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace tegula {

/// How many pieces of `size` cover `count`. Both are non-negative.
template <std::integral T>
constexpr T ceil_div(T count, std::type_identity_t<T> size) {
  return (count + size - 1) / size;
}

/// The least multiple of `size` that is not below `count`.
template <std::integral T>
constexpr T round_up(T count, std::type_identity_t<T> size) {
  return ceil_div(count, size) * size;
}

namespace detail {

/// a + b, which for integers wraps, as a matrix unit's sums do.
template <class T>
constexpr T wrapping_add(T a, T b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(a) + static_cast<std::make_unsigned_t<T>>(b));
  } else {
    return a + b;
  }
}
/// `sum` plus the four products of unsigned bytes.
constexpr std::uint32_t dot_bytes(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
  for (unsigned bit = 0; bit < 32; bit += 8) sum += (a >> bit & 255U) * (b >> bit & 255U);
  return sum;
}
}  // namespace detail

}  // namespace tegula
