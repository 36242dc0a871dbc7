#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "platform.hpp"
#include "runtime/backend.hpp"

namespace tegula::bench {
namespace {

class CpuPlatform final : public Platform {
 public:
  CpuPlatform() {
    const char* named = std::getenv("TEGULA_OPENBLAS");  // NOLINT(concurrency-mt-unsafe): no other thread yet
    const char* path = named != nullptr ? named : "libopenblas.so.0";
    library_ = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) {
      detail::fail(Error::Kind::unsupported, "cannot open ", path,
                   "; set TEGULA_OPENBLAS to an OpenBLAS library, as `make bench` does");
    }
    find<void(int)>("openblas_set_num_threads")(cpu_.info().processors);
  }

  [[nodiscard]] std::string peer() const override { return find<const char*()>("openblas_get_config")(); }

  std::vector<Contender> peer_products(const TensorView& a, const TensorView& b,
                                       const MutableTensorView& out) override {
    return {out.dtype == DType::float32 ? product<float>("cblas_sgemm", a, b, out)
                                        : product<double>("cblas_dgemm", a, b, out)};
  }

  std::vector<double> time(std::span<const Sample* const> samples) override {
    std::vector<double> seconds;
    for (const Sample* sample : samples) {
      // Each library's idle threads spin for a while, and would take the cores from the other's. So they get time to
      // fall asleep, and an untimed sample wakes those that are needed.
      std::this_thread::sleep_for(std::chrono::milliseconds(120));
      sample->run();
      seconds.push_back(cpu_.time({}, sample->run));
    }
    return seconds;
  }

 private:
  /// The build that NumPy and SciPy ship puts a prefix on its names.
  template <class Function>
  [[nodiscard]] Function* find(const std::string& name) const {
    void* symbol = dlsym(library_, name.c_str());
    if (symbol == nullptr) symbol = dlsym(library_, ("scipy_" + name).c_str());
    if (symbol == nullptr) detail::fail(Error::Kind::unsupported, "the OpenBLAS library has no ", name);
    return reinterpret_cast<Function*>(symbol);
  }

  template <class T>
  Contender product(const char* name, const TensorView& a, const TensorView& b, const MutableTensorView& out) const {
    constexpr int row_major = 101;
    constexpr int as_stored = 111;
    constexpr int transposed = 112;
    auto* gemm = find<void(int, int, int, int, int, int, T, const void*, int, const void*, int, T, void*, int)>(name);
    return {name, [=, x = BlasMatrix(a), y = BlasMatrix(b)] {
              gemm(row_major, x.row_major ? as_stored : transposed, y.row_major ? as_stored : transposed,
                   static_cast<int>(out.shape[0]), static_cast<int>(out.shape[1]), static_cast<int>(a.shape[1]), 1,
                   a.data, x.leading, b.data, y.leading, 0, out.data, BlasMatrix(out).leading);
            }};
  }

  runtime::Backend& cpu_ = runtime::backend_of(Device::cpu());
  void* library_;
};

}  // namespace

std::unique_ptr<Platform> cpu_platform() { return std::make_unique<CpuPlatform>(); }

}  // namespace tegula::bench
