// The matrix instructions of a warp and of a warp group. Operands are raw registers and raw shared memory, so the
// layouts and the meaning of a descriptor are compared too.

#include <array>
#include <cmath>
#include <limits>

#include "isa/probe.hpp"
#include "tegula/layout/matrix_descriptor.hpp"

#if !TEGULA_ON_GPU
#include "isa/compare.hpp"
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

using detail::MatrixDescriptor;

// The input is a row of data for each thread, then the row that each loads, then the row that each stores.
struct MatrixMoves : Probe<64, 1024> {
  template <bool Transposed>
  static TEGULA_DEVICE void move(const Buffers& io, unsigned section) {
    fill_shared(io.in, Shared::bytes);
    const isa::Matrices loaded = isa::load_matrices<Transposed>(at(16 * get(io.in, 4 * threads + place())), {});
    put(io.out, section * threads + place(), Chunk{{loaded[0], loaded[1], loaded[2], loaded[3]}});
    isa::sync_block({});
    const auto mine = get<Chunk>(io.in, place());
    isa::store_matrices<Transposed>(at(16 * get(io.in, 5 * threads + place())),
                                    {mine.values[0], mine.values[1], mine.values[2], mine.values[3]}, {});
    isa::sync_block({});
    dump_shared(io.out + (section + 1) * 4 * threads, Shared::bytes);
    isa::sync_block({});
  }

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    move<false>(io, 0);
    move<true>(io, 2);
  }
};

// The input is each thread's A and B, then each thread's sum.
template <class T, class Sum, class Register, bool Backwards = false>
struct WarpProduct : Probe<128> {
  static constexpr int registers = isa::FragmentOf<T>::elements * sizeof(T) / sizeof(Register);

  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    std::array<Register, 2 * registers> operands{};
    std::array<Sum, 8> sum{};
    TEGULA_UNROLL
    for (int i = 0; i < 2 * registers; ++i) operands[i] = get<Register>(io.in, 2 * registers * place() + i);
    TEGULA_UNROLL
    for (int i = 0; i < 8; ++i) sum[i] = get<Sum>(io.in + sizeof(operands) / 4 * threads, 8 * place() + i);
    isa::mma<T, Backwards>(sum.data(), operands.data(), operands.data() + registers, {});
    TEGULA_UNROLL
    for (int i = 0; i < 8; ++i) put(io.out, 8 * place() + i, sum[i]);
  }
};

struct GroupArguments {
  Buffers io;
  std::uint64_t a;  ///< a descriptor, whose address counts from the start of shared memory
  std::uint64_t b;
  bool accumulate;
};

inline constexpr int a_bytes = 16 * 1024;
inline constexpr int operand_bytes = a_bytes + 56 * 1024;

// The input is the whole of shared memory, then each thread's sum.
template <class T, int N, bool ATransposed, bool BTransposed, bool AInRegisters = false>
struct WarpGroupProduct : Probe<128, operand_bytes> {
  using Arguments = GroupArguments;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    fill_shared(in.io.in, operand_bytes);
    const unsigned first = N / 2 * place();
    std::array<float, N / 2> sum{};
    TEGULA_UNROLL
    for (int i = 0; i < N / 2; ++i) isa::write_sum(sum[i], get<float>(in.io.in + operand_bytes / 4, first + i), {});
    const auto a = get<Chunk>(in.io.in, place());
    const std::uint64_t b = MatrixDescriptor::advance(in.b, at(0));
    isa::wgmma_fence({});
    if constexpr (AInRegisters) {
      isa::wgmma_from_registers<T, N, BTransposed>(sum.data(), a.values, b, in.accumulate, {});
    } else {
      isa::wgmma<T, N, ATransposed, BTransposed>(sum.data(), MatrixDescriptor::advance(in.a, at(0)), b, in.accumulate,
                                                 {});
    }
    isa::wgmma_commit({});
    isa::wgmma_wait<0>({});
    TEGULA_UNROLL
    for (int i = 0; i < N / 2; ++i) put(in.io.out, first + i, isa::read_sum(sum[i], {}));
  }
};

