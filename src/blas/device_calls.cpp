// cuBLAS's entry points for products of float64 and complex128.

#include "blas/device_calls.hpp"

#include <array>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

#include "blas/gpu.hpp"
#include "runtime/backend.hpp"

namespace tegula::blas {
namespace {

/// Our native kernels stand in for cuBLAS's in the estimate, and those are about a tenth faster.
bool is_faster(const Gemm& gemm) {
  return gemm.seconds(Method::automatic, gemm.home) < 0.85 * gemm.seconds(Method::native, gemm.home);
}

/// Waits for the stream.
void fetch(void* to, const void* from, std::size_t bytes, const Gemm& gemm) {
  runtime::backend_of(gemm.home).copy(to, from, bytes, gemm.stream);
}

void run_each(const Gemm& batch) {
  std::array<std::vector<const void*>, 3> pointers;
  const std::array matrices{&Gemm::a, &Gemm::b, &Gemm::c};
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    pointers.at(i).resize(batch.entries);
    const bool is_used = i == 2 || (batch.alpha != 0.0 && batch.k > 0);
    if (is_used)
      fetch(static_cast<void*>(pointers.at(i).data()), (batch.*matrices.at(i)).data, batch.entries * sizeof(void*),
            batch);
  }
  Gemm one = batch;
  one.entries = 1;
  for (std::int64_t entry = 0; entry < batch.entries; ++entry) {
    for (std::size_t i = 0; i < matrices.size(); ++i) (one.*matrices.at(i)).data = pointers.at(i)[entry];
    one.run(one.home);
  }
}

/// With stand-ins for the addresses that only the device knows.
Gemm for_estimates(const DeviceCall& call) {
  Gemm gemm = call.gemm;
  if (!call.has_pointer_arrays) return gemm;
  gemm.entries = 1;
  std::uintptr_t place = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  for (Matrix* matrix : {&gemm.a, &gemm.b, &gemm.c}) matrix->data = reinterpret_cast<const void*>(++place << 48U);
  return gemm;
}

/// Finds the handle's stream and modes.
std::optional<Status> take_with(void* handle, const void* caller, DeviceCall call) {
  static Real<Status(void*, void**)> stream_of("cublasGetStream_v2");
  static Real<Status(void*, int*)> pointer_mode_of("cublasGetPointerMode_v2");
  static Real<Status(void*, int*)> math_mode_of("cublasGetMathMode");
  const auto ask = [&](auto& function, auto* answer) {
    return or_real({}, function, caller, handle, answer) == Status::success;
  };
  int pointer_mode = 0;
  int math_mode = 0;
  if (handle == nullptr || !ask(stream_of, &call.gemm.stream.handle) || !ask(pointer_mode_of, &pointer_mode) ||
      !ask(math_mode_of, &math_mode))
    return std::nullopt;
  // The bits above these are flags.
  constexpr int pedantic_math = 2;
  call.is_pedantic = call.is_pedantic || math_mode % 16 == pedantic_math;
  call.has_device_factors = pointer_mode != 0;
  return take(call);
}

}  // namespace

std::optional<Status> take(DeviceCall call) noexcept {
  Gemm& gemm = call.gemm;
  const bool chooses = wishes().method == Method::automatic;
  const auto pass_on = [&](std::string_view why) {
    gemm.pass_on(why);
    return std::nullopt;
  };
  bool is_running = false;
  try {
    if (!wishes().are_sound) return std::nullopt;
    if (gemm.bad_argument() != 0 || call.alpha == nullptr || call.beta == nullptr)
      return pass_on("it has a bad argument");
    if (gemm.m == 0 || gemm.n == 0 || gemm.entries == 0) return pass_on("it is empty");
    if (call.is_pedantic) {
      gemm.leave("it is pedantic");
      return std::nullopt;
    }
    if (chooses && gemm.is_small()) return pass_on("it is small");
    gemm.home = current_gpu();
    if (chooses && !is_faster(for_estimates(call))) return pass_on("we would not be faster");
    if ((call.has_device_factors || call.has_pointer_arrays) && is_capturing(gemm.stream))
      detail::fail(Error::Kind::unsupported,
                   "its factors or pointers are on the device, and cannot be read during a capture");

    std::array<std::complex<double>, 2> factors{};
    if (call.has_device_factors) {
      fetch(&factors.front(), std::exchange(call.alpha, &factors.front()), size_of(gemm.dtype), gemm);
      fetch(&factors.back(), std::exchange(call.beta, &factors.back()), size_of(gemm.dtype), gemm);
    }
    gemm.alpha = scalar_at(call.alpha, gemm.dtype);
    gemm.beta = scalar_at(call.beta, gemm.dtype);
    is_running = true;
    call.has_pointer_arrays ? run_each(gemm) : gemm.run(gemm.home);
    return Status::success;
  } catch (const std::exception& error) {
    const auto* const ours = dynamic_cast<const Error*>(&error);
    const Error::Kind kind = ours != nullptr ? ours->kind() : Error::Kind::memory;
    // Within one product, only a failure of the device can come after it has begun to write.
    if (chooses && !(is_running && (call.has_pointer_arrays || kind == Error::Kind::device)))
      return pass_on(error.what());
    gemm.warn(error.what());
    return kind == Error::Kind::memory   ? Status::alloc_failed
           : kind == Error::Kind::device ? Status::execution_failed
                                         : Status::not_supported;
  }
}

