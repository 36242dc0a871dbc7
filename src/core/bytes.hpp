#pragma once

#include <cstdint>
#include <limits>

#include "tegula/core/error.hpp"
#include "tegula/core/tensor.hpp"

namespace tegula {

/// Throws where the count would wrap round.
inline std::uint64_t dense_bytes(const Extents& shape, std::uint64_t element_bytes) {
  const auto count = static_cast<std::uint64_t>(element_count(shape));
  if (count > std::numeric_limits<std::uint64_t>::max() / element_bytes)
    detail::fail(Error::Kind::value, "the shape ", shape, " takes 2^64 bytes or more");
  return count * element_bytes;
}

}  // namespace tegula
