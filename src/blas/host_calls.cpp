// BLAS's entry points, for matrices on the host.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>

#include "blas/gemm.hpp"
#include "blas/real_library.hpp"
#include "runtime/backend.hpp"

namespace tegula::blas {
namespace {

/// Whether the way to a GPU and back would pay. The rates are rough, and lean towards the real library.
bool is_faster_on(const Gemm& gemm, Device device) {
  if (!device.is_gpu()) return false;
  constexpr double bytes_a_second = 4e9;
  constexpr double operations_a_second = 5e10;  // of one of the host's threads
  const auto [m, n, k] = std::tuple<double, double, double>(gemm.m, gemm.n, gemm.k);
  const double bytes = (m * k + k * n + 2 * m * n) * static_cast<double>(size_of(gemm.dtype));
  const double operations = (is_complex(gemm.dtype) ? 8 : 2) * m * n * k;
  return bytes / bytes_a_second + gemm.seconds(Method::automatic, device) <
         operations / operations_a_second / std::thread::hardware_concurrency();
}

/// Where no library is there to do it. A program may have its own XERBLA.
template <class Int>
void report_bad_argument(const Gemm& gemm, Int place) {
  static Real<void(const char*, const Int*, std::size_t)> handler(sizeof(Int) == 4 ? "xerbla_" : "xerbla_64_");
  if (const auto report = handler.get(nullptr)) return report(is_complex(gemm.dtype) ? "ZGEMM " : "DGEMM ", &place, 6);
  gemm.warn(detail::concat("parameter number ", place, " had an illegal value"));
}

/// False leaves it to the real library, which also reports a bad argument in its own way.
template <class Int>
bool take(Gemm gemm, const void* alpha, const void* beta, bool has_real) noexcept {
  try {
    if (const int place = gemm.bad_argument(); place != 0) {
      if (!has_real) report_bad_argument<Int>(gemm, place);
      return gemm.pass_on("it has a bad argument");
    }
    const bool chooses = has_real && wishes().method == Method::automatic;
    if (has_real && !wishes().are_sound) return false;
    if (chooses && gemm.is_small()) return gemm.pass_on("it is small");
    gemm.alpha = scalar_at(alpha, gemm.dtype);
    gemm.beta = scalar_at(beta, gemm.dtype);
    const Device device = wishes().device ? *wishes().device : runtime::best_device();
    if (chooses && !is_faster_on(gemm, device)) return gemm.pass_on(detail::concat(device, " would not be faster"));
    gemm.run(device);
    return true;
  } catch (const std::exception& error) {
    gemm.warn(detail::concat(error.what(), has_real ? "; it goes to the real library" : "; c is left as it was"));
    return false;
  }
}

Turn turn_of(char letter) {
  switch (letter) {
    case 'N':
    case 'n': return Turn::none;
    case 'T':
    case 't': return Turn::transposed;
    case 'C':
    case 'c': return Turn::adjoint;
    default: return Turn::unknown;
  }
}

/// Of `CBLAS_TRANSPOSE`, which begins at 111.
Turn turn_of(int code) { return code >= 111 && code <= 113 ? static_cast<Turn>(code - 111) : Turn::unknown; }

template <class Int>
using Fortran = void(const char*, const char*, const Int*, const Int*, const Int*, const void*, const void*, const Int*,
                     const void*, const Int*, const void*, void*, const Int*, std::size_t, std::size_t);

template <class Int>
void by_fortran(Real<Fortran<Int>>& real, const void* caller, DType dtype, const char* turn_a, const char* turn_b,
                const Int* m, const Int* n, const Int* k, const void* alpha, const void* a, const Int* lda,
                const void* b, const Int* ldb, const void* beta, void* c, const Int* ldc) {
  const Gemm gemm{real.name, dtype, *m, *n, *k, {a, *lda, turn_of(*turn_a)}, {b, *ldb, turn_of(*turn_b)}, {c, *ldc}};
  const auto other = real.get(caller);
  // Fortran passes each string's length after the other arguments.
  if (!take<Int>(gemm, alpha, beta, other != nullptr) && other != nullptr)
    other(turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1);
}

/// A real factor comes by value, and a complex one by its address.
template <class Int, class Factor>
using Cblas = void(int, int, int, Int, Int, Int, Factor, const void*, Int, const void*, Int, Factor, void*, Int);

const void* address_of(const double& factor) { return &factor; }
const void* address_of(const void* factor) { return factor; }

template <class Int, class Factor>
void by_cblas(Real<Cblas<Int, Factor>>& real, const void* caller, int order, int turn_a, int turn_b, Int m, Int n,
              Int k, Factor alpha, const void* a, Int lda, const void* b, Int ldb, Factor beta, void* c, Int ldc) {
  constexpr int row_major = 101;
  constexpr int col_major = 102;
  const DType dtype = std::is_pointer_v<Factor> ? DType::complex128 : DType::float64;
  Gemm gemm{real.name, dtype, m, n, k, {a, lda, turn_of(turn_a)}, {b, ldb, turn_of(turn_b)}, {c, ldc}};
  if (order == row_major) {
    std::swap(gemm.a, gemm.b);
    std::swap(gemm.m, gemm.n);
  } else if (order != col_major) {
    gemm.a.turn = Turn::unknown;
  }
  const auto other = real.get(caller);
  if (!take<Int>(gemm, address_of(alpha), address_of(beta), other != nullptr) && other != nullptr)
    other(order, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, *-macro-parentheses): the names are BLAS's, and `Int` is a type
#define TEGULA_FORTRAN(name, Int, dtype)                                                                       \
  TEGULA_EXPORT void name(const char* turn_a, const char* turn_b, const Int* m, const Int* n, const Int* k,    \
                          const void* alpha, const void* a, const Int* lda, const void* b, const Int* ldb,     \
                          const void* beta, void* c, const Int* ldc) {                                         \
    static Real<Fortran<Int>> real(#name);                                                                     \
    by_fortran<Int>(real, TEGULA_CALLER, dtype, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc); \
  }

#define TEGULA_CBLAS(name, Int, Factor)                                                                              \
  TEGULA_EXPORT void name(int order, int turn_a, int turn_b, Int m, Int n, Int k, Factor alpha, const void* a,       \
                          Int lda, const void* b, Int ldb, Factor beta, void* c, Int ldc) {                          \
    static Real<Cblas<Int, Factor>> real(#name);                                                                     \
    by_cblas<Int, Factor>(real, TEGULA_CALLER, order, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc); \
  }

#define TEGULA_BOTH_FORMS(prefix, fortran, cblas, Int)           \
  TEGULA_FORTRAN(prefix##dgemm##fortran, Int, DType::float64)    \
  TEGULA_FORTRAN(prefix##zgemm##fortran, Int, DType::complex128) \
  TEGULA_CBLAS(prefix##cblas_dgemm##cblas, Int, double)          \
  TEGULA_CBLAS(prefix##cblas_zgemm##cblas, Int, const void*)

TEGULA_BOTH_FORMS(, _, , std::int32_t)
TEGULA_BOTH_FORMS(, _64_, 64_, std::int64_t)
// PyPI's SciPy and NumPy.
TEGULA_BOTH_FORMS(scipy_, _, , std::int32_t)
TEGULA_BOTH_FORMS(scipy_, _64_, 64_, std::int64_t)
// Netlib's and MKL's names for 64 bits.
TEGULA_CBLAS(cblas_dgemm_64, std::int64_t, double)
TEGULA_CBLAS(cblas_zgemm_64, std::int64_t, const void*)
// NOLINTEND(readability-identifier-naming, *-macro-parentheses)

}  // namespace tegula::blas
