// FFTW's transforms, and ours, of dense arrays on the host.
#pragma once

#include <fftw3.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <random>
#include <vector>

#include "support/devices.hpp"

#if defined(__x86_64__)
__extension__ using Quad = __float128;
#define TEGULA_QUAD(name) fftwq_##name
#ifdef __clang__
// FFTW declares these only for GCC.
extern "C" {
FFTW_DEFINE_API(FFTW_MANGLE_QUAD, Quad, fftwq_complex)  // NOLINT
}
#endif
#else
using Quad = long double;
#define TEGULA_QUAD(name) fftwl_##name
#endif

namespace tegula::test {

using Complex = std::complex<double>;
using Points = std::vector<Complex>;
using Axes = std::vector<std::int64_t>;

enum class Signal : std::uint8_t { normal, log_normal, tone, impulse };
inline constexpr std::array signal_names{"normal", "log-normal", "one tone", "an impulse"};

inline Points signal(const Extents& shape, Signal kind = Signal::normal) {
  std::mt19937_64 random(element_count(shape));
  std::normal_distribution normal;
  Points x(element_count(shape));
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (kind == Signal::normal) x[i] = {normal(random), normal(random)};
    if (kind == Signal::log_normal) x[i] = std::polar(std::exp(3 * normal(random)), 100 * normal(random));
    if (kind != Signal::tone) continue;
    long double turns = 0;
    for (std::size_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis])
      turns += static_cast<long double>(rest * (shape[axis] / 3 | 1) % shape[axis]) / shape[axis];
    x[i] = std::polar(1.0L, 2 * std::numbers::pi_v<long double> * turns);
  }
  if (kind == Signal::impulse) x[random() % x.size()] = {0.7, -1.1};
  return x;
}

/// The forward transform of a dense array in quad precision.
class Reference {
 public:
  /// With no `axes`, of all.
  Reference(const Points& x, const Extents& shape, const Axes& axes = {}) {
    const Extents strides = row_major_strides(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_transformed = axes.empty() || std::ranges::count(axes, axis) > 0;
      (is_transformed ? along_ : batch_).push_back({shape[axis], strides[axis], strides[axis]});
    }
    for (const Complex point : x) wanted_.push_back({point.real(), point.imag()});
    auto* const data = reinterpret_cast<TEGULA_QUAD(complex)*>(wanted_.data());
    auto* const plan = TEGULA_QUAD(plan_guru64_dft)(rank(), along_.data(), batch_rank(), batch_.data(), data, data,
                                                    FFTW_FORWARD, FFTW_ESTIMATE);
    TEGULA_QUAD(execute)(plan);
    TEGULA_QUAD(destroy_plan)(plan);
  }

  /// The relative error in the 2-norm, of what should be the transform over `divisor`.
  [[nodiscard]] double error_of(const Points& found, long double divisor = 1) const {
    Quad error = 0;
    Quad size = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Quad re = found[i].real() * Quad{divisor} - wanted_[i][0];
      const Quad im = found[i].imag() * Quad{divisor} - wanted_[i][1];
      error += re * re + im * im;
      size += wanted_[i][0] * wanted_[i][0] + wanted_[i][1] * wanted_[i][1];
    }
    return std::sqrt(static_cast<double>(error / size));
  }

  /// That of FFTW in double precision.
  [[nodiscard]] double peers_error(Points x) const {
    auto* const data = reinterpret_cast<fftw_complex*>(x.data());
    auto* const plan = fftw_plan_guru64_dft(rank(), along_.data(), batch_rank(), batch_.data(), data, data,
                                            FFTW_FORWARD, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    return error_of(x);
  }

 private:
  [[nodiscard]] int rank() const { return static_cast<int>(along_.size()); }
  [[nodiscard]] int batch_rank() const { return static_cast<int>(batch_.size()); }

  std::vector<fftw_iodim64> along_;
  std::vector<fftw_iodim64> batch_;
  std::vector<std::array<Quad, 2>> wanted_;
};

inline Points transformed(const Points& x, const Extents& shape, const FftOptions& options = {},
                          decltype(fftn)* transform = fftn) {
  Points out(x.size(), Complex(12345.678, 0));
  transform({x.data(), DType::complex128, shape}, {out.data(), DType::complex128, shape}, options);
  return out;
}

inline bool have_same_bits(const Points& a, const Points& b) {
  return a.size() == b.size() &&
         std::memcmp(static_cast<const void*>(a.data()), b.data(), a.size() * sizeof(Complex)) == 0;
}

}  // namespace tegula::test
