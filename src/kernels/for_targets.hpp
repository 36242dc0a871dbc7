#pragma once

#include "tegula/core/device.hpp"

/// Declares a function that each portable target's build of a kernel file defines for itself.
#define TEGULA_DECLARE_FOR_TARGETS(Result, name, ...) \
  template <Target target>                            \
  Result name(__VA_ARGS__);                           \
  template <>                                         \
  Result name<Target::sm80>(__VA_ARGS__);             \
  template <>                                         \
  Result name<Target::gfx942>(__VA_ARGS__);           \
  template <>                                         \
  Result name<Target::gfx950>(__VA_ARGS__)

/// Likewise, for the targets whose main loop is fed by a ring.
#define TEGULA_DECLARE_FOR_PERSISTENT_TARGETS(Result, name) \
  template <Target target>                                  \
  Result name();                                            \
  template <>                                               \
  Result name<Target::sm90>();                              \
  template <>                                               \
  Result name<Target::sm100>()

/// Likewise, for AMD's.
#define TEGULA_DECLARE_FOR_CDNA(Result, name) \
  template <Target target>                    \
  Result name();                              \
  template <>                                 \
  Result name<Target::gfx942>();              \
  template <>                                 \
  Result name<Target::gfx950>()

/// The `X` of a file's list of kernels that defines them.
#define TEGULA_DEFINE(name, ...) TEGULA_KERNEL(name, __VA_ARGS__);
