// One thin function an instruction. `nvidia/` documents them; `simulated/` has a twin of each, with the same signature.
#pragma once

#include "tegula/isa/target.hpp"  // IWYU pragma: export

#if TEGULA_ON_GPU
#include "tegula/isa/nvidia/asynchronous.hpp"
#include "tegula/isa/nvidia/math.hpp"
#include "tegula/isa/nvidia/matrix.hpp"
#include "tegula/isa/nvidia/memory.hpp"
#include "tegula/isa/nvidia/thread.hpp"
#include "tegula/isa/nvidia/warp_group_mma.hpp"
#else
#include "tegula/isa/simulated/asynchronous.hpp"
#include "tegula/isa/simulated/math.hpp"
#include "tegula/isa/simulated/matrix.hpp"
#include "tegula/isa/simulated/memory.hpp"
#include "tegula/isa/simulated/thread.hpp"
#include "tegula/isa/simulated/warp_group_mma.hpp"
#endif
