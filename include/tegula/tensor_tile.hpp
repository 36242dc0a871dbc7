/// The tile primitives, with those of Blackwell's tensor memory. It is for NVIDIA's targets, of which sm100 can use
/// them.
#pragma once

// IWYU pragma: begin_exports
#include "tegula/tile.hpp"
#include "tegula/tile/tensor/memory.hpp"
#include "tegula/tile/tensor/mma.hpp"
#include "tegula/tile/tensor/ring.hpp"
#include "tegula/tile/tensor/scales.hpp"
// IWYU pragma: end_exports
