#include "ops/loaded_kernel.hpp"

#include <dlfcn.h>
#ifdef __ELF__
#include <elf.h>
#endif

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "ops/staging.hpp"
#include "ops/views.hpp"
#include "runtime/backend.hpp"
#include "tegula/launch.hpp"

namespace tegula::ops {

using detail::Exported;
using Kind = Exported::Parameter::Kind;

namespace {

/// dlopen maps a library without looking at its length, and then dies of SIGBUS. The table of sections comes last.
bool is_cut_short([[maybe_unused]] const std::filesystem::path& file) {
#ifdef __ELF__
  Elf64_Ehdr header{};
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof(header));
  std::error_code error;
  return std::string_view(reinterpret_cast<const char*>(&header), SELFMAG) == ELFMAG &&
         header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize > std::filesystem::file_size(file, error);
#else
  return false;
#endif
}

}  // namespace

LoadedKernel::LoadedKernel(const std::string& path) {
  const auto refuse = [&](const auto&... why) { detail::fail(Error::Kind::value, "load_kernel: ", why...); };
  // Given a bare name, dlopen would search the system's folders; given a pipe, it would wait.
  std::error_code error;
  const std::filesystem::path file = std::filesystem::absolute(path, error);
  if (!std::filesystem::is_regular_file(file, error)) refuse("there is no file ", path);
  if (is_cut_short(file)) refuse(path, " is cut short");
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) refuse(dlerror());  // NOLINT(concurrency-mt-unsafe): its message is the thread's own

  for (const Target target :
       {Target::sm90, Target::sm100, Target::sm120, Target::sm80, Target::gfx942, Target::gfx950}) {
    void* symbol = dlsym(library, detail::concat("tegula_export_sim_", name_of(target)).c_str());
    if (symbol == nullptr) continue;
    const Exported* form = reinterpret_cast<const Exported* (*)()>(symbol)();
    if (form->version != Exported::current_version) refuse(path, " was built with another Tegula; build it again");
    forms_.emplace_back(target, form);
  }
  if (forms_.empty()) refuse(path, " exports no kernel; name one with TEGULA_EXPORT");
}

/// Makes each vector a row, and gives the views' device.
Device LoadedKernel::check(std::span<Exported::Argument> arguments) const {
  std::optional<Device> home;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    auto* view = std::get_if<MutableTensorView>(&arguments[i]);
    if (view == nullptr) continue;
    const auto [kind, dtype] = parameters()[i];
    const std::string label = detail::concat("argument ", i + 1);
    const auto refuse = [&](Error::Kind as, const auto&... why) {
      detail::fail(as, name(), ": ", label, " is ", why...);
    };
    (kind == Kind::output ? check_output : check_view)(name(), label, *view);
    if (view->dtype != dtype) refuse(Error::Kind::type, view->dtype, "; the kernel takes ", dtype);
    if (view->rank() == 1) *view = {view->data, dtype, {1, view->shape[0]}, {0, view->strides[0]}, view->device};
    if (view->rank() != 2) refuse(Error::Kind::value, view->shape, "; the kernel takes a matrix or a vector");
    if (home && *home != view->device)
      refuse(Error::Kind::value, "on ", view->device, " and an earlier one on ", *home);
    home = view->device;
  }
  return home.value_or(Device::cpu());
}

const Exported& LoadedKernel::form_for(Device device) const {
  const Target there = runtime::backend_of(device).info().target;
  const auto found = std::ranges::find_if(forms_, [&](const auto& form) { return detail::runs(there, form.first); });
  if (found != forms_.end()) return *found->second;
  detail::fail(Error::Kind::unsupported, name(), ": it was built for ", name_of(forms_.front().first), ", which ",
               device, " cannot run");
}

void LoadedKernel::run(std::vector<Exported::Argument> arguments, std::optional<Device> device, Stream stream) const {
  const Device home = check(arguments);
  const Device where = device.value_or(home == Device::cpu() ? Device::sim(forms_.front().first) : home);
  check_sendable(name(), home, where);
  const Exported& form = form_for(where);
  if (where == home) return launch(form.launch(arguments, where), where, stream);

  Staging there(where, stream);
  std::vector<Exported::Argument> sent = arguments;
  for (Exported::Argument& argument : sent) {
    if (auto* view = std::get_if<MutableTensorView>(&argument)) *view = there.send(*view);
  }
  launch(form.launch(sent, where), where, stream);
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (parameters()[i].kind == Kind::output)
      there.fetch(std::get<MutableTensorView>(sent[i]), std::get<MutableTensorView>(arguments[i]));
  }
}

}  // namespace tegula::ops
