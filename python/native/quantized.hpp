#pragma once

#include <string>

#include "call.hpp"

namespace tegula::python {

/// An operand as Python flattens it. A plain one has only its `array`. A quantised one has its codes there, and a
/// `Spec` of tegula/_quantized.py.
struct Flattened {
  std::string name;
  nb::handle spec, array, scales, tensor_scale, group_ends;

  [[nodiscard]] bool is_quantized() const { return !spec.is_none(); }

  [[nodiscard]] QuantizedView input(Call& call) const;
  /// With no codes, it makes them and the scales, for `shape`.
  [[nodiscard]] MutableQuantizedView output(Call& call, const Extents& shape) const;
};

}  // namespace tegula::python
