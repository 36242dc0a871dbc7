#pragma once

#include "tegula/tegula.hpp"

namespace tegula::ops {

/// How a host tensor lies once it is sent to `device`: dense, and in the order that it had, so that sending it is a
/// plain copy where it can be. The view has no data yet; a null address is as well aligned as the real one will be.
MutableTensorView staged_layout(const TensorView& host, Device device);

/// Memory on another device that stands in for a host tensor.
class Staged {
 public:
  Staged(const TensorView& host, Device device);

  [[nodiscard]] const MutableTensorView& view() const { return view_; }
  void upload(const TensorView& host, Stream stream) const;
  void download(const MutableTensorView& host, Stream stream) const;

 private:
  Tensor memory_;
  MutableTensorView view_;
};

}  // namespace tegula::ops
