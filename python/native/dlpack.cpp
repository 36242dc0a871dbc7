#include "dlpack.hpp"

#include <algorithm>
#include <array>

namespace tegula::python {
namespace {

struct Versioned {
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t copied = 2;

  std::uint32_t major;
  std::uint32_t minor;
  void* context;
  void* deleter;
  std::uint64_t flags;
  DlTensor tensor;
};

/// NumPy's name for it.
std::string name_of(nb::dlpack::dtype dtype) {
  constexpr std::array families{"int", "uint", "float", "handle", "bfloat", "complex"};
  if (dtype.code == static_cast<int>(nb::dlpack::dtype_code::Bool)) return "bool";
  return detail::concat(dtype.code < families.size() ? families.at(dtype.code) : "float", int{dtype.bits},
                        dtype.lanes == 1 ? "" : detail::concat('x', dtype.lanes));
}

/// DLPack's `DLDataTypeCode`.
constexpr int code_of(DType dtype) {
  switch (dtype) {
    case DType::int8:
    case DType::int32:
    case DType::int64: return 0;
    case DType::uint8: return 1;
    case DType::bfloat16: return 4;
    case DType::complex64:
    case DType::complex128: return 5;
    case DType::float8_e4m3fn: return 10;
    case DType::float8_e5m2: return 12;
    default: return 2;
  }
}

DType dtype_of(nb::dlpack::dtype dtype, const std::optional<std::string>& true_name) {
  for (const auto& facts : detail::dtype_table) {
    const bool is_described = dtype.code == code_of(facts.dtype) && dtype.lanes == 1;
    if (dtype.bits == 8 * facts.bytes && (true_name ? *true_name == facts.name : is_described)) return facts.dtype;
  }
  std::string names;
  for (const auto& facts : detail::dtype_table) names += detail::concat(names.empty() ? "" : ", ", facts.name);
  detail::fail(Error::Kind::type, "is ", true_name.value_or(name_of(dtype)), "; the types are ", names);
}

Device device_of(nb::dlpack::device device) {
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
    case nb::device::rocm_host::value: return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Device::cuda(device.device_id);
    case nb::device::rocm::value: return Device::hip(device.device_id);
    default:
      detail::fail(Error::Kind::unsupported, "is on a device of DLPack's type ", device.device_type,
                   "; it must be on the CPU, or on a GPU of NVIDIA or AMD");
  }
}

}  // namespace

const ExchangeApi* ExchangeApi::in(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (api != nullptr && api->major != 1) api = api->older;
  return api != nullptr && api->describe != nullptr ? api : nullptr;
}

Opened open_capsule(nb::handle capsule) {
  // The capsule is never renamed, so it stays the tensor's owner.
  const auto contents = [&](const char* name) {
    return PyCapsule_IsValid(capsule.ptr(), name) != 0 ? PyCapsule_GetPointer(capsule.ptr(), name) : nullptr;
  };
  if (const auto* old = static_cast<const DlTensor*>(contents("dltensor"))) return {old, false};
  const auto* versioned = static_cast<const Versioned*>(contents("dltensor_versioned"));
  if (versioned == nullptr || versioned->major != 1) detail::fail(Error::Kind::type, "gave no tensor of DLPack 0 or 1");
  return {&versioned->tensor, (versioned->flags & (Versioned::read_only | Versioned::copied)) != 0};
}

MutableTensorView view_of(const DlTensor& tensor, const std::optional<std::string>& dtype) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  if (rank > Extents::max_rank) {
    detail::fail(Error::Kind::value, "has ", tensor.ndim, " axes; it can have at most ", Extents::max_rank);
  }
  const Extents shape(std::span(tensor.shape, rank));
  const DType type = dtype_of(tensor.dtype, dtype);
  Extents strides = tensor.strides != nullptr ? Extents(std::span(tensor.strides, rank)) : row_major_strides(shape);
  // CuPy has divided a negative stride in bytes as if it had no sign (cupy/cupy#10172). Going back to bytes undoes
  // that.
  for (std::size_t axis = 0; axis < rank; ++axis) {
    strides[axis] = static_cast<std::int64_t>(strides[axis] * size_of(type)) / static_cast<std::int64_t>(size_of(type));
  }
  return {static_cast<std::byte*>(tensor.data) + tensor.byte_offset, type, shape, strides, device_of(tensor.device)};
}

}  // namespace tegula::python
