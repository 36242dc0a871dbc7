// The fuzzers' only device: a host of 4 MiB, so that a sound file of a vast sparse matrix is refused, and not filled
// in.

#include "runtime/host_backend.hpp"

tegula::runtime::Backend& tegula::runtime::backend_of(Device /*device*/) {
  static HostBackend host({.device = Device::cpu(),
                           .target = Target::host,
                           .name = "small host",
                           .architecture = "",
                           .processors = 1,
                           .memory_bytes = 4 << 20});
  return host;
}
