#include "runtime/cuda/backend.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <type_traits>

#include "runtime/cuda/driver.hpp"
#include "runtime/gpu.hpp"
#include "tegula/core/error.hpp"

namespace tegula::runtime {
namespace {

/// compute-sanitizer takes an asynchronous copy of the first few of 16 bytes to read them all.
std::size_t in_whole_chunks(std::size_t bytes) { return std::max(bytes, (bytes + 15) / 16 * 16); }

CUstream handle_of(Stream stream) { return static_cast<CUstream>(stream.handle); }
CUdeviceptr address_of(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

/// The driver's description of a launch.
class LaunchConfig {
 public:
  LaunchConfig(const Kernel& kernel, Grid grid, Stream stream)
      : config_{grid.x,
                grid.y,
                grid.z,
                static_cast<unsigned>(kernel.threads),
                1,
                1,
                static_cast<unsigned>(kernel.shared_bytes),
                handle_of(stream),
                attributes_.data(),
                0} {
    if (kernel.cluster > 1)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {static_cast<unsigned>(kernel.cluster), 1, 1};
    if (kernel.starts_early)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed = 1;
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;
  ~LaunchConfig() = default;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& attribute = attributes_.at(config_.numAttrs++);
    attribute.id = id;
    return attribute.value;
  }

  std::array<CUlaunchAttribute, 2> attributes_{};
  CUlaunchConfig config_;
};

/// One GPU, through its primary context: the one that the CUDA runtime, and so every framework, uses.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int index) {
    cu_.check(cu_.cuDeviceGet(&device_, index), "find the GPU");
    std::array<char, 256> name{};
    cu_.check(cu_.cuDeviceGetName(name.data(), name.size(), device_), "name the GPU");
    cu_.check(cu_.cuDeviceTotalMem(&info_.memory_bytes, device_), "size the GPU's memory");
    const int capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    info_.device = Device::cuda(index);
    info_.name = name.data();
    info_.architecture = detail::concat("sm", capability);
    // Code for one of these runs on no other chip, even of its family.
    info_.target = capability >= 80 ? Target::sm80 : Target::other;
    for (const Target target : {Target::sm90, Target::sm100, Target::sm120}) {
      if (info_.architecture == name_of(target)) info_.target = target;
    }
    info_.processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  void* reserve(std::size_t bytes) override {
    if (bytes == 0) return nullptr;
    const Current current(*this);
    CUdeviceptr memory = 0;
    return allocated(cu_.cuMemAlloc(&memory, in_whole_chunks(bytes)), memory, bytes);
  }

  void release(void* memory) noexcept override {
    const Current current(*this);
    cu_.cuMemFree(address_of(memory));
  }

  void* allocate(std::size_t bytes, Stream stream) override {
    const Current current(*this);
    std::call_once(pool_once_, [&] { create_pool(); });
    CUdeviceptr memory = 0;
    return allocated(cu_.cuMemAllocFromPoolAsync(&memory, in_whole_chunks(bytes), pool_, handle_of(stream)), memory,
                     bytes);
  }

  void deallocate(void* memory, Stream stream) noexcept override {
    const Current current(*this);
    cu_.cuMemFreeAsync(address_of(memory), handle_of(stream));
  }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    const Current current(*this);
    cu_.check(cu_.cuMemcpyAsync(address_of(to), address_of(from), bytes, handle_of(stream)), "copy");
    synchronize(stream);
  }

  int resident_blocks(const Kernel& kernel) override { return loaded(kernel).resident_blocks; }

