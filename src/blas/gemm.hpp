// A product as BLAS describes it, whichever entry point it came by.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tegula/tegula.hpp"

namespace tegula::blas {

/// What the environment asks for. It is read once.
struct Wishes {
  Method method = Method::automatic;  ///< TEGULA_METHOD
  std::optional<Device> device;       ///< TEGULA_DEVICE, for matrices on the host
  bool logs = false;                  ///< TEGULA_LOG
  bool are_sound = true;              ///< else the fault has been reported, and every call is passed on
};

const Wishes& wishes();

enum class Turn : std::uint8_t { none, transposed, adjoint, unknown };

/// Column-major.
struct Matrix {
  const void* data = nullptr;
  std::int64_t leading = 0;
  Turn turn = Turn::none;
  std::int64_t batch_stride = 0;
};

/// c = alpha·a·b + beta·c + bias.
struct Gemm {
  const char* name;  ///< of the entry point
  DType dtype;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Matrix a;
  Matrix b;
  Matrix c;
  std::int64_t entries = 1;
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  const void* bias = nullptr;  ///< one for each row
  Device home{};
  Stream stream{};

  /// The place of its first bad argument in Fortran's list, or 0.
  [[nodiscard]] int bad_argument() const;

  /// Whether it is too small for `auto` to gain anything. That is known without a device.
  [[nodiscard]] bool is_small() const;

  /// The planner's estimate.
  [[nodiscard]] double seconds(Method method, Device device) const;

  /// Throws as `matmul` does.
  void run(Device device) const;

  /// For the log. It gives false, for "not taken".
  bool pass_on(std::string_view why) const;
  /// Likewise for a sound call, which is said even without a log if a method is forced.
  void leave(std::string_view why) const;
  /// Says this whether or not there is a log.
  void warn(std::string_view what) const;
};

/// A real or complex number of the type, on the host.
std::complex<double> scalar_at(const void* address, DType dtype);

}  // namespace tegula::blas
