#include "blas/real_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <vector>

namespace tegula::blas {
namespace {

const void* object_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fbase : nullptr;
}

}  // namespace

void* find_real(const char* name, const void* caller) {
  if (void* const next = dlsym(RTLD_NEXT, name)) return next;
  // Python loads each of its modules, with the libraries that it needs, into a scope of its own.
  std::vector<std::string> paths;
  if (Dl_info info{}; dladdr(caller, &info) != 0) paths.emplace_back(info.dli_fname);
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* all) {
        static_cast<std::vector<std::string>*>(all)->emplace_back(object->dlpi_name);
        return 0;
      },
      &paths);
  const void* const ours = object_of(reinterpret_cast<const void*>(&find_real));
  for (const std::string& path : paths) {
    void* const object = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (object == nullptr) continue;
    // The one that has it stays open, so that the address stays good.
    if (void* const found = dlsym(object, name); found != nullptr && object_of(found) != ours) return found;
    dlclose(object);
  }
  return nullptr;
}

}  // namespace tegula::blas
