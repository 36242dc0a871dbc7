// The instructions that make and widen the block formats' codes.

#include "isa/probe.hpp"
#include "tegula/isa/codes.hpp"

#if !TEGULA_ON_GPU
#include "isa/compare.hpp"
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

struct CodeOperations : Probe<256> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const Word a = get(io.in, 2 * place());
    const Word b = get(io.in, 2 * place() + 1);
    record(io, 0, isa::spread_bytes<1, 3>(a, b));
    record(io, 1, isa::multiply_pairs(a, b));
    record(io, 2, isa::narrow_to_fp8<fp8_e4m3>(std::bit_cast<float>(a), std::bit_cast<float>(b)));
    record(io, 3, isa::narrow_to_fp8<fp8_e5m2>(std::bit_cast<float>(a), std::bit_cast<float>(b)));
  }
};

TEGULA_KERNEL(probe_code_operations, CodeOperations);

#if !TEGULA_ON_GPU
class CodeTwins : public Twins {};

TEST_P(CodeTwins, SpreadMultiplyAndNarrow) {
  // Every bfloat16 is the high half of some word, and so is every tie of both fp8 types.
  constexpr std::size_t pairs = 1 << 16;
  Words words = random_words(2 * pairs);
  for (Word i = 0; i < pairs; ++i) words[2 * i] = i << 16U | (i % 3 == 0 ? words[2 * i] & 0xffffU : 0);
  words[0] = 0x3fc08140;
  words[1] = 0xc4007e80;
  const auto differs_in_nans = [](std::size_t index, Word twin, Word seen) {
    const auto plain = [](Word half) { return (half & 0x7fffU) > 0x7f80 ? 0x7fffU : half & 0xffffU; };
    return index / pairs == 1 && plain(twin) == plain(seen) && plain(twin >> 16U) == plain(seen >> 16U);
  };
  const Words got = compare<Word>(words, {{"spread_bytes", "multiply_pairs", "e4m3", "e5m2"}, pairs},
                                  plainly(probe_code_operations, {pairs / CodeOperations::threads}), differs_in_nans);
  EXPECT_EQ(got[0], 0xffc4ff81);
  EXPECT_EQ(got[pairs], 0xc440c040) << "1.5 times -512, and -3 times 2^-126 times 2^126";
  EXPECT_EQ(got[2 * pairs], 0xfe3c) << "1.5, and -448";
  EXPECT_EQ(got[3 * pairs], 0xe03e) << "1.5, and -512";
}

INSTANTIATE_TEST_SUITE_P(Isa, CodeTwins, both_devices(), device_label);
#endif

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
