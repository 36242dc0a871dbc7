// AMD's backward pass without its pins. test_attention_code.py counts its copies of registers beside the shipped one's.

#include "kernels/attention/cdna/pinned.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {

#if TEGULA_ON_GPU
TEGULA_KERNEL(unpinned_attention, attending::PinnedBackward<bf16, attending::Role::by_keys, 128, false>);
#endif

}  // namespace TEGULA_TARGET
}  // namespace tegula::test
