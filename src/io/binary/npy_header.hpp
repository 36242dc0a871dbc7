#pragma once

#include <string>
#include <string_view>

#include "io/array.hpp"

namespace tegula::io {

struct NpyHeader {
  std::string descr;  ///< NumPy's code for the type, such as "<f4"
  Order order = Order::row_major;
  Extents shape;
};

/// Parses the Python dictionary at the head of a .npy file.
NpyHeader parse_npy_header(std::string_view path, std::string_view text);

}  // namespace tegula::io
