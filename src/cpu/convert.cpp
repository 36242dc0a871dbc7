#include "cpu/convert.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <type_traits>
#include <vector>

#include "cpu/elements.hpp"
#include "cpu/instruction_sets.hpp"
#include "cpu/threads.hpp"
#include "runtime/backend.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/formats/element.hpp"

namespace tegula::cpu {
namespace {

struct Axis {
  std::int64_t size = 1;
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;
};

/// The axes with more than one element, by the target's stride, shortest first. Neighbours that walk both views as one
/// axis would are joined. There are always two at least.
std::vector<Axis> simplified_axes(const TensorView& from, const TensorView& to) {
  std::vector<Axis> sorted;
  for (std::size_t i = 0; i < from.rank(); ++i) {
    if (from.shape[i] > 1) sorted.push_back({from.shape[i], from.strides[i], to.strides[i]});
  }
  std::ranges::sort(sorted, {}, [](const Axis& axis) { return std::abs(axis.to_stride); });

  std::vector<Axis> axes;
  for (const Axis& axis : sorted) {
    if (!axes.empty() && axis.from_stride == axes.back().from_stride * axes.back().size &&
        axis.to_stride == axes.back().to_stride * axes.back().size) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.size() < 2) axes.resize(2);
  return axes;
}

template <class From, class To>
[[gnu::always_inline]] inline void convert_patch(const void* from, void* to, Axis inner, Axis outer) {
  for (std::int64_t row = 0; row < outer.size; ++row) {
    const From* source = static_cast<const From*>(from) + (row * outer.from_stride);
    To* target = static_cast<To*>(to) + (row * outer.to_stride);
    if (inner.to_stride == 1) {
      gather(target, source, inner.from_stride, inner.size);
    } else {
      for (std::int64_t i = 0; i < inner.size; ++i) {
        target[i * inner.to_stride] = element_cast<To>(source[i * inner.from_stride]);
      }
    }
  }
}

using Routine = void (*)(const void* from, void* to, Axis inner, Axis outer);

template <class From, class To>
Routine routine_for() {
  Routine routine = Generic::run<convert_patch<From, To>>;
  // Wider code for the rarer pairs too would double the time that this file takes to compile.
  if constexpr (std::same_as<From, float> || std::same_as<To, float>) {
    for_each_instruction_set([&]<class Set>(Set) {
      if (Set::present()) routine = Set::template run<convert_patch<From, To>>;
    });
  }
  return routine;
}

/// Cuts the first two axes into patches, and shares those among the threads.
void convert_in_patches(const TensorView& from, const MutableTensorView& to, Routine routine) {
  std::vector<Axis> axes = simplified_axes(from, to);
  const std::int64_t elements = element_count(from.shape);

  // In a transpose a patch spans each view's own quickest axis, and is small enough that the source's cache lines stay
  // until all of their elements have been used.
  const auto source_step = [](const Axis& axis) { return axis.size > 1 ? std::abs(axis.from_stride) : INT64_MAX; };
  const auto quickest = std::ranges::min_element(axes.begin() + 1, axes.end(), {}, source_step);
  const bool transposes = source_step(*quickest) < source_step(axes[0]) && source_step(axes[0]) > 1;
  if (transposes) std::swap(axes[1], *quickest);
  constexpr std::int64_t patch_size = 4096;
  const std::int64_t width = std::min(axes[0].size, transposes ? 64 : patch_size);
  const auto step_of = [&](std::size_t axis) { return axis == 0 ? width : (axis == 1 ? patch_size / width : 1); };

  std::int64_t patches = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) patches *= ceil_div(axes[i].size, step_of(i));
  const int threads = threads_for(static_cast<double>(elements), runtime::backend_of(Device::cpu()).info().processors);

  for_each_task(patches, threads, [&](std::int64_t patch, int /*worker*/) {
    std::int64_t source = 0;
    std::int64_t target = 0;
    std::array spans{axes[0], axes[1]};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const std::int64_t count = ceil_div(axes[i].size, step_of(i));
      const std::int64_t first = patch % count * step_of(i);
      patch /= count;
      source += first * axes[i].from_stride;
      target += first * axes[i].to_stride;
      if (i < spans.size()) spans[i].size = std::min(step_of(i), axes[i].size - first);
    }
    routine(static_cast<const std::byte*>(from.data) + (source * static_cast<std::int64_t>(size_of(from.dtype))),
            static_cast<std::byte*>(to.data) + (target * static_cast<std::int64_t>(size_of(to.dtype))), spans[0],
            spans[1]);
  });
}

/// The real or the imaginary parts of a complex view. A real one is its own.
template <class Data>
BasicTensorView<Data> parts_of(BasicTensorView<Data> view, int part) {
  if (!is_complex(view.dtype)) return view;
  view.dtype = part_of(view.dtype);
  using Byte = std::conditional_t<std::is_const_v<Data>, const std::byte, std::byte>;
  view.data = static_cast<Byte*>(view.data) + part * size_of(view.dtype);
  for (std::size_t axis = 0; axis < view.rank(); ++axis)
    view.strides[axis] = view.shape[axis] > 1 ? 2 * view.strides[axis] : 0;
  return view;
}

template <class T>
void negate_patch(const void* /*from*/, void* to, Axis inner, Axis outer) {
  for (std::int64_t row = 0; row < outer.size; ++row) {
    T* target = static_cast<T*>(to) + (row * outer.to_stride);
    for (std::int64_t i = 0; i < inner.size; ++i) target[i * inner.to_stride] = -target[i * inner.to_stride];
  }
}

void convert_to_complex(const TensorView& from, const MutableTensorView& to) {
  convert(parts_of(from, 0), parts_of(to, 0));
  const MutableTensorView imaginary = parts_of(to, 1);
  const double zero = 0;
  TensorView zeros(&zero, DType::float64, to.shape);
  for (std::size_t axis = 0; axis < to.rank(); ++axis) zeros.strides[axis] = 0;
  convert(is_complex(from.dtype) ? parts_of(from, 1) : zeros, imaginary);
  if ((is_complex(from.dtype) && from.conjugated) != to.conjugated)
    convert_in_patches(imaginary, imaginary,
                       imaginary.dtype == DType::float32 ? negate_patch<float> : negate_patch<double>);
}

}  // namespace

void convert(const TensorView& from, const MutableTensorView& to) {
  if (element_count(from.shape) == 0) return;
  if (is_complex(to.dtype)) return convert_to_complex(from, to);
  // Between equal types only the bits move.
  if (from.dtype == DType::int64 && to.dtype == DType::int64)
    return convert_in_patches(from, to, routine_for<std::int64_t, std::int64_t>());
  if (from.dtype == DType::uint8 && to.dtype == DType::uint8)
    return convert_in_patches(from, to, routine_for<std::int8_t, std::int8_t>());
  detail::visit_dtype(from.dtype, [&]<class From>(std::type_identity<From>) {
    detail::visit_dtype(
        to.dtype, [&]<class To>(std::type_identity<To>) { convert_in_patches(from, to, routine_for<From, To>()); });
  });
}

}  // namespace tegula::cpu
