#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace tegula {

/// An instruction set that kernels are compiled for.
enum class Target : std::uint8_t {
  host,    ///< the processor that runs the program
  sm80,    ///< NVIDIA Ampere and Ada, and through PTX any later chip that is not named here
  sm90,    ///< NVIDIA Hopper
  sm100,   ///< NVIDIA Blackwell with tensor memory: the B200
  sm120,   ///< NVIDIA Blackwell without it: the RTX 50 series
  gfx942,  ///< AMD CDNA3
  gfx950,  ///< AMD CDNA4
  apple,   ///< Apple's GPUs, through Metal
  other,   ///< a GPU that no kernel is written for
};

std::string_view name_of(Target target);

namespace detail {
constexpr bool is_blackwell(Target target) { return target == Target::sm100 || target == Target::sm120; }

/// Whether a device can run a kernel that was built for `code`.
constexpr bool runs(Target device, Target code) {
  return device == code || (code == Target::sm80 && (device == Target::sm90 || is_blackwell(device)));
}

constexpr bool is_cdna(Target target) { return target == Target::gfx942 || target == Target::gfx950; }
}  // namespace detail

/// Where a tensor lives or an operation runs.
class Device {
 public:
  enum class Kind : std::uint8_t { cpu, cuda, hip, mps, sim };

  constexpr Device() = default;
  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }
  static constexpr Device hip(int index = 0) { return {Kind::hip, index}; }
  /// An Apple GPU. Only PyTorch's tensors can be on it.
  static constexpr Device mps() { return {Kind::mps, 0}; }
  static constexpr Device sim(Target target) { return {Kind::sim, static_cast<int>(target)}; }

  /// Takes "cpu", "cuda", "cuda:N", "hip", "hip:N", "mps" or "sim:TARGET". Whether the device is present is found out
  /// when it is used.
  static Device parse(std::string_view name);

  [[nodiscard]] constexpr Kind kind() const { return kind_; }
  /// A GPU of NVIDIA or AMD: it has memory of its own, and its work may end after the call that queued it.
  [[nodiscard]] constexpr bool is_gpu() const { return kind_ == Kind::cuda || kind_ == Kind::hip; }
  /// The GPU's ordinal; for a simulated device, its `Target`.
  [[nodiscard]] constexpr int index() const { return index_; }
  /// The name that `parse` takes.
  [[nodiscard]] std::string name() const;

  friend constexpr bool operator==(Device, Device) = default;

 private:
  constexpr Device(Kind kind, int index) : kind_(kind), index_(index) {}

  Kind kind_ = Kind::cpu;
  int index_ = 0;
};

std::ostream& operator<<(std::ostream& stream, Device device);

struct DeviceInfo {
  Device device;
  Target target = Target::host;
  std::string name;          ///< the maker's, such as "NVIDIA H100 80GB HBM3"
  std::string architecture;  ///< such as "sm90" or "x86-64"
  int processors = 0;        ///< a GPU's multiprocessors, or the threads that the CPU's kernels use
  std::size_t memory_bytes = 0;
};

/// How many blocks a launch has on each axis, or one block's place among them.
struct Grid {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

/// A queue of work on a device: a `cudaStream_t` or a `hipStream_t`. The default is the device's default stream.
struct Stream {
  void* handle = nullptr;
};

/// Supplies an operation's workspace, in stream order: `deallocate` is called as soon as the work is queued, and the
/// memory may be reused by later work on the same stream only.
class Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  /// Returns memory on the operation's device, aligned to 256 bytes, or throws.
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void deallocate(void* memory, Stream stream) noexcept = 0;
};

}  // namespace tegula
