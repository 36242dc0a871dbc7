#pragma once

#include "tegula/core/tensor.hpp"

namespace tegula::cpu {

/// Copies between checked host views of one shape, with any strides. Elements of another type are rounded once; those
/// of the same type keep their bits.
void convert(const TensorView& from, const MutableTensorView& to);

}  // namespace tegula::cpu