TEGULA_KERNEL(probe_matrix_moves, MatrixMoves);
TEGULA_KERNEL(probe_mma_bf16, WarpProduct<bf16, float, Word>);
TEGULA_KERNEL(probe_mma_fp16, WarpProduct<fp16, float, Word, true>);
TEGULA_KERNEL(probe_mma_int8, WarpProduct<std::int8_t, std::int32_t, Word>);
TEGULA_KERNEL(probe_mma_uint8, WarpProduct<std::uint8_t, std::int32_t, Word>);
TEGULA_KERNEL(probe_mma_double, WarpProduct<double, double, double>);
// Every width once, and each type with each pair of transposes once.
TEGULA_KERNEL(probe_wgmma_32, WarpGroupProduct<bf16, 32, false, false>);
TEGULA_KERNEL(probe_wgmma_64, WarpGroupProduct<fp16, 64, false, true>);
TEGULA_KERNEL(probe_wgmma_96, WarpGroupProduct<bf16, 96, true, false>);
TEGULA_KERNEL(probe_wgmma_128, WarpGroupProduct<fp16, 128, true, true>);
TEGULA_KERNEL(probe_wgmma_160, WarpGroupProduct<fp16, 160, false, false>);
TEGULA_KERNEL(probe_wgmma_192, WarpGroupProduct<bf16, 192, true, true>);
TEGULA_KERNEL(probe_wgmma_224, WarpGroupProduct<fp16, 224, true, false>);
TEGULA_KERNEL(probe_wgmma_256, WarpGroupProduct<bf16, 256, false, true>);
TEGULA_KERNEL(probe_wgmma_registers_8, WarpGroupProduct<bf16, 8, false, false, true>);
TEGULA_KERNEL(probe_wgmma_registers_16, WarpGroupProduct<bf16, 16, false, false, true>);
TEGULA_KERNEL(probe_wgmma_registers_32, WarpGroupProduct<bf16, 32, false, false, true>);
TEGULA_KERNEL(probe_wgmma_registers_64, WarpGroupProduct<bf16, 64, false, false, true>);
TEGULA_KERNEL(probe_wgmma_registers_128, WarpGroupProduct<fp16, 128, false, true, true>);
TEGULA_KERNEL(probe_wgmma_registers_256, WarpGroupProduct<bf16, 256, false, true, true>);

#if !TEGULA_ON_GPU
class MatrixTwins : public Twins {
 protected:
  /// For a probe whose input is `operands` of T and then `sums` of Sum.
  template <class T, class Sum>
  static void compare_products(const std::string& name, int operands, int sums, const Start& start) {
    const auto input = [&](const auto& shape) {
      std::mt19937 random(sums);
      std::normal_distribution<double> normal;
      std::vector<T> factors(operands);
      std::vector<Sum> addends(sums);
      std::ranges::generate(factors, [&] { return static_cast<T>(shape(normal(random))); });
      std::ranges::generate(addends, [&] { return static_cast<Sum>(shape(normal(random))); });
      Words words = bits_as<Word>(factors);
      std::ranges::copy(bits_as<Word>(addends), std::back_inserter(words));
      return words;
    };
    const std::size_t words = sums * sizeof(Sum) / 4;
    compare<Sum>(input([](double x) { return static_cast<int>(8 * x); }), {{name + ", integers"}, words}, start);

    // A sum has 17 terms. The unit may truncate each by an epsilon of the largest, and the twin rounds each product
    // and each addition by half of one. The product of the absolute values bounds them all.
    const auto bounds = bits_as<Sum>(observe(simulator, input([](double x) { return std::abs(x); }), words, start));
    compare<Sum>(input(std::identity{}), {{name + ", normal"}, words}, start, [&](std::size_t i, Sum twin, Sum seen) {
      return std::abs(twin - seen) <= 2 * 17 * std::numeric_limits<Sum>::epsilon() * bounds[i];
    });
  }

  /// An operand as a tile would hold it, or else with other strides and a later start.
  static std::uint64_t descriptor(unsigned address, unsigned rows, bool transposed, int swizzle, bool dense) {
    const unsigned eight_lines = 8 * swizzle;
    if (dense) return MatrixDescriptor{address, 2 * eight_lines, eight_lines, swizzle}.encode();
    if (transposed) return MatrixDescriptor{address + 1024, eight_lines, 16 * rows, swizzle}.encode();
    return MatrixDescriptor{address + swizzle - 32, 16, 2 * eight_lines, swizzle}.encode();
  }

