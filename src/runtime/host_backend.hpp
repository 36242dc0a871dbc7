#pragma once

#include <atomic>
#include <map>

#include "runtime/backend.hpp"

namespace tegula::runtime {

/// A device whose memory is the host's, and whose launches are done when they return.
class HostBackend : public Backend {
 public:
  explicit HostBackend(DeviceInfo info) : info_(std::move(info)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  void* reserve(std::size_t bytes) override;
  void release(void* memory) noexcept override;
  void* allocate(std::size_t bytes, Stream /*stream*/) override { return reserve(bytes); }
  void deallocate(void* memory, Stream /*stream*/) noexcept override { release(memory); }
  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override;
  int resident_blocks(const Kernel& /*kernel*/) override { return info_.processors; }
  detail::TensorMap encode(const detail::TensorMapSpec& spec) override;
  void launch(const Launch& launch, Stream /*stream*/) override { launch.kernel().host_entry(launch.arguments()); }
  void synchronize(Stream /*stream*/) override {}
  double time(Stream stream, const std::function<void()>& enqueue) override;

 private:
  DeviceInfo info_;
};

/// The processor that runs the program.
DeviceInfo describe_cpu();

class CpuBackend final : public HostBackend {
 public:
  CpuBackend() : HostBackend(describe_cpu()), current_(&HostBackend::info()) {}

  [[nodiscard]] const DeviceInfo& info() const override { return *current_; }

  /// One caller at a time.
  void set_threads(int threads);

 private:
  /// An earlier description is kept, since another thread may still be reading it.
  std::map<int, DeviceInfo> by_threads_;
  std::atomic<const DeviceInfo*> current_;
};

CpuBackend& cpu_backend();

}  // namespace tegula::runtime
