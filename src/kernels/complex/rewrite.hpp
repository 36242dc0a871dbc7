// The one stage of a complex product beside its real one. The CPU shares this.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"
#include "kernels/for_targets.hpp"
#include "kernels/patch.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/core/launch.hpp"
#include "tegula/layout/batch.hpp"

namespace tegula::kernels {

/// to = factor·from + old_factor·to + bias, for lines of complex numbers. Strides count real numbers.
struct Rewriting {
  struct Lines {
    const void* data = nullptr;  ///< with none, it is zero
    std::int64_t line_stride = 0;
    std::int64_t step = 0;
    bool is_conjugated = false;
  };

  Lines from;
  Lines bias{};
  /// A part that is zero is left out.
  std::array<double, 2> factor{1, 0};
  std::array<double, 2> old_factor{};
  void* to = nullptr;
  std::int64_t line_stride = 0;
  std::int64_t step = 2;
  /// If it is not 0, x + iy becomes (x, −y) and so much later (y, x). Their dot products with a complex number's parts
  /// are the parts of its product with this one.
  std::int64_t twin = 0;
  bool meets_conjugates = false;  ///< then the second of each pair has the other sign
  bool runs_along_lines = true;
  std::int64_t lines = 0;
  std::int64_t length = 0;
  Batch entries{};  ///< `from` is its `a`
  const std::int32_t* gate = nullptr;
  std::int64_t count = 0;
};

template <class T, class Memory>
struct Rewrite {
  using Arguments = Rewriting;
  using Number = std::array<T, 2>;

  TEGULA_ANYWHERE explicit Rewrite(const Rewriting& rewriting) : in(rewriting) {}

  [[nodiscard]] TEGULA_ANYWHERE std::int64_t count() const {
    return in.gate == nullptr || Memory::load(in.gate) != 0 ? in.count : 0;
  }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const std::int64_t along = ceil_div(in.length, Patch::length);
    const std::int64_t down = ceil_div(in.lines, Patch::lines);
    const std::int64_t patch = index / Patch::threads;
    const std::int64_t line =
        patch / along % down * Patch::lines + Patch::line(index % Patch::threads, in.runs_along_lines);
    const std::int64_t first = patch % along * Patch::length + Patch::lane(index % Patch::threads, in.runs_along_lines);
    if (line >= in.lines) return;
    const BatchOffsets entry = in.entries(patch / along / down);

    // All are asked for before any is used.
    std::array<Number, Patch::each> numbers{};
    const auto each_place = [&](const auto& visit) {
      exact::each_index<Patch::each>([&](int i) {
        if (first + i * Patch::lanes < in.length) visit(numbers[i], first + i * Patch::lanes);
      });
    };
    if (in.from.data != nullptr) each_place([&](Number& x, std::int64_t at) { x = load(in.from, entry.a, line, at); });
    each_place([&](Number x, std::int64_t at) {
      const auto add = [&x](const Number& more) { x = {x[0] + more[0], x[1] + more[1]}; };
      x = scaled(x, in.factor);
      if (in.old_factor[0] != 0 || in.old_factor[1] != 0)
        add(scaled(load({in.to, in.line_stride, in.step}, entry.out, line, at), in.old_factor));
      if (in.bias.data != nullptr) add(load(in.bias, entry.bias, line, at));
      T* const to = static_cast<T*>(in.to) + (entry.out + line * in.line_stride + at * in.step);
      if (in.twin == 0) return store(to, x);
      store(to, {x[0], in.meets_conjugates ? x[1] : -x[1]});
      store(to + in.twin, {x[1], in.meets_conjugates ? -x[0] : x[0]});
    });
  }

  const Rewriting& in;

 private:
  static TEGULA_ANYWHERE Number load(const Rewriting::Lines& lines, std::int64_t entry, std::int64_t line,
                                     std::int64_t at) {
    const T* const from = static_cast<const T*>(lines.data) + (entry + line * lines.line_stride + at * lines.step);
    const T imaginary = Memory::load(from + 1);
    return {Memory::load(from), lines.is_conjugated ? -imaginary : imaginary};
  }

  static TEGULA_ANYWHERE void store(T* to, const Number& x) {
    Memory::store(to, x[0]);
    Memory::store(to + 1, x[1]);
  }

  static TEGULA_ANYWHERE Number scaled(const Number& x, const std::array<double, 2>& factor) {
    const auto real = static_cast<T>(factor[0]);
    const auto imaginary = static_cast<T>(factor[1]);
    if (imaginary == 0) return {real * x[0], real * x[1]};
    if (real == 0) return {-imaginary * x[1], imaginary * x[0]};
    return {real * x[0] - imaginary * x[1], real * x[1] + imaginary * x[0]};
  }
};

TEGULA_DECLARE_FOR_TARGETS(const Kernel&, rewriting_kernel, DType dtype);

}  // namespace tegula::kernels
