#pragma once

#include "io/array.hpp"
#include "io/disk.hpp"
#include "io/messages.hpp"

namespace tegula::io {

/// Reads versions 1 to 3 of NumPy's format. Integers and booleans become float64, and must do so exactly.
Array read_npy(const InputFile& file, Notes& notes);

/// `dense` is row-major, and not bfloat16.
void write_npy(OutputFile& file, const TensorView& dense);

}  // namespace tegula::io
