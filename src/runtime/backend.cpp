#include "runtime/backend.hpp"

#include <algorithm>

#include "runtime/cuda/backend.hpp"
#include "runtime/hip/backend.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/metal_backend.hpp"
#include "runtime/simulated_backend.hpp"
#include "tegula/core/error.hpp"
#include "tegula/launch.hpp"

namespace tegula {
namespace runtime {
namespace {

/// Back ends are never destroyed: a user's static tensor may outlive any static of ours.
template <Target target>
Backend& simulated() {
  static Backend& backend = *new SimulatedBackend(target);
  return backend;
}

}  // namespace

Backend& backend_of(Device device) {
  if (device.kind() == Device::Kind::cuda) return cuda_backend(device.index());
  if (device.kind() == Device::Kind::hip) return hip_backend(device.index());
  if (device == Device::mps()) return MetalBackend::of_this_thread();
  if (device == Device::sim(Target::sm80)) return simulated<Target::sm80>();
  if (device == Device::sim(Target::sm90)) return simulated<Target::sm90>();
  if (device == Device::sim(Target::sm100)) return simulated<Target::sm100>();
  if (device == Device::sim(Target::sm120)) return simulated<Target::sm120>();
  if (device == Device::sim(Target::gfx942)) return simulated<Target::gfx942>();
  if (device == Device::sim(Target::gfx950)) return simulated<Target::gfx950>();
  if (device == Device::sim(Target::apple)) return simulated<Target::apple>();
  if (device != Device::cpu()) detail::fail(Error::Kind::device, device, " is no device that can be simulated");
  return cpu_backend();
}

std::vector<Device> real_devices() {
  std::vector<Device> devices;
  const int cuda_count = cuda_device_count();
  const int hip_count = hip_device_count();
  devices.reserve(cuda_count + hip_count + 1);
  for (int index = 0; index < cuda_count; ++index) devices.push_back(Device::cuda(index));
  for (int index = 0; index < hip_count; ++index) devices.push_back(Device::hip(index));
  devices.push_back(Device::cpu());
  return devices;
}

Device best_device() {
  const std::vector<Device> all = real_devices();
  return *std::ranges::find_if(all, [](Device one) { return backend_of(one).info().target != Target::other; });
}

}  // namespace runtime

detail::TensorMap detail::encode(const TensorMapSpec& spec, Device device) {
  return runtime::backend_of(device).encode(spec);
}

int resident_blocks(const Kernel& kernel, Device device) { return runtime::backend_of(device).resident_blocks(kernel); }

void launch(const Launch& what, Device device, Stream stream) {
  runtime::Backend& backend = runtime::backend_of(device);
  const Kernel& kernel = what.kernel();
  if (!detail::runs(backend.info().target, kernel.target)) {
    detail::fail(Error::Kind::unsupported, "launch: ", kernel.name, " was built for ", name_of(kernel.target), ", but ",
                 device, " is ", backend.info().architecture);
  }
  const Grid grid = what.grid();
  // CUDA's limits. They hold for every device, so that a launch which the simulator takes is one that a GPU takes.
  constexpr Grid largest{2147483647, 65535, 65535};
  if (grid.x > largest.x || grid.y > largest.y || grid.z > largest.z) {
    detail::fail(Error::Kind::value, "launch: ", kernel.name, " has a grid of ", grid.x, 'x', grid.y, 'x', grid.z,
                 " blocks; the most is ", largest.x, " along x, and ", largest.y, " along y and z");
  }
  if (grid.x % kernel.cluster != 0) {
    detail::fail(Error::Kind::value, "launch: ", kernel.name, " has clusters of ", kernel.cluster,
                 " blocks, which do not divide its ", grid.x, " blocks along x");
  }
  if (grid.x > 0 && grid.y > 0 && grid.z > 0) backend.launch(what, stream);
}

}  // namespace tegula
