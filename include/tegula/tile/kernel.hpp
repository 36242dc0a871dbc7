// A kernel is a struct:
//
//   struct Scale {
//     struct Arguments { ... };            // trivially copyable
//     struct Shared { ... };               // handles: see shared_storage.hpp
//     static constexpr int threads = 128;  // and, if it wants them, `cluster`, `starts_early` and `blocks`
//     static TEGULA_DEVICE void run(const Arguments& in, Shared shared);
//   };
//   TEGULA_KERNEL(scale, Scale);
//
// For a GPU, `TEGULA_KERNEL` makes the entry point. For the host it makes the `Kernel` of that name, which describes
// the GPU's code and holds the simulated twin.
#pragma once

#include "tegula/isa/isa.hpp"
#include "tegula/tile/shared_storage.hpp"

#if !TEGULA_ON_GPU
#include "tegula/core/launch.hpp"
#endif

namespace tegula {
inline namespace TEGULA_TARGET {
namespace tile_detail {

template <class Body>
TEGULA_DEVICE void enter(const typename Body::Arguments& arguments) {
  using Shared = typename Body::Shared;
  static_assert(shared_bytes<Shared> <= isa::Facts::shared_bytes,
                "kernel: its shared storage is more than a block has");
  static_assert(Body::threads % isa::Facts::lanes == 0 && Body::threads <= 1024,
                "kernel: its threads must be whole warps, and at most 1024");
  Body::run(arguments, shared_at<Shared>(isa::shared_base()));
}

/// How many blocks a multiprocessor must have the registers for.
template <class Body>
constexpr int least_blocks() {
  if constexpr (requires { Body::blocks; }) return Body::blocks;
  return 1;
}

#if !TEGULA_ON_GPU
template <class Body>
constexpr Kernel describe_kernel(const char* name, const void* image) {
  Kernel kernel{.name = name,
                .target = isa::Facts::id,
                .threads = Body::threads,
                .shared_bytes = shared_bytes<typename Body::Shared>,
                .argument_bytes = sizeof(typename Body::Arguments),
                .image = image,
                .host_entry = [](const void* in) { enter<Body>(*static_cast<const typename Body::Arguments*>(in)); }};
  if constexpr (requires { Body::cluster; }) kernel.cluster = Body::cluster;
  if constexpr (requires { Body::starts_early; })
    kernel.starts_early = Body::starts_early && isa::Facts::is_asynchronous;
  return kernel;
}
#endif

}  // namespace tile_detail
}  // namespace TEGULA_TARGET
}  // namespace tegula

/// @internal
/// The build names the array that holds this file's GPU code, if it made any.
#if TEGULA_ON_GPU
#elif defined(TEGULA_IMAGE)
extern "C" const unsigned char TEGULA_IMAGE[];  // NOLINT(*-avoid-c-arrays)
#else
#define TEGULA_IMAGE nullptr
#endif

#if TEGULA_ON_GPU
#define TEGULA_KERNEL(name, ...)                                                                   \
  TEGULA_ENTRY(name, (__VA_ARGS__::threads), (::tegula::tile_detail::least_blocks<__VA_ARGS__>()), \
               (::tegula::tile_detail::enter<__VA_ARGS__>), __VA_ARGS__::Arguments)                \
  static_assert(true)
#else
#define TEGULA_KERNEL(name, ...) \
  constexpr ::tegula::Kernel name = ::tegula::tile_detail::describe_kernel<__VA_ARGS__>(#name, TEGULA_IMAGE)
#endif
