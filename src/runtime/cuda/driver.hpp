// NVIDIA's driver, opened at run time so that the library loads on a machine without one.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

namespace tegula::runtime {

// cuda.h turns some of these names into versioned ones, in the members and in the symbols alike.
// clang-format off
#define TEGULA_CUDA_FUNCTIONS(X)                                                                                       \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName)            \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuCtxGetCurrent) X(cuCtxPushCurrent)       \
  X(cuCtxPopCurrent) X(cuMemAlloc) X(cuMemFree) X(cuMemPoolCreate) X(cuMemPoolSetAttribute)                            \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemcpyAsync) X(cuStreamSynchronize) X(cuModuleLoadData)             \
  X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuOccupancyMaxActiveClusters)                                         \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernelEx) X(cuTensorMapEncodeTiled) X(cuEventCreate)        \
  X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize) X(cuEventElapsedTime)                                       \
  X(cuThreadExchangeStreamCaptureMode) X(cuStreamIsCapturing) X(cuCtxGetDevice)
// clang-format on

struct CudaDriver {
#define TEGULA_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(*-macro-parentheses)
  TEGULA_CUDA_FUNCTIONS(TEGULA_MEMBER)
#undef TEGULA_MEMBER

  int device_count = 0;
  std::string absence;  ///< why there is no device, if there is none

  /// Throws unless `result` is success. `doing` completes "CUDA failed to".
  void check(CUresult result, std::string_view doing) const;
};

/// Opens the driver at the first call.
const CudaDriver& cuda_driver();

}  // namespace tegula::runtime
