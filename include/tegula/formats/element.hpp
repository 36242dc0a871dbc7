#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "tegula/core/dtype.hpp"
#include "tegula/core/error.hpp"
#include "tegula/formats/fp8.hpp"
#include "tegula/formats/half.hpp"

namespace tegula {

/// The `DType` of a C++ element type.
template <class T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::same_as<Plain, fp16>) {
    return DType::float16;
  } else if constexpr (std::same_as<Plain, bf16>) {
    return DType::bfloat16;
  } else if constexpr (std::same_as<Plain, float>) {
    return DType::float32;
  } else if constexpr (std::same_as<Plain, fp8_e4m3>) {
    return DType::float8_e4m3fn;
  } else if constexpr (std::same_as<Plain, fp8_e5m2>) {
    return DType::float8_e5m2;
  } else if constexpr (std::same_as<Plain, std::int8_t>) {
    return DType::int8;
  } else if constexpr (std::same_as<Plain, std::uint8_t>) {
    return DType::uint8;
  } else if constexpr (std::same_as<Plain, std::int32_t>) {
    return DType::int32;
  } else if constexpr (std::same_as<Plain, std::int64_t>) {
    return DType::int64;
  } else {
    static_assert(std::same_as<Plain, double>, "dtype_of: no DType has this element type");
    return DType::float64;
  }
}();

/// The type in which sums of products of T are kept.
template <class T>
using SumOf =
    std::conditional_t<std::same_as<T, double>, double, std::conditional_t<std::integral<T>, std::int32_t, float>>;

namespace detail {

template <class T>
inline constexpr bool is_fp8 = std::same_as<T, fp8_e4m3> || std::same_as<T, fp8_e5m2>;

/// Calls `visit(std::type_identity<T>{})` with the C++ type of `dtype`. It throws for int64, uint8 and complex.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visit) {
  switch (dtype) {
    case DType::float16: return visit(std::type_identity<fp16>{});
    case DType::bfloat16: return visit(std::type_identity<bf16>{});
    case DType::float32: return visit(std::type_identity<float>{});
    case DType::float8_e4m3fn: return visit(std::type_identity<fp8_e4m3>{});
    case DType::float8_e5m2: return visit(std::type_identity<fp8_e5m2>{});
    case DType::int8: return visit(std::type_identity<std::int8_t>{});
    case DType::int32: return visit(std::type_identity<std::int32_t>{});
    case DType::int64: fail(Error::Kind::type, "int64 is only for indices and limbs");
    case DType::uint8: fail(Error::Kind::type, "uint8 is only for a quantised tensor's codes and scales");
    case DType::complex64:
    case DType::complex128: fail(Error::Kind::type, dtype, " is only for matmul and copy");
    case DType::float64: break;
  }
  return visit(std::type_identity<double>{});
}

}  // namespace detail
}  // namespace tegula
