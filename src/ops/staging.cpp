#include "ops/staging.hpp"

#include <cstdlib>

#include "ops/views.hpp"

namespace tegula::ops {

void check_sendable(std::string_view operation, Device home, Device device) {
  if (device == home || home == Device::cpu()) return;
  detail::fail(Error::Kind::value, operation, ": the operands are on ", home, " and cannot be sent to ", device,
               "; only operands on the cpu can");
}

MutableTensorView staged_layout(const TensorView& host, Device device) {
  const std::size_t cols = host.rank() - 1;
  const bool column_major = host.rank() >= 2 && host.shape[cols - 1] > 1 && host.shape[cols] > 1 &&
                            std::abs(host.strides[cols - 1]) < std::abs(host.strides[cols]);
  if (column_major) return MutableTensorView(nullptr, host.dtype, host.transposed().shape, device).transposed();
  return {nullptr, host.dtype, host.shape, device};
}

MutableTensorView Staging::room_for(const TensorView& host) {
  MutableTensorView there = staged_layout(host, device_);
  there.conjugated = host.conjugated;
  there.data = memory_.emplace_back(host.dtype, host.shape, device_).view().data;
  return there;
}

MutableTensorView Staging::send(const TensorView& host) {
  const MutableTensorView there = room_for(host);
  if (is_dense_row_major(there)) {
    copy(host, there, stream_);
  } else {
    copy(host.transposed(), there.transposed(), stream_);
  }
  return there;
}

void Staging::fetch(const TensorView& there, const MutableTensorView& host) const {
  if (is_dense_row_major(there)) {
    copy(there, host, stream_);
  } else {
    copy(there.transposed(), host.transposed(), stream_);
  }
}

}  // namespace tegula::ops
