#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>

namespace tegula {

/// The type of a tensor's elements. int64 is only for indices and for an accumulator's limbs, and uint8 for a
/// quantised tensor's codes and scales. A complex number is its real part and then its imaginary one.
enum class DType : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  float8_e4m3fn,
  float8_e5m2,
  int8,
  int32,
  int64,
  complex64,
  complex128,
  uint8,
};

namespace detail {

struct DTypeFacts {
  DType dtype;
  std::string_view name;
  std::string_view short_name;
  std::size_t bytes;
  int precision;     ///< significant bits, the hidden one included
  int min_exponent;  ///< of the least normal number
};

inline constexpr std::array<DTypeFacts, 12> dtype_table{{
    {DType::float16, "float16", "f16", 2, 11, -14},
    {DType::bfloat16, "bfloat16", "bf16", 2, 8, -126},
    {DType::float32, "float32", "f32", 4, 24, -126},
    {DType::float64, "float64", "f64", 8, 53, -1022},
    {DType::float8_e4m3fn, "float8_e4m3fn", "e4m3", 1, 4, -6},
    {DType::float8_e5m2, "float8_e5m2", "e5m2", 1, 3, -14},
    {DType::int8, "int8", "i8", 1, 7, 0},
    {DType::int32, "int32", "i32", 4, 31, 0},
    {DType::int64, "int64", "i64", 8, 63, 0},
    {DType::complex64, "complex64", "c64", 8, 24, -126},
    {DType::complex128, "complex128", "c128", 16, 53, -1022},
    {DType::uint8, "uint8", "u8", 1, 8, 0},
}};

constexpr const DTypeFacts& facts_of(DType dtype) { return dtype_table.at(static_cast<std::size_t>(dtype)); }

}  // namespace detail

/// Bytes in one element.
constexpr std::size_t size_of(DType dtype) { return detail::facts_of(dtype).bytes; }

constexpr bool is_integer(DType dtype) {
  return dtype == DType::int8 || dtype == DType::int32 || dtype == DType::int64 || dtype == DType::uint8;
}

constexpr bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

/// The type of a complex number's parts. A real type is its own.
constexpr DType part_of(DType dtype) {
  return dtype == DType::complex64 ? DType::float32 : dtype == DType::complex128 ? DType::float64 : dtype;
}

/// NumPy's name for the type, such as "bfloat16".
constexpr std::string_view name_of(DType dtype) { return detail::facts_of(dtype).name; }

/// Takes "float32", "f32" or "fp32", and likewise for the other types; the short names of the 8-bit formats are "e4m3"
/// and "e5m2".
DType parse_dtype(std::string_view name);

std::ostream& operator<<(std::ostream& stream, DType dtype);

}  // namespace tegula
