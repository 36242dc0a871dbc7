#pragma once

#include <memory>
#include <string>
#include <vector>

#include "method.hpp"
#include "tegula/tegula.hpp"

namespace tegula::bench {

/// A device with its clock, and the peer's library on it.
class Platform : public Clock {
 public:
  [[nodiscard]] virtual Stream stream() const { return {}; }
  /// The peer's name and version.
  [[nodiscard]] virtual std::string peer() const = 0;
  /// Every way that the peer offers for out = a@b. The matrices are dense, and `out` is row-major.
  virtual std::vector<Contender> peer_products(const TensorView& a, const TensorView& b,
                                               const MutableTensorView& out) = 0;
};

/// With cuBLAS. Throws if the program was built without it.
std::unique_ptr<Platform> cuda_platform(Device device);

/// With the OpenBLAS that TEGULA_OPENBLAS names, or else the system's.
std::unique_ptr<Platform> cpu_platform();

/// A dense matrix as BLAS takes it.
struct BlasMatrix {
  explicit BlasMatrix(const TensorView& view)
      : row_major(view.strides[1] == 1 && view.strides[0] >= view.shape[1]),
        leading(static_cast<int>(row_major ? view.strides[0] : view.strides[1])) {}

  bool row_major;
  int leading;
};

}  // namespace tegula::bench
