// Devices, and the tensors that own memory on them.

#include <utility>

#include "core/bytes.hpp"
#include "cpu/convert.hpp"
#include "ops/views.hpp"
#include "runtime/backend.hpp"
#include "tegula/tegula.hpp"

namespace tegula {
namespace {

void copy_checked(const TensorView& from, const MutableTensorView& to, Stream stream) {
  const bool from_host = from.device == Device::cpu();
  const bool to_host = to.device == Device::cpu();
  const bool same_bytes = from.dtype == to.dtype && (from.conjugated == to.conjugated || !is_complex(to.dtype)) &&
                          ops::is_dense_row_major(from) && ops::is_dense_row_major(to);
  if (same_bytes && (from_host || to_host || from.device == to.device)) {
    runtime::backend_of(from_host ? to.device : from.device)
        .copy(to.data, from.data, dense_bytes(to.shape, size_of(to.dtype)), stream);
  } else if (from_host && to_host) {
    cpu::convert(from, to);
  } else {
    // Types, strides and conjugation change on the host, so the other device sees a plain copy.
    Tensor memory(from_host ? to.dtype : from.dtype, from.shape);
    MutableTensorView between = memory.view();
    between.conjugated = from_host ? to.conjugated : from.conjugated;
    copy_checked(from, between, stream);
    copy_checked(between, to, stream);
  }
}

}  // namespace

std::string_view version() { return TEGULA_VERSION; }

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> found;
  for (const Device device : runtime::real_devices()) found.push_back(runtime::backend_of(device).info());
  return found;
}

void synchronize(Device device, Stream stream) { runtime::backend_of(device).synchronize(stream); }

Tensor::Tensor(DType dtype, const Extents& shape, Device device)
    : memory_(runtime::backend_of(device).reserve(dense_bytes(shape, size_of(dtype))), Release{device}),
      view_(memory_.get(), dtype, shape, device) {}

void Tensor::Release::operator()(void* memory) const noexcept { runtime::backend_of(device).release(memory); }

void copy(const TensorView& from, const MutableTensorView& to, Stream stream) {
  ops::check_view("copy", "from", from);
  ops::check_output("copy", "to", to);
  if (from.shape != to.shape) {
    detail::fail(Error::Kind::value, "copy: from is ", from.shape, " and to is ", to.shape, "; they must be equal");
  }
  for (const auto& [dtype, use] : {std::pair(DType::int64, "indices and limbs"), {DType::uint8, "codes and scales"}}) {
    if (from.dtype == to.dtype || (from.dtype != dtype && to.dtype != dtype)) continue;
    detail::fail(Error::Kind::type, "copy: from is ", from.dtype, " and to is ", to.dtype, "; ", dtype, " is only for ",
                 use, ", and is not converted");
  }
  if (is_complex(from.dtype) && !is_complex(to.dtype)) {
    detail::fail(Error::Kind::type, "copy: from is ", from.dtype, " and to is ", to.dtype,
                 "; the imaginary parts would be lost");
  }
  if (element_count(from.shape) == 0) return;
  if (ops::may_overlap(from, to)) detail::fail(Error::Kind::value, "copy: to overlaps from");
  for (const TensorView& view : {from, TensorView(to)}) {
    if (view.device != Device::cpu() && !ops::is_dense_row_major(view)) {
      detail::fail(Error::Kind::unsupported, "copy: a view on ", view.device,
                   " must be dense and row-major, but it is ", view.shape, " with strides ", view.strides);
    }
  }
  copy_checked(from, to, stream);
}

}  // namespace tegula
