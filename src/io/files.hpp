// Arrays in files, named as on the command line: a path, or FILE.safetensors:TENSOR. The suffix gives the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/array.hpp"
#include "io/disk.hpp"
#include "io/messages.hpp"
#include "io/sparse_matrix.hpp"

namespace tegula::io {

enum class Format : std::uint8_t { npy, safetensors, matrix_market, csv, tsv };

struct Location {
  std::string path;
  std::string tensor;  ///< empty where none is named
  Format format;
};

/// Text and integers are read as float64; floating-point numbers keep their type.
Array read(std::string_view name, Notes& notes);

/// Likewise, but a Matrix Market file of coordinates is never made dense.
Stored read_as_stored(std::string_view name, Notes& notes);

/// The same, with any other matrix made sparse.
SparseMatrix read_sparse(std::string_view name, Notes& notes);

/// Where a result will go. Making one finds the faults of the path and the format; the file changes only in `write`.
class Destination {
 public:
  explicit Destination(std::string_view name);

  /// Throws if the format cannot hold such an array.
  void check(const Extents& shape, DType dtype) const;

  /// Takes any view on the host. Call it once.
  void write(const TensorView& view, Notes& notes);

 private:
  Location location_;
  OutputFile file_;
};

}  // namespace tegula::io
