// Which types a product takes and gives.

#include <cmath>
#include <limits>
#include <utility>

#include "ops/matmul_arguments.hpp"

namespace tegula {
namespace {

bool is_narrow(DType dtype) { return size_of(dtype) == 1; }

DType usual_result(std::string_view operation, DType a, DType b, bool scaled) {
  for (const auto& [name, dtype] : {std::pair('a', a), std::pair('b', b)}) {
    if (is_integer(dtype) && dtype != DType::int8)
      detail::fail(Error::Kind::type, operation, ": ", name, " is ", dtype, "; the only integer operands are int8");
  }
  if (a == DType::int8 && b == DType::int8 && !scaled) return DType::int32;
  if (is_narrow(a) && is_narrow(b) && is_integer(a) == is_integer(b)) return DType::bfloat16;
  if (a == b || (size_of(a) == 2 && is_narrow(b))) return a;
  if (is_narrow(a) && size_of(b) == 2) return b;
  detail::fail(Error::Kind::type, operation, ": a is ", a, " and b is ", b, "; they must have one type",
               is_narrow(a) || is_narrow(b) ? ", or both be fp8, or one have 8 bits and the other 16" : "");
}

void check_scale(std::string_view operation, std::string_view name, DType scale, DType operands) {
  if (size_of(operands) > 4) detail::fail(Error::Kind::type, operation, ": ", operands, " operands take no ", name);
  if (scale != DType::float32)
    detail::fail(Error::Kind::type, operation, ": ", name, " is ", scale, "; it must be float32");
}

bool is_emulated(Method method) { return method == Method::exact || method == Method::ozaki; }

void check_factors(std::string_view operation, const MatmulOptions& options, DType out) {
  for (const auto& [name, factor] : {std::pair("alpha", options.alpha), std::pair("beta", options.beta)}) {
    if (factor.imag() != 0 && !is_complex(out))
      detail::fail(Error::Kind::type, operation, ": ", name, " has an imaginary part, but the result is ", out);
    for (const double part : {factor.real(), factor.imag()}) {
      if (is_emulated(options.method)) ops::check_finite_factor(operation, name, part, part_of(out), options.method);
      ops::check_factor(operation, name, part, part_of(out));
    }
  }
}

void check_method(const ops::MatmulTensors& tensors, const MatmulOptions& options) {
  const std::string_view operation = tensors.operation();
  if (options.method > Method::ozaki)
    detail::fail(Error::Kind::value, operation, ": unknown method ", static_cast<int>(options.method));
  if (!is_emulated(options.method)) return;
  const auto refuse = [&](Error::Kind kind, const auto&... what) {
    detail::fail(kind, operation, ": the ", name_of(options.method), " method ", what...);
  };
  if (size_of(tensors.a.dtype) < 4)
    refuse(Error::Kind::type, "is for float32, float64 and complex numbers, but a is ", tensors.a.dtype);
  if (tensors.a_scale || tensors.b_scale) refuse(Error::Kind::unsupported, "takes no scales");
  if (tensors.group_ends) refuse(Error::Kind::unsupported, "takes no groups");
  if (options.method == Method::exact && options.activation != Activation::none)
    refuse(Error::Kind::value, "takes no activation");
  if (options.method == Method::ozaki && options.batch_invariant)
    refuse(Error::Kind::unsupported,
           "is not batch_invariant, as its number of moduli depends on all the rows; exact is");
}

}  // namespace

void ops::check_finite_factor(std::string_view operation, std::string_view name, double factor, DType out,
                              Method method) {
  if (!std::isfinite(factor))
    detail::fail(Error::Kind::value, operation, ": ", name, " is ", factor, "; for an ", name_of(method),
                 " result it must be finite");
  check_factor(operation, name, factor, out);
}

void ops::check_factor(std::string_view operation, std::string_view name, double factor, DType out) {
  if (out == DType::int32) {
    if (factor == std::trunc(factor) && factor >= INT32_MIN && factor <= INT32_MAX) return;
    detail::fail(Error::Kind::value, operation, ": ", name, " is ", factor,
                 "; for an int32 result it must be a whole number that int32 holds");
  }
  const double size = std::abs(factor);
  const bool fits = size >= std::numeric_limits<float>::min() && size <= std::numeric_limits<float>::max();
  if (out != DType::float64 && size != 0 && std::isfinite(size) && !fits) {
    detail::fail(Error::Kind::value, operation, ": ", name, " is ", factor,
                 ", outside the range of float32, in which it is applied");
  }
}

DType matmul_dtype(DType a, DType b, const MatmulOptions& options) {
  return usual_result("matmul", a, b, options.a_scale || options.b_scale);
}

void ops::check_matmul_result(std::string_view operation, DType a, DType b, DType out, bool scaled) {
  const DType usual = usual_result(operation, a, b, scaled);
  const bool both_narrow = is_narrow(a) && is_narrow(b);
  const bool widens = both_narrow || size_of(usual) == 2;
  if (out == usual || (widens && out == DType::float32) || (both_narrow && size_of(out) == 2)) return;
  detail::fail(Error::Kind::type, operation, ": ", scaled && is_integer(out) ? "scaled " : "", a,
               a == b ? "" : detail::concat(" and ", b), " operands give ", usual,
               usual == DType::int32 ? ", bfloat16" : "", both_narrow ? ", float16" : "", widens ? " or float32" : "",
               ", but out is ", out);
}

void ops::check_matmul_types(const MatmulTensors& tensors, const MatmulOptions& options) {
  const std::string_view operation = tensors.operation();
  const DType out = tensors.out.dtype;
  check_matmul_result(operation, tensors.a.dtype, tensors.b.dtype, out, tensors.a_scale || tensors.b_scale);
  check_method(tensors, options);
  check_factors(operation, options, out);
  if (tensors.a_scale) check_scale(operation, "a_scale", tensors.a_scale->dtype, tensors.a.dtype);
  if (tensors.b_scale) check_scale(operation, "b_scale", tensors.b_scale->dtype, tensors.a.dtype);
  if (tensors.bias && tensors.bias->dtype != out) {
    detail::fail(Error::Kind::type, operation, ": bias is ", tensors.bias->dtype, "; it must have the result's type, ",
                 out);
  }
  if (tensors.group_ends && tensors.group_ends->dtype != DType::int32) {
    detail::fail(Error::Kind::type, operation, ": group_ends is ", tensors.group_ends->dtype, "; it must be int32");
  }
  if (is_complex(out) && (tensors.group_ends || options.activation != Activation::none))
    detail::fail(Error::Kind::type, operation, ": ", out, " operands take no ",
                 tensors.group_ends ? "groups" : "activation");
  if (options.activation > Activation::silu) {
    detail::fail(Error::Kind::value, operation, ": unknown activation ", static_cast<int>(options.activation));
  }
  if (out == DType::int32 && options.activation != Activation::none && options.activation != Activation::relu) {
    detail::fail(Error::Kind::type, operation, ": the activation is ", name_of(options.activation),
                 ", but an int32 result can only take relu");
  }
}

}  // namespace tegula
