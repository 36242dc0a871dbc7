#include "ops/staging.hpp"

#include <cstdlib>

#include "ops/views.hpp"

namespace tegula::ops {

MutableTensorView staged_layout(const TensorView& host, Device device) {
  const bool column_major = host.rank() == 2 && host.shape[0] > 1 && host.shape[1] > 1 &&
                            std::abs(host.strides[0]) < std::abs(host.strides[1]);
  if (column_major) return MutableTensorView(nullptr, host.dtype, host.transposed().shape, device).transposed();
  return {nullptr, host.dtype, host.shape, device};
}

Staged::Staged(const TensorView& host, Device device)
    : memory_(host.dtype, host.shape, device), view_(staged_layout(host, device)) {
  view_.data = memory_.view().data;
}

void Staged::upload(const TensorView& host, Stream stream) const {
  if (is_dense_row_major(view_)) {
    copy(host, view_, stream);
  } else {
    copy(host.transposed(), view_.transposed(), stream);
  }
}

void Staged::download(const MutableTensorView& host, Stream stream) const {
  if (is_dense_row_major(view_)) {
    copy(view_, host, stream);
  } else {
    copy(view_.transposed(), host.transposed(), stream);
  }
}

}  // namespace tegula::ops
