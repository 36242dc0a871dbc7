// How a length is cut into passes, and a pass into rounds.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/fft/work.hpp"

namespace tegula::fft {

/// A round of residues costs 1 whatever its radix, but for the part of each row that it leaves empty.
double cost_of_round(int radix);

/// The shapes of the fewest passes whose lengths multiply to `length`. There are none if it has a prime factor past 61.
std::vector<Shape> passes_for(std::int64_t length, bool has_residues);

/// The length of the convolution in Bluestein's algorithm.
std::int64_t padded_length(std::int64_t length);

}  // namespace tegula::fft
