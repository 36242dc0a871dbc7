#include "ops/loaded_kernel.hpp"

#include <nanobind/stl/string_view.h>

#include "call.hpp"

namespace tegula::python {
namespace {

using detail::Exported;

Exported::Argument argument_of(Call& call, Exported::Parameter::Kind kind, const std::string& name, nb::handle given) {
  using enum Exported::Parameter::Kind;
  if (kind == integer) return call.integer(name, given);
  if (kind == real) return call.real(name, given);
  if (kind == output) return call.writable(name, given);
  const TensorView view = call.input(name, given);
  // NOLINTNEXTLINE(*-const-cast): the kernel's own type for it is const
  return MutableTensorView(const_cast<void*>(view.data), view.dtype, view.shape, view.strides, view.device);
}

void run(const ops::LoadedKernel& kernel, nb::handle framework, const nb::tuple& given, nb::handle device) {
  Call call(kernel.name(), framework, nb::none());
  const auto parameters = kernel.parameters();
  if (given.size() != parameters.size()) {
    call.refuse(Error::Kind::type, "it takes ", parameters.size(), " arguments, not ", given.size());
  }
  std::vector<Exported::Argument> arguments;
  arguments.reserve(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i)
    arguments.push_back(argument_of(call, parameters[i].kind, detail::concat("argument ", i + 1), given[i]));
  const std::optional<Device> where = Call::device(device);
  call.run([&] { kernel.run(arguments, where, call.stream()); });
}

nb::list outputs_of(const ops::LoadedKernel& kernel) {
  nb::list indices;
  for (std::size_t i = 0; i < kernel.parameters().size(); ++i) {
    if (kernel.parameters()[i].kind == Exported::Parameter::Kind::output) indices.append(i);
  }
  return indices;
}

}  // namespace

void bind_loaded_kernel(nb::module_& module) {
  nb::class_<ops::LoadedKernel>(module, "LoadedKernel")
      .def("__init__",
           [](ops::LoadedKernel* self, const nb::bytes& path) { new (self) ops::LoadedKernel(path.c_str()); })
      .def_prop_ro("name", &ops::LoadedKernel::name)
      .def_prop_ro("outputs", outputs_of)
      .def("run", run, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace tegula::python