  detail::TensorMap encode(const detail::TensorMapSpec& spec) override {
    const std::array extents{static_cast<cuuint64_t>(spec.length), static_cast<cuuint64_t>(spec.lines),
                             static_cast<cuuint64_t>(spec.layers)};
    const std::array strides{static_cast<cuuint64_t>(spec.stride_bytes), static_cast<cuuint64_t>(spec.layer_bytes)};
    const std::array box{static_cast<cuuint32_t>(spec.box_length), static_cast<cuuint32_t>(spec.box_lines), 1U};
    const std::array<cuuint32_t, 3> steps{1, 1, 1};
    // The engine only moves bits, so the unsigned type of the right size serves for any element.
    constexpr std::array types{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                               CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
    constexpr std::array swizzles{CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_SWIZZLE_64B,
                                  CU_TENSOR_MAP_SWIZZLE_128B};
    const Current current(*this);
    CUtensorMap map;
    cu_.check(
        cu_.cuTensorMapEncodeTiled(&map, types.at(std::bit_width(spec.element_bytes / 2U)), 3, spec.address,
                                   extents.data(), strides.data(), box.data(), steps.data(),
                                   CU_TENSOR_MAP_INTERLEAVE_NONE, swizzles.at(std::bit_width(spec.swizzle_bytes / 32U)),
                                   CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describe a matrix to the copy engine");
    return std::bit_cast<detail::TensorMap>(map);
  }

  void launch(const Launch& launch, Stream stream) override {
    const Current current(*this);
    const LaunchConfig config(launch.kernel(), launch.grid(), stream);
    void* arguments = const_cast<void*>(launch.arguments());  // NOLINT(*-const-cast): the driver only reads them
    const CUresult result = cu_.cuLaunchKernelEx(config.get(), loaded(launch.kernel()).function, &arguments, nullptr);
    if (result != CUDA_SUCCESS) cu_.check(result, detail::concat("launch ", launch.kernel().name));
  }

  void synchronize(Stream stream) override {
    const Current current(*this);
    cu_.check(cu_.cuStreamSynchronize(handle_of(stream)), "finish the stream's work");
  }

  double time(Stream stream, const std::function<void()>& enqueue) override {
    const Current current(*this);
    const auto record = [&] {
      CUevent event = nullptr;
      cu_.check(cu_.cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
      std::unique_ptr<CUevent_st, decltype(cu_.cuEventDestroy)> owned(event, cu_.cuEventDestroy);
      cu_.check(cu_.cuEventRecord(event, handle_of(stream)), "record an event");
      return owned;
    };
    const auto start = record();
    enqueue();
    const auto stop = record();
    cu_.check(cu_.cuEventSynchronize(stop.get()), "finish the stream's work");
    float milliseconds = 0;
    cu_.check(cu_.cuEventElapsedTime(&milliseconds, start.get(), stop.get()), "read an event");
    return 1e-3 * milliseconds;
  }

  [[nodiscard]] bool is_current() { return !Current(*this).has_pushed(); }

 private:
  using Kernels = LoadedKernels<CUmodule, CUfunction>;
  using Loaded = Kernels::Loaded;

  /// Makes this GPU the thread's current one, and afterwards puts back the caller's. The context is made at first use,
  /// so that listing the devices takes no memory on them.
  class Current {
   public:
    explicit Current(CudaBackend& backend) : cu_(backend.cu_) {
      std::call_once(backend.context_once_, [&] {
        cu_.check(cu_.cuDevicePrimaryCtxRetain(&backend.context_, backend.device_), "open the GPU");
      });
      CUcontext now = nullptr;
      cu_.cuCtxGetCurrent(&now);
      pushed_ = now != backend.context_ && cu_.cuCtxPushCurrent(backend.context_) == CUDA_SUCCESS;
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      CUcontext ours = nullptr;
      if (pushed_) cu_.cuCtxPopCurrent(&ours);
    }

    [[nodiscard]] bool has_pushed() const { return pushed_; }

   private:
    const CudaDriver& cu_;
    bool pushed_ = false;
  };

  template <class Action>
  std::invoke_result_t<Action> outside_capture(const Action& action) const {
    return in_capture_mode(cu_.cuThreadExchangeStreamCaptureMode, CU_STREAM_CAPTURE_MODE_RELAXED, action);
  }

  [[nodiscard]] int attribute(CUdevice_attribute which) const {
    int value = 0;
    cu_.check(cu_.cuDeviceGetAttribute(&value, which, device_), "describe the GPU");
    return value;
  }

  [[nodiscard]] void* allocated(CUresult result, const CUdeviceptr& memory, std::size_t bytes) const {
    if (result == CUDA_ERROR_OUT_OF_MEMORY) fail_to_allocate(info_.device, bytes);
    cu_.check(result, "allocate memory");
    return reinterpret_cast<void*>(memory);  // NOLINT(performance-no-int-to-ptr)
  }

  void create_pool() {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device_};
    // Up to this much stays in the pool across a wait. Past it, each call after a wait maps its memory anew.
    // It is what Ozaki's product may take.
    cuuint64_t kept_bytes = info_.memory_bytes / 4;
    outside_capture([&] {
      cu_.check(cu_.cuMemPoolCreate(&pool_, &properties), "create a memory pool");
      cu_.check(cu_.cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes),
                "set up a memory pool");
    });
  }

  Loaded loaded(const Kernel& kernel) {
    return kernels_.find(kernel, [&](CUmodule& module) {
      const Current current(*this);
      return outside_capture([&] { return load(kernel, module); });
    });
  }

  Loaded load(const Kernel& kernel, CUmodule& module) const {
    check_has_image(kernel, "nvcc");
    const std::string doing = detail::concat("load ", kernel.name);
    if (module == nullptr) cu_.check(cu_.cuModuleLoadData(&module, kernel.image), doing);
    Loaded result;
    cu_.check(cu_.cuModuleGetFunction(&result.function, module, kernel.name), doing);
    cu_.check(cu_.cuFuncSetAttribute(result.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     static_cast<int>(kernel.shared_bytes)),
              doing);
    int count = 0;
    if (kernel.cluster > 1) {
      const LaunchConfig config(kernel, {static_cast<unsigned>(kernel.cluster * info_.processors)}, {});
      cu_.check(cu_.cuOccupancyMaxActiveClusters(&count, result.function, config.get()), doing);
      result.resident_blocks = count * kernel.cluster;
    } else {
      cu_.check(
          cu_.cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, result.function, kernel.threads, kernel.shared_bytes),
          doing);
      result.resident_blocks = count * info_.processors;
    }
    return result;
  }

  const CudaDriver& cu_ = cuda_driver();
  CUdevice device_ = 0;
  DeviceInfo info_;
  std::once_flag context_once_;
  CUcontext context_ = nullptr;
  std::once_flag pool_once_;
  CUmemoryPool pool_ = nullptr;
  Kernels kernels_;
};

}  // namespace

int cuda_device_count() { return cuda_driver().device_count; }

Backend& cuda_backend(int index) {
  return one_of_the_gpus<CudaBackend>(Device::cuda, index, "NVIDIA", cuda_device_count(), cuda_driver().absence);
}

Device current_cuda_device() {
  // It says why, if there is no driver.
  cuda_backend(0);
  CUdevice index = 0;
  cuda_driver().check(cuda_driver().cuCtxGetDevice(&index), "find the current GPU");
  if (dynamic_cast<CudaBackend&>(cuda_backend(index)).is_current()) return Device::cuda(index);
  detail::fail(Error::Kind::unsupported, "the current context is not the primary one of ", Device::cuda(index));
}

bool is_capturing_on_cuda(Stream stream) {
  CUstreamCaptureStatus status{};
  return cuda_driver().cuStreamIsCapturing(handle_of(stream), &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace tegula::runtime
