#pragma once

#include "model/sheet.hpp"
#include "runtime/backend.hpp"
#include "tegula/core/error.hpp"

namespace tegula::cli {

/// For the `--device` of a model. Throws if it is no GPU that Tegula has kernels for.
inline const DeviceInfo& modelled(Device device) {
  const DeviceInfo& info = runtime::backend_of(device).info();
  if (info.target == Target::host || info.target == Target::other)
    detail::fail(Error::Kind::unsupported, "--device: there is no sheet for ", device, " (", info.architecture, ")");
  return info;
}

}  // namespace tegula::cli
