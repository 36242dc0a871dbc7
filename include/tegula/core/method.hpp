#pragma once

#include <cstdint>
#include <string_view>

namespace tegula {

/// How a product of float32, float64 or complex numbers is computed. docs/fp64.md has what each promises.
enum class Method : std::uint8_t {
  automatic,  ///< the faster of `native` and `ozaki`
  native,     ///< in the device's own floating point
  exact,      ///< each element is the exact value, rounded once
  ozaki,      ///< by products of integers, within the error bound of an ordinary product
};

/// Takes "auto", "native", "exact" or "ozaki".
Method parse_method(std::string_view name);
std::string_view name_of(Method method);

}  // namespace tegula
