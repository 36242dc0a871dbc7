// AMD's backward pass without its pins. test_attention_code.py counts its copies of registers beside the shipped one's.

#include "kernels/attention/cdna/pinned.hpp"

#if !TEGULA_ON_GPU
#include <gtest/gtest.h>
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {

template <bool Pins>
using Backward = attending::PinnedBackward<bf16, attending::Role::by_keys, 128, Pins>;

#if TEGULA_ON_GPU
TEGULA_KERNEL(unpinned_attention, Backward<false>);
#else
TEST(UnpinnedAttention, HasTheShippedKernelsThreadsAndSharedMemory) {
  EXPECT_EQ(Backward<false>::threads, Backward<true>::threads);
  EXPECT_EQ(shared_bytes<Backward<false>::Shared>, shared_bytes<Backward<true>::Shared>);
}
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
