// What cuBLAS's entry points share. The numbers are those of its headers, which the build does not need.
#pragma once

#include <optional>

#include "blas/gemm.hpp"
#include "blas/real_library.hpp"

namespace tegula::blas {

/// `cublasStatus_t`.
// NOLINTNEXTLINE(performance-enum-size)
enum class Status : int {
  success = 0,
  not_initialized = 1,
  alloc_failed = 3,
  execution_failed = 13,
  not_supported = 15
};

/// Of `cublasOperation_t`.
inline Turn turn_of_operation(int code) { return code >= 0 && code <= 2 ? static_cast<Turn>(code) : Turn::unknown; }

inline constexpr int compute_64f = 70;
inline constexpr int compute_64f_pedantic = 71;

/// From the `cudaDataType` of each matrix, and a `cublasComputeType_t`. Nothing unless it is a D or Z product.
inline std::optional<DType> dtype_of_types(int a, int b, int c, int compute) {
  constexpr int real_64f = 1;
  constexpr int complex_64f = 5;
  // A caller in C may still give the data's type for the computation's.
  if (a != b || a != c || (compute != compute_64f && compute != compute_64f_pedantic && compute != a))
    return std::nullopt;
  return a == real_64f      ? std::optional(DType::float64)
         : a == complex_64f ? std::optional(DType::complex128)
                            : std::nullopt;
}

struct DeviceCall {
  Gemm gemm;
  const void* alpha;
  const void* beta;
  bool is_pedantic = false;  ///< it forbids emulation
  bool has_device_factors = false;
  bool has_pointer_arrays = false;  ///< each matrix's `data` is then an array of them, on the device
};

/// Nothing leaves it to cuBLAS, which also reports a bad argument in its own way.
std::optional<Status> take(DeviceCall call) noexcept;

/// `status` if there is one, and else the real function's.
template <class Function, class... Arguments>
Status or_real(std::optional<Status> status, Real<Function>& real, const void* caller, Arguments... arguments) {
  if (status) return *status;
  const auto function = real.get(caller);
  return function != nullptr ? function(arguments...) : Status::not_initialized;
}

}  // namespace tegula::blas
