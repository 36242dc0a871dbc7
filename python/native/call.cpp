#include "call.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/metal/kernels.hpp"
#include "runtime/backend.hpp"

namespace tegula::python {
namespace {

/// A null character, or one that cannot be encoded, is spelt out.
std::string text_of(nb::handle object) {
  const nb::object text = nb::str(object).attr("replace")(nb::str("\0", 1), "\\x00");
  return nb::cast<nb::bytes>(text.attr("encode")("utf-8", "backslashreplace")).c_str();
}

std::string type_of(nb::handle object) { return text_of(object.type().attr("__name__")); }

bool is_a(nb::handle object, const char* kind_of_number) {
  return nb::isinstance(object, nb::module_::import_("numbers").attr(kind_of_number));
}

}  // namespace

Call::Call(std::string_view operation, nb::handle framework, nb::handle first)
    : operation_(operation),
      framework_(framework),
      first_(first),
      exchange_(ExchangeApi::in(framework.attr("exchange"))),
      explains_(framework.attr("explains").is(Py_True)) {}

void Call::ask_for_stream(nb::handle array) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  stream_.handle = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(framework_.attr("stream")(array)));
}

Call::Taken Call::take_directly(nb::handle array) {
  DlTensor tensor;
  if (exchange_->describe(array.ptr(), &tensor) != 0) throw nb::python_error();
  MutableTensorView view = view_of(tensor);
  // DLPack drops a lazy conjugation.
  if (is_complex(view.dtype)) view.conjugated = nb::cast<bool>(framework_.attr("is_conjugated")(array));
  // A view of storage that has been freed points at its own offset. Few real addresses are so low, so few calls ask.
  if (reinterpret_cast<std::uintptr_t>(view.data) >> 40U == 0) framework_.attr("check_storage")(array);
  // PyTorch's table gives stream 0, and no error, for a type of device that it does not know.
  if (!home_ && view.device.kind() == Device::Kind::hip) ask_for_stream(array);
  if (!home_ && view.device.kind() == Device::Kind::cuda &&
      exchange_->current_stream(tensor.device.device_type, tensor.device.device_id, &stream_.handle) != 0) {
    throw nb::python_error();
  }
  return {view};
}

Call::Taken Call::take_from_metal(nb::handle place, const std::string& dtype) {
  const auto send = [this](const Launch& launch) {
    const auto& [buffers, numbers, factors] = *static_cast<const kernels::MetalArguments*>(launch.arguments());
    std::array<std::uintptr_t, std::tuple_size_v<decltype(kernels::MetalArguments::buffers)>> addresses{};
    std::ranges::transform(buffers, addresses.begin(),
                           [](const void* one) { return reinterpret_cast<std::uintptr_t>(one); });
    const nb::gil_scoped_acquire acquired;
    const Kernel& kernel = launch.kernel();
    framework_.attr("launch")(kernel.name, launch.grid().x, kernel.threads, addresses, numbers, factors);
  };
  if (!metal_) metal_ = std::make_unique<runtime::MetalBackend>(nb::cast<int>(framework_.attr("cores")()), send);
  const auto extents = [&](const char* name) {
    const auto numbers = nb::cast<std::vector<std::int64_t>>(place.attr(name));
    return Extents(std::span(numbers));
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* const address = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(place.attr("address")));
  return {{address, parse_dtype(dtype), extents("shape"), extents("strides"), Device::mps()}};
}

Call::Taken Call::take_by_capsule(nb::handle array) {
  if (!home_) ask_for_stream(array);
  const nb::object loan = framework_.attr("borrow")(array, reinterpret_cast<std::uintptr_t>(stream_.handle));
  held_.push_back(loan);
  if (const nb::object capsule = loan.attr("capsule"); nb::isinstance<nb::tuple>(capsule))
    return take_from_metal(capsule, nb::cast<std::string>(loan.attr("dtype")));
  waits_ = waits_ || nb::cast<bool>(loan.attr("needs_wait"));
  const auto [tensor, read_only] = open_capsule(loan.attr("capsule"));
  MutableTensorView view = view_of(*tensor, nb::cast<std::optional<std::string>>(loan.attr("dtype")));
  view.conjugated = nb::cast<bool>(loan.attr("conjugated"));
  return {view, read_only || nb::cast<bool>(loan.attr("immutable"))};
}

Call::Taken Call::take(std::string_view name, nb::handle array) {
  try {
    const bool is_direct = exchange_ != nullptr && nb::isinstance(array, framework_.attr("array_type"));
    const Taken taken = is_direct ? take_directly(array) : take_by_capsule(array);
    if (!home_) home_ = taken.view.device;
    return taken;
  } catch (const Error& error) {
    refuse(error.kind(), name, ' ', error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    const std::string why = text_of(error.value());
    refuse(Error::Kind::type, name, ", of type ", type_of(array), ", cannot be used: ", why.substr(0, why.find('\n')));
  }
}

TensorView Call::input(std::string_view name, nb::handle array) {
  TensorView view = take(name, array).view;
  const auto bytes = static_cast<std::int64_t>(size_of(view.dtype));
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(view.data) % size_of(part_of(view.dtype)) == 0;
  if (is_aligned || view.device != Device::cpu() || element_count(view.shape) == 0) return view;

  // Weights that are mapped from a file begin wherever its header ends.
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t axis = 0; axis < view.rank(); ++axis)
    (view.strides[axis] < 0 ? lowest : highest) += view.strides[axis] * (view.shape[axis] - 1);
  const std::int64_t count = highest - lowest + 1;
  auto* copy = static_cast<std::byte*>(aligned_.emplace_back(view.dtype, Extents{count}).view().data);
  std::memcpy(copy, static_cast<const std::byte*>(view.data) + lowest * bytes, count * bytes);
  view.data = copy - lowest * bytes;
  return view;
}

