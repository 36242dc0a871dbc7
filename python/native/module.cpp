#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cstring>

#include "call.hpp"
#include "kernels/metal/kernels.hpp"

namespace tegula::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type = PyExc_ValueError;
    if (error.kind() == Error::Kind::type) type = PyExc_TypeError;
    if (error.kind() == Error::Kind::memory) type = PyExc_MemoryError;
    if (error.kind() == Error::Kind::device) type = PyExc_RuntimeError;
    // A path in the message may be any bytes.
    const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "backslashreplace"));
    if (message.is_valid()) PyErr_SetObject(type, message.ptr());
  }
}

nb::list describe_devices() {
  nb::list found;
  for (const DeviceInfo& info : devices())
    found.append(nb::make_tuple(info.device.name(), info.name, info.architecture, info.processors, info.memory_bytes));
  return found;
}

nb::tuple change_settings(std::optional<int> threads, std::optional<std::size_t> workspace_limit,
                          std::optional<std::uint64_t> sim_seed) {
  const Settings before = configure({threads, workspace_limit, sim_seed});
  return nb::make_tuple(before.threads, before.workspace_limit, before.sim_seed);
}

}  // namespace
}  // namespace tegula::python

NB_MODULE(_native, module) {  // NOLINT
  using namespace tegula::python;
  // A daemon thread that is still in a call at exit is no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", tegula::version);
  module.def("dtype_name", [](std::string_view spelling) { return name_of(tegula::parse_dtype(spelling)); });
  module.def("devices", describe_devices);
  module.def("configure", change_settings, nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("metal_source", [] { return static_cast<const char*>(tegula::kernels::metal_kernels().front()->image); });
  bind_matmul(module);
  bind_attention(module);
  bind_exact(module);
  bind_fft(module);
  bind_quantized(module);
  bind_loaded_kernel(module);
}
