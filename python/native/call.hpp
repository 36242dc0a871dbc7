#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlpack.hpp"
#include "runtime/metal_backend.hpp"

namespace tegula::python {

/// One call from Python: its arguments as the library takes them, and its result as the framework gives it.
/// `framework` is the `Framework` of the first array, from tegula/_frameworks.py.
class Call final : private Allocator {
 public:
  Call(std::string_view operation, nb::handle framework, nb::handle first);

  /// One on the CPU whose elements are not aligned is copied.
  TensorView input(std::string_view name, nb::handle array);
  std::optional<TensorView> optional_input(std::string_view name, nb::handle array);
  MutableTensorView writable(std::string_view name, nb::handle array);

  /// `out`, or if that is None a new array of the first one's kind and device. `dtype` is what the caller asked for.
  MutableTensorView output(nb::handle out, const Extents& shape, nb::handle dtype, DType usual);

  [[nodiscard]] double real(std::string_view name, nb::handle number) const;
  [[nodiscard]] std::complex<double> complex(std::string_view name, nb::handle number) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, nb::handle number) const;
  [[nodiscard]] std::optional<std::vector<std::int64_t>> integers(std::string_view name, nb::handle numbers) const;
  [[nodiscard]] bool flag(std::string_view name, nb::handle flag) const;
  /// Empty for None.
  [[nodiscard]] std::string text(std::string_view name, nb::handle text) const;
  [[nodiscard]] static std::optional<Device> device(nb::handle device);

  /// These two are known once the first array has been taken.
  [[nodiscard]] Stream stream() const { return stream_; }
  /// The framework's own, on a GPU; null to use the library's.
  Allocator* allocator();

  /// Runs `work` with the GIL released, and gives the output, or a tuple of several; or, for `explain`, gives what
  /// `explanation` finds.
  template <class Work, class Explain>
  nb::object finish(const Work& work, const Explain& explanation) {
    if (explains_) return as_python(explanation());
    run(work);
    return results_.size() == 1 ? results_.front() : all_results();
  }

  template <class Work>
  void run(const Work& work) const {
    const nb::gil_scoped_release released;
    work();
    if (waits_ && home_->is_gpu()) synchronize(*home_, stream_);
  }

  template <class... Parts>
  [[noreturn]] void refuse(Error::Kind kind, const Parts&... why) const {
    detail::fail(kind, operation_, ": ", why...);
  }

 private:
  struct Taken {
    MutableTensorView view;
    bool read_only = false;
  };

  void ask_for_stream(nb::handle array);
  Taken take(std::string_view name, nb::handle array);
  Taken take_directly(nb::handle array);
  Taken take_by_capsule(nb::handle array);
  Taken take_from_metal(nb::handle place, const std::string& dtype);
  [[nodiscard]] nb::object all_results() const;
  static nb::object as_python(const Explanation& explanation);

  void* allocate(std::size_t bytes, Stream stream) override;
  void deallocate(void* memory, Stream stream) noexcept override;

  std::string_view operation_;
  nb::handle framework_;
  nb::handle first_;
  const ExchangeApi* exchange_;
  bool explains_;
  bool waits_ = false;  ///< some array's owner will not wait for our stream before it reuses the memory
  std::optional<Device> home_;
  Stream stream_;
  Allocator* pool_ = nullptr;  ///< the library's, where the framework can make no array for the workspace
  std::vector<nb::object> results_;
  std::vector<nb::object> held_;  ///< capsules and workspace
  std::vector<Tensor> aligned_;
  std::unique_ptr<runtime::MetalBackend> metal_;
};

/// Binds a function whose parameters are all handles, any of which may be None.
template <class... Handles>
void define(nb::module_& module, const char* name, nb::object (*function)(Handles...)) {
  module.def(name, function, (static_cast<void>(sizeof(Handles)), nb::arg().none())...);
}

// Each file of bindings has one of these, and module.cpp calls them.
void bind_matmul(nb::module_& module);
void bind_attention(nb::module_& module);
void bind_exact(nb::module_& module);
void bind_fft(nb::module_& module);
void bind_quantized(nb::module_& module);
void bind_loaded_kernel(nb::module_& module);

}  // namespace tegula::python
