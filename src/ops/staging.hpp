#pragma once

#include <vector>

#include "tegula/tegula.hpp"

namespace tegula::ops {

/// Throws unless an operation on tensors at `home` can run on `device`.
void check_sendable(std::string_view operation, Device home, Device device);

/// How a host tensor lies once it is sent to `device`: dense, and in the order that it had, so that sending it is a
/// plain copy where it can be. The view has no data yet; a null address is as well aligned as the real one will be.
MutableTensorView staged_layout(const TensorView& host, Device device);

/// Memory on another device that stands in for host tensors, as long as this lives.
class Staging {
 public:
  Staging(Device device, Stream stream) : device_(device), stream_(stream) {}

  MutableTensorView room_for(const TensorView& host);
  MutableTensorView send(const TensorView& host);
  /// `there` is one of this object's views.
  void fetch(const TensorView& there, const MutableTensorView& host) const;

 private:
  Device device_;
  Stream stream_;
  std::vector<Tensor> memory_;
};

}  // namespace tegula::ops