// NOLINTBEGIN(readability-identifier-naming, *-macro-parentheses): the names are cuBLAS's, and `Int` is a type
#define TEGULA_UNPACK(...) __VA_ARGS__

/// `parameters` follow the common ones, and `arguments` are their names. `dtype` may be no type at all.
#define TEGULA_CUBLAS(name, Int, dtype, compute, a_stride, b_stride, c_stride, entries, has_arrays, parameters,      \
                      arguments)                                                                                     \
  TEGULA_EXPORT Status name(void* handle, int turn_a, int turn_b, Int m, Int n, Int k, const void* alpha,            \
                            TEGULA_UNPACK parameters) {                                                              \
    static Real<decltype(name)> real(#name);                                                                         \
    std::optional<Status> status;                                                                                    \
    if (const std::optional<DType> type = dtype) {                                                                   \
      const Matrix left{a, lda, turn_of_operation(turn_a), a_stride};                                                \
      const Matrix right{b, ldb, turn_of_operation(turn_b), b_stride};                                               \
      const Gemm gemm{#name, *type, m, n, k, left, right, {c, ldc, Turn::none, c_stride}, entries};                  \
      status =                                                                                                       \
          take_with(handle, TEGULA_CALLER, {gemm, alpha, beta, compute == compute_64f_pedantic, false, has_arrays}); \
    }                                                                                                                \
    return or_real(status, real, TEGULA_CALLER, handle, turn_a, turn_b, m, n, k, alpha, TEGULA_UNPACK arguments);    \
  }

#define TEGULA_TYPED(letter, suffix, Int, dtype)                                                                     \
  TEGULA_CUBLAS(cublas##letter##gemm_v2##suffix, Int, dtype, compute_64f, 0, 0, 0, 1, false,                         \
                (const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c, Int ldc),                \
                (a, lda, b, ldb, beta, c, ldc))                                                                      \
  TEGULA_CUBLAS(cublas##letter##gemmBatched##suffix, Int, dtype, compute_64f, 0, 0, 0, count, true,                  \
                (const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c, Int ldc, Int count),     \
                (a, lda, b, ldb, beta, c, ldc, count))                                                               \
  TEGULA_CUBLAS(cublas##letter##gemmStridedBatched##suffix, Int, dtype, compute_64f, sa, sb, sc, count, false,       \
                (const void* a, Int lda, std::int64_t sa, const void* b, Int ldb, std::int64_t sb, const void* beta, \
                 void* c, Int ldc, std::int64_t sc, Int count),                                                      \
                (a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count))

#define TEGULA_IN_WIDTH(suffix, Int)                                                                                  \
  TEGULA_TYPED(D, suffix, Int, DType::float64)                                                                        \
  TEGULA_TYPED(Z, suffix, Int, DType::complex128)                                                                     \
  TEGULA_CUBLAS(cublasGemmEx##suffix, Int, dtype_of_types(ta, tb, tc, compute), compute, 0, 0, 0, 1, false,           \
                (const void* a, int ta, Int lda, const void* b, int tb, Int ldb, const void* beta, void* c, int tc,   \
                 Int ldc, int compute, int algorithm),                                                                \
                (a, ta, lda, b, tb, ldb, beta, c, tc, ldc, compute, algorithm))                                       \
  TEGULA_CUBLAS(cublasGemmBatchedEx##suffix, Int, dtype_of_types(ta, tb, tc, compute), compute, 0, 0, 0, count, true, \
                (const void* a, int ta, Int lda, const void* b, int tb, Int ldb, const void* beta, void* c, int tc,   \
                 Int ldc, Int count, int compute, int algorithm),                                                     \
                (a, ta, lda, b, tb, ldb, beta, c, tc, ldc, count, compute, algorithm))                                \
  TEGULA_CUBLAS(cublasGemmStridedBatchedEx##suffix, Int, dtype_of_types(ta, tb, tc, compute), compute, sa, sb, sc,    \
                count, false,                                                                                         \
                (const void* a, int ta, Int lda, std::int64_t sa, const void* b, int tb, Int ldb, std::int64_t sb,    \
                 const void* beta, void* c, int tc, Int ldc, std::int64_t sc, Int count, int compute, int algorithm), \
                (a, ta, lda, sa, b, tb, ldb, sb, beta, c, tc, ldc, sc, count, compute, algorithm))

TEGULA_IN_WIDTH(, std::int32_t)
TEGULA_IN_WIDTH(_64, std::int64_t)
// NOLINTEND(readability-identifier-naming, *-macro-parentheses)

}  // namespace tegula::blas
