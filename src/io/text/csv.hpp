#pragma once

#include "io/array.hpp"
#include "io/disk.hpp"
#include "io/messages.hpp"

namespace tegula::io {

/// Reads a table of numbers as a float64 matrix. What it skips goes in `notes`; what it would have to guess, it
/// refuses.
Array read_csv(const InputFile& file, Notes& notes);

/// Writes the fewest digits that read back, as float64, to the same values. A vector is a column. `dense` is row-major.
void write_csv(OutputFile& file, const TensorView& dense, char separator);

}  // namespace tegula::io