  template <class T>
  static void compare_wgmma(const Kernel& kernel, int n, bool a_transposed, bool b_transposed) {
    for (const auto& [a_swizzle, b_swizzle] : {std::pair{32, 64}, {64, 128}, {128, 32}}) {
      for (const bool dense : {true, false}) {
        GroupArguments arguments{{},
                                 descriptor(0, 64, a_transposed, a_swizzle, dense),
                                 descriptor(a_bytes, n, b_transposed, b_swizzle, dense),
                                 dense == (a_swizzle == 64)};
        std::ostringstream name;
        name << kernel.name << ", a 0x" << std::hex << arguments.a << ", b 0x" << arguments.b << ", accumulate "
             << arguments.accumulate;
        compare_products<T, float>(name.str(), operand_bytes / 2, 64 * n, [&](const Buffers& io, Device on) {
          arguments.io = io;
          launch({kernel, {}, arguments}, on);
        });
      }
    }
  }
};

TEST_P(MatrixTwins, LoadAndStoreMatricesByAnyRows) {
  constexpr int rows = MatrixMoves::threads;
  Words in = random_words(4 * rows);
  // Loads may share a row; stores may not.
  for (const Word word : random_words(rows)) in.push_back(word % rows);
  for (int row = 0; row < rows; ++row) in.push_back(row);
  std::shuffle(in.end() - rows, in.end(), std::mt19937(rows));
  compare(in,
          {{"load_matrices<false>", "store_matrices<false>", "load_matrices<true>", "store_matrices<true>"}, 4 * rows},
          plainly(probe_matrix_moves));
}

TEST_P(MatrixTwins, MultiplyInAWarp) {
  constexpr int sums = 8 * 128;
  compare_products<bf16, float>("mma<bf16>", 2 * sums, sums, plainly(probe_mma_bf16));
  compare_products<fp16, float>("mma<fp16>", 2 * sums, sums, plainly(probe_mma_fp16));
  Words bits = random_words(2 * sums);
  // About half of these sums wrap.
  std::fill_n(bits.begin() + sums, sums / 2, std::numeric_limits<std::int32_t>::max());
  compare(bits, {{"mma<int8>"}, sums}, plainly(probe_mma_int8));
  compare(bits, {{"mma<uint8>"}, sums}, plainly(probe_mma_uint8));
  compare_products<double, double>("mma<double>", 2 * sums, sums, plainly(probe_mma_double));
}

TEST_P(MatrixTwins, MultiplyInAWarpGroupByAnyDescriptor) {
  compare_wgmma<bf16>(probe_wgmma_32, 32, false, false);
  compare_wgmma<fp16>(probe_wgmma_64, 64, false, true);
  compare_wgmma<bf16>(probe_wgmma_96, 96, true, false);
  compare_wgmma<fp16>(probe_wgmma_128, 128, true, true);
  compare_wgmma<fp16>(probe_wgmma_160, 160, false, false);
  compare_wgmma<bf16>(probe_wgmma_192, 192, true, true);
  compare_wgmma<fp16>(probe_wgmma_224, 224, true, false);
  compare_wgmma<bf16>(probe_wgmma_256, 256, false, true);
}

TEST_P(MatrixTwins, MultiplyInAWarpGroupFromRegisters) {
  compare_wgmma<bf16>(probe_wgmma_registers_8, 8, false, false);
  compare_wgmma<bf16>(probe_wgmma_registers_16, 16, false, false);
  compare_wgmma<bf16>(probe_wgmma_registers_32, 32, false, false);
  compare_wgmma<bf16>(probe_wgmma_registers_64, 64, false, false);
  compare_wgmma<fp16>(probe_wgmma_registers_128, 128, false, true);
  compare_wgmma<bf16>(probe_wgmma_registers_256, 256, false, true);
}

INSTANTIATE_TEST_SUITE_P(Isa, MatrixTwins, both_devices(), device_label);
#endif

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