std::optional<TensorView> Call::optional_input(std::string_view name, nb::handle array) {
  return array.is_none() ? std::nullopt : std::optional(input(name, array));
}

MutableTensorView Call::writable(std::string_view name, nb::handle array) {
  const Taken taken = take(name, array);
  if (taken.read_only) refuse(Error::Kind::value, name, " is read-only");
  return taken.view;
}

MutableTensorView Call::output(nb::handle out, const Extents& shape, nb::handle dtype, DType usual) {
  DType wanted = usual;
  try {
    if (!dtype.is_none()) wanted = parse_dtype(text_of(framework_.attr("dtype_name")(dtype)));
  } catch (const Error& error) {
    refuse(Error::Kind::type, "the result's type: ", error.what());
  }
  if (!out.is_none()) {
    const MutableTensorView view = writable("out", out);
    if (!dtype.is_none() && view.dtype != wanted)
      refuse(Error::Kind::type, "out is ", view.dtype, ", but ", wanted, " is asked for");
    results_.push_back(nb::borrow(out));
    return view;
  }
  // An explanation touches no memory, so it gets an address that is aligned and far from any array's.
  if (explains_) {
    results_.push_back(nb::none());
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return {reinterpret_cast<void*>(results_.size() << 60U), wanted, shape, home_.value_or(Device())};
  }
  element_count(shape);
  nb::list extents;
  for (const std::int64_t extent : shape) extents.append(extent);
  const std::string_view name = name_of(wanted);
  results_.push_back(framework_.attr("empty")(first_, extents, nb::str(name.data(), name.size())));
  return take("the result", results_.back()).view;
}

nb::object Call::all_results() const {
  nb::list all;
  for (const nb::object& result : results_) all.append(result);
  return nb::tuple(all);
}

double Call::real(std::string_view name, nb::handle number) const {
  double value = 0;
  if (!nb::isinstance<nb::float_>(number) && !nb::isinstance<nb::int_>(number) && !is_a(number, "Real")) {
    refuse(Error::Kind::type, name, " must be a real number, not of type ", type_of(number));
  }
  if (!nb::try_cast(number, value)) refuse(Error::Kind::value, name, " is outside the range of float64");
  return value;
}

std::complex<double> Call::complex(std::string_view name, nb::handle number) const {
  if (nb::isinstance<nb::float_>(number) || nb::isinstance<nb::int_>(number) || is_a(number, "Real"))
    return real(name, number);
  if (!is_a(number, "Complex")) refuse(Error::Kind::type, name, " must be a number, not of type ", type_of(number));
  return {real(name, number.attr("real")), real(name, number.attr("imag"))};
}

std::int64_t Call::integer(std::string_view name, nb::handle number) const {
  std::int64_t value = 0;
  if (!is_a(number, "Integral")) refuse(Error::Kind::type, name, " must be an integer, not of type ", type_of(number));
  if (!nb::try_cast(number, value)) refuse(Error::Kind::value, name, " is outside the range of int64");
  return value;
}

std::optional<std::vector<std::int64_t>> Call::integers(std::string_view name, nb::handle numbers) const {
  if (numbers.is_none()) return std::nullopt;
  std::vector<std::int64_t> all;
  for (const nb::handle number : numbers) all.push_back(integer(name, number));
  return all;
}

bool Call::flag(std::string_view name, nb::handle flag) const {
  if (!nb::isinstance<nb::bool_>(flag))
    refuse(Error::Kind::type, name, " must be True or False, not of type ", type_of(flag));
  return flag.is(Py_True);
}

std::string Call::text(std::string_view name, nb::handle text) const {
  if (text.is_none()) return {};
  if (!nb::isinstance<nb::str>(text)) refuse(Error::Kind::type, name, " must be a string, not of type ", type_of(text));
  return text_of(text);
}

std::optional<Device> Call::device(nb::handle device) {
  return device.is_none() ? std::nullopt : std::optional(Device::parse(text_of(device)));
}

Allocator* Call::allocator() { return metal_ || (home_ && home_->is_gpu()) ? this : nullptr; }

void* Call::allocate(std::size_t bytes, Stream stream) {
  const nb::gil_scoped_acquire acquired;
  if (!framework_.attr("allocates").is(Py_True)) {
    pool_ = &runtime::backend_of(*home_);
    return pool_->allocate(bytes, stream);
  }
  // The array dies with the call, and a framework then gives its memory only to later work on the same stream.
  nb::list shape;
  shape.append((bytes + 3) / 4);
  const nb::object array = framework_.attr("empty")(first_, shape, "float32");
  held_.push_back(array);
  return take("the workspace", array).view.data;
}

void Call::deallocate(void* memory, Stream stream) noexcept {
  if (pool_ != nullptr) pool_->deallocate(memory, stream);
}

nb::object Call::as_python(const Explanation& explanation) {
  nb::dict reasons;
  for (const auto& [kernel, reason] : explanation.reasons) reasons[kernel.c_str()] = reason;
  return nb::make_tuple(explanation.device.name(), explanation.kernel, explanation.workspace_bytes, reasons);
}

}  // namespace tegula::python
