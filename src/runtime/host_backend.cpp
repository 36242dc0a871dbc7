#include "runtime/host_backend.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <new>
#include <string>

#include "tegula/core/error.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tegula::runtime {
namespace {

constexpr std::align_val_t alignment{256};

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

struct Threads {
  int usual = 1;
  int most = 1;
};

Threads thread_counts() {
#ifdef _OPENMP
  // Far more threads than processors gain nothing, and OpenMP crashes when it cannot have them.
  const int most = std::max(4 * omp_get_num_procs(), 16);
  return {std::min(omp_get_max_threads(), most), most};
#else
  return {};
#endif
}

}  // namespace

DeviceInfo describe_cpu() {
  utsname system{};
  uname(&system);
  return {.device = Device::cpu(),
          .target = Target::host,
          .name = processor_name(),
          .architecture = static_cast<const char*>(system.machine),
          .processors = thread_counts().usual,
          .memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};
}

void* HostBackend::reserve(std::size_t bytes) {
  // An overcommitting system grants more than it has, and kills the program when the pages are touched.
  void* memory = bytes <= info_.memory_bytes ? ::operator new(bytes, alignment, std::nothrow) : nullptr;
  if (memory == nullptr) {
    detail::fail(Error::Kind::memory, "too little memory on ", info_.device, " for ", bytes, " more bytes");
  }
  return memory;
}

void HostBackend::release(void* memory) noexcept { ::operator delete(memory, alignment); }

void HostBackend::copy(void* to, const void* from, std::size_t bytes, Stream /*stream*/) {
  std::memmove(to, from, bytes);
}

detail::TensorMap HostBackend::encode(const detail::TensorMapSpec& /*spec*/) {
  detail::fail(Error::Kind::unsupported, info_.device, " has no bulk copy engine");
}

double HostBackend::time(Stream /*stream*/, const std::function<void()>& enqueue) {
  const auto start = std::chrono::steady_clock::now();
  enqueue();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void CpuBackend::set_threads(int threads) {
  if (const int most = thread_counts().most; threads < 1 || threads > most) {
    detail::fail(Error::Kind::value, "configure: threads is ", threads, "; here it must be from 1 to ", most);
  }
  DeviceInfo changed = info();
  changed.processors = threads;
  current_ = &by_threads_.try_emplace(threads, changed).first->second;
}

CpuBackend& cpu_backend() {
  static CpuBackend& backend = *new CpuBackend;
  return backend;
}

}  // namespace tegula::runtime
