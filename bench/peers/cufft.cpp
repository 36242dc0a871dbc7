#include "peers/cufft.hpp"

#include <dlfcn.h>

namespace tegula::bench {
namespace {

// As in cufft.h, whose handles and results are ints.
constexpr int complex_doubles = 0x69;
constexpr int forward = -1;

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  static void* const library = [] {
    void* const versioned = dlopen("libcufft.so.12", RTLD_NOW);
    return versioned != nullptr ? versioned : dlopen("libcufft.so", RTLD_NOW);
  }();
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw Skipped("cuFFT is not installed");
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class... Arguments>
void check(const char* name, Arguments... arguments) {
  if (const int result = call(name, arguments...); result != 0)
    detail::fail(Error::Kind::device, "cuFFT: ", name, " gave the error ", result);
}

}  // namespace

Contender cufft_transform(const TensorView& x, const MutableTensorView& out, Stream stream) {
  int version = 0;
  int handle = 0;
  check("cufftGetVersion", &version);
  const auto side = [&](std::size_t axis) { return static_cast<int>(x.shape[axis]); };
  check("cufftPlan3d", &handle, side(0), side(1), side(2), complex_doubles);
  const std::shared_ptr<void> plan(nullptr, [handle](void* /*nothing*/) { call("cufftDestroy", handle); });
  check("cufftSetStream", handle, stream.handle);
  return {detail::concat("cuFFT ", version / 1000, '.', version / 100 % 10),
          [=, held = plan] { check("cufftExecZ2Z", handle, x.data, out.data, forward); }};
}

}  // namespace tegula::bench
