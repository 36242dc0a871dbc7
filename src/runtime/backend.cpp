#include "runtime/backend.hpp"

#include "runtime/host_backend.hpp"
#include "tegula/core/error.hpp"

namespace tegula::runtime {

Backend& backend_of(Device device) {
  if (device != Device::cpu()) detail::fail(Error::Kind::device, device, " is not available");
  static HostBackend cpu(describe_cpu());
  return cpu;
}

std::vector<Device> real_devices() { return {Device::cpu()}; }

}  // namespace tegula::runtime
