// How each chip's instructions go through a tile of 16-bit elements in shared memory, whose rows lie one after another.
#pragma once

#include <cstdint>

#include "model/banks.hpp"
#include "model/sheet.hpp"

namespace tegula::model {

enum class TileUse : std::uint8_t {
  read,        ///< as an operand, with k along its rows
  transposed,  ///< as one with k down its columns
  write,       ///< from a product's result
};

/// A target whose banks are the chip's. Throws if they are not known.
Target banks_of(const Sheet& sheet);

/// Each side is a power of two from 16 to 256. Throws otherwise, and where the
/// target has no such instruction or its phases are not known.
Access access_of(Target target, TileUse use, int rows, int cols);

}  // namespace tegula::model
