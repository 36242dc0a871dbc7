// Blackwell's tensor memory, and the matrix unit that works in it (tcgen05), for one block at a time. The sections that
// are named are the PTX manual's.
#pragma once

#include <array>
#include <cstdint>

#include "tegula/isa/target.hpp"
#include "tegula/layout/instruction_descriptor.hpp"

namespace tegula {
inline namespace TEGULA_TARGET {
namespace isa {

using tegula::detail::TensorAddress;
using tegula::detail::TensorKind;

/// A warp waits for `columns`, a power of two from 32 to 512, and puts their address in shared memory. The block can
/// then allocate no more. See "Tensor Memory Allocation and Management Instructions".
TEGULA_DEVICE void tensor_allocate(SharedAddress slot, int columns, Site /*site*/) {
  asm volatile(
      "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;"
      " tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::"r"(slot),
      "r"(columns)
      : "memory");
}

/// A warp must call it before the block ends.
TEGULA_DEVICE void tensor_free(TensorAddress first, int columns, Site /*site*/) {
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(first.bits), "r"(columns) : "memory");
}

/// Orders this thread's later products, copies, loads and stores after all that it has waited for. See "Specialized
/// Inter-thread Synchronization for tcgen05 instructions".
TEGULA_DEVICE void tensor_fence_after_waits(Site /*site*/) {
  asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

/// Orders the loads and stores that it has waited for before its later arrivals.
TEGULA_DEVICE void tensor_fence_before_arrivals(Site /*site*/) {
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
}

/// One thread starts sum = a·bᵀ (+ sum). Row r of the sum is lane r ("Layout D"). It follows the thread's earlier
/// products and copies; see "Pipelined tcgen05 Instructions".
template <TensorKind kind>
TEGULA_DEVICE void tensor_mma(TensorAddress sum, std::uint64_t a, std::uint64_t b, std::uint32_t instruction,
                              bool accumulate, Site /*site*/) {
#define TEGULA_MMA(name)                                                                           \
  if constexpr (kind == TensorKind::name)                                                          \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %4, 0; tcgen05.mma.cta_group::1.kind::" #name \
               " [%0], %1, %2, %3, keep; }" ::"r"(sum.bits),                                       \
               "l"(a), "l"(b), "r"(instruction), "r"(int{accumulate})                              \
               : "memory")
  TEGULA_MMA(f16);
  TEGULA_MMA(f8f6f4);
  TEGULA_MMA(i8);
#undef TEGULA_MMA
}

/// The scales of line r are a word, r / 32 columns past the address, in lane r mod 32 of each 32 lanes. See "Scale
/// Factor A ID" and "Scale Factor B ID".
template <TensorKind kind>
TEGULA_DEVICE void tensor_scaled_mma(TensorAddress sum, std::uint64_t a, std::uint64_t b, std::uint32_t instruction,
                                     TensorAddress a_scales, TensorAddress b_scales, bool accumulate, Site /*site*/) {
#define TEGULA_MMA(name, count)                                                                               \
  if constexpr (kind == TensorKind::name)                                                                     \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %6, 0; tcgen05.mma.cta_group::1.kind::" #name            \
               ".block_scale.scale_vec::" count " [%0], %1, %2, %3, [%4], [%5], keep; }" ::"r"(sum.bits),     \
               "l"(a), "l"(b), "r"(instruction), "r"(a_scales.bits), "r"(b_scales.bits), "r"(int{accumulate}) \
               : "memory")
  TEGULA_MMA(mxf8f6f4, "1X");
  TEGULA_MMA(mxf4, "2X");
  TEGULA_MMA(mxf4nvf4, "4X");
#undef TEGULA_MMA
}

/// One thread starts to copy 32 lines of 16 bytes from shared memory into four columns, of each 32 lanes. It does not
/// wait for earlier products that read those.
TEGULA_DEVICE void tensor_copy_scales(TensorAddress to, std::uint64_t from, Site /*site*/) {
  asm volatile("tcgen05.cp.cta_group::1.32x128b.warpx4 [%0], %1;" ::"r"(to.bits), "l"(from) : "memory");
}

/// Arrives at a barrier once all of this thread's products and copies are done.
TEGULA_DEVICE void tensor_commit(SharedAddress barrier, Site /*site*/) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(barrier) : "memory");
}

/// Likewise, in each block of the cluster whose bit is set in `blocks`.
TEGULA_DEVICE void tensor_commit_to(SharedAddress barrier, std::uint16_t blocks, Site /*site*/) {
  asm volatile(
      "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%0], %1;" ::"r"(
          barrier),
      "h"(blocks)
      : "memory");
}

/// A warp starts to load 16 lanes by 64 columns, which then lie as a register tile's do ("Matrix fragments for shape
/// 16x256b"). Warp w of a warp group reaches only the 32 lanes from 32·w on ("Access restrictions").
TEGULA_DEVICE void tensor_load(std::array<std::uint32_t, 32>& words, TensorAddress from, Site /*site*/) {
#define TEGULA_FOUR(i) "=r"(words[i]), "=r"(words[(i) + 1]), "=r"(words[(i) + 2]), "=r"(words[(i) + 3])
  asm volatile(
      "tcgen05.ld.sync.aligned.16x256b.x8.b32 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"
      " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, [%32];"
      : TEGULA_FOUR(0), TEGULA_FOUR(4), TEGULA_FOUR(8), TEGULA_FOUR(12), TEGULA_FOUR(16), TEGULA_FOUR(20),
        TEGULA_FOUR(24), TEGULA_FOUR(28)
      : "r"(from.bits)
      : "memory");
#undef TEGULA_FOUR
}

/// A warp starts to store four columns of its 32 lanes, a lane from each thread ("Matrix fragments for shape 32x32b").
TEGULA_DEVICE void tensor_store(TensorAddress to, const Quad& words, Site /*site*/) {
  asm volatile("tcgen05.st.sync.aligned.32x32b.x4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to.bits), "r"(words[0]),
               "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

TEGULA_DEVICE void tensor_load_wait(Site /*site*/) { asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory"); }
TEGULA_DEVICE void tensor_store_wait(Site /*site*/) { asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory"); }

}  // namespace isa
}  // namespace TEGULA_TARGET
}  // namespace tegula
