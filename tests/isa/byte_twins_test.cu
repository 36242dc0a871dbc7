// Products of 8-bit operands, and the marks by which one block hands a sum to another.

#include <array>
#include <cmath>

#include "isa/probe.hpp"
#include "tegula/isa/fp8_mma.hpp"
#include "tegula/layout/matrix_descriptor.hpp"

#if !TEGULA_ON_GPU
#include "isa/compare.hpp"
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

// The input is 64 lines of A, then 64 of B, each of 128 bytes.
template <class A, class B>
struct ByteProduct : Probe<128, 16384> {
  static constexpr int sums = 32;

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    fill_shared(io.in, Shared::bytes);
    std::array<SumOf<A>, sums> sum{};
    isa::wgmma_fence({});
    TEGULA_UNROLL
    for (unsigned k = 0; k < 128; k += 32) {
      const auto describe = [&](unsigned first) {
        return detail::MatrixDescriptor{at(first + k), 16, 1024, 128}.encode();
      };
      isa::wgmma<A, 64, false, false, B>(sum.data(), describe(0), describe(Shared::bytes / 2), k > 0, {});
    }
    isa::wgmma_commit({});
    isa::wgmma_wait<0>({});
    TEGULA_UNROLL
    for (int i = 0; i < sums; ++i) put(io.out, sums * place() + i, isa::read_sum(sum[i], {}));
  }
};

// The input is each lane's four words of A, and then of B.
struct WarpFp8Product : Probe<32> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    const auto a = get<Chunk>(io.in, place());
    const auto b = get<Chunk>(io.in, threads + place());
    std::array<float, 8> sum{};
    isa::mma_e4m3(sum.data(), &a.values[0], &b.values[0], {});
    TEGULA_UNROLL
    for (int i = 0; i < 8; ++i) put(io.out, 8 * place() + i, sum[i]);
  }
};

// Each block adds its input to what the one before it wrote. The marks follow the input.
struct Marks : Probe<32> {
  static constexpr unsigned blocks = 6;
  static constexpr std::uint64_t mark = 0x0123'4567'89ab'cdef;

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    auto* marks = reinterpret_cast<std::uint64_t*>(io.in) + blocks * threads / 2 + isa::block_index().x;
    Word sum = get(io.in, place());
    if (isa::block_index().x > 0) {
      isa::acquire_equal(marks - 1, mark, {});
      sum += get(io.out, (place() - threads) ^ 1U);
    }
    record(io, 0, sum);
    isa::sync_warp({});
    isa::release_store(marks, mark, {});
  }
};

TEGULA_KERNEL(probe_wgmma_e4m3, ByteProduct<fp8_e4m3, fp8_e4m3>);
TEGULA_KERNEL(probe_wgmma_e5m2, ByteProduct<fp8_e5m2, fp8_e5m2>);
TEGULA_KERNEL(probe_wgmma_e4m3_e5m2, ByteProduct<fp8_e4m3, fp8_e5m2>);
TEGULA_KERNEL(probe_wgmma_e5m2_e4m3, ByteProduct<fp8_e5m2, fp8_e4m3>);
TEGULA_KERNEL(probe_wgmma_int8, ByteProduct<std::int8_t, std::int8_t>);
TEGULA_KERNEL(probe_mma_e4m3, WarpFp8Product);
TEGULA_KERNEL(probe_marks, Marks);

#if !TEGULA_ON_GPU
class ByteTwins : public Twins {
 protected:
  static constexpr int operand_bytes = 8192;
  static constexpr std::size_t sums = std::size_t{64} * 64;

  /// Integers of up to 8 keep every sum within 14 bits, and so exact.
  template <class A, class B>
  static void compare_fp8(const Kernel& kernel) {
    std::mt19937 random(1);
    std::vector<std::uint8_t> codes;
    for (int i = 0; i < 2 * operand_bytes; ++i) {
      const double value = static_cast<double>(random() % 17) - 8;
      codes.push_back(i < operand_bytes ? A(value).bits() : B(value).bits());
    }
    compare<float>(bits_as<Word>(codes), {{kernel.name}, sums}, plainly(kernel),
                   [](std::size_t /*index*/, float twin, float seen) { return twin == seen; });
  }
};

TEST_P(ByteTwins, MultiplyEachPairOfFp8Formats) {
  compare_fp8<fp8_e4m3, fp8_e4m3>(probe_wgmma_e4m3);
  compare_fp8<fp8_e5m2, fp8_e5m2>(probe_wgmma_e5m2);
  compare_fp8<fp8_e4m3, fp8_e5m2>(probe_wgmma_e4m3_e5m2);
  compare_fp8<fp8_e5m2, fp8_e4m3>(probe_wgmma_e5m2_e4m3);
}

TEST_P(ByteTwins, AWarpMultipliesTheSmallestFp8Codes) {
  Words codes = random_words(256);
  for (Word& word : codes) word &= 0x8f8f8f8f;
  compare<float>(codes, {{"mma_e4m3"}, 256}, plainly(probe_mma_e4m3),
                 [](std::size_t /*index*/, float twin, float seen) { return twin == seen; });
}

TEST_P(ByteTwins, MultiplyInt8) {
  compare(random_words(operand_bytes / 2), {{"wgmma<int8>"}, sums}, plainly(probe_wgmma_int8));
}

TEST_P(ByteTwins, SeeWhatCameBeforeAMark) {
  constexpr std::size_t words = std::size_t{Marks::blocks} * Marks::threads;
  compare(random_words(words + std::size_t{2} * Marks::blocks), {{"release_store, acquire_equal"}, words},
          plainly(probe_marks, {Marks::blocks}));
}

INSTANTIATE_TEST_SUITE_P(Isa, ByteTwins, both_devices(), device_label);
#endif

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
