// Conversions, and the special function unit.

#include <cmath>
#include <limits>

#include "isa/probe.hpp"
#include "tegula/isa/words.hpp"

#if !TEGULA_ON_GPU
#include "isa/compare.hpp"
#endif

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace twins {

enum class Function : std::uint8_t {
  narrow_bf16,
  narrow_fp16,
  widen_bf16,
  widen_fp16,
  exp2,
  log2,
  reciprocal,
  rsqrt,
  maximum,
  dot_bytes
};

// A word of output for each pair of words of input.
struct Elementwise : Probe<128> {
  struct Arguments {
    Buffers io;
    Function function;
    unsigned count;
  };

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    for (unsigned i = place(); i < in.count; i += threads) {
      const auto x = get<float>(in.io.in, 2 * i);
      const auto y = get<float>(in.io.in, 2 * i + 1);
      const auto give = [&](auto result) { put(in.io.out, i, result); };
      switch (in.function) {
        case Function::narrow_bf16: give(isa::narrow_pair<bf16>(x, y)); break;
        case Function::narrow_fp16: give(isa::narrow_pair<fp16>(x, y)); break;
        case Function::widen_bf16: give(isa::widen(get<bf16>(in.io.in, 4 * i))); break;
        case Function::widen_fp16: give(isa::widen(get<fp16>(in.io.in, 4 * i))); break;
        case Function::exp2: give(isa::exp2(x)); break;
        case Function::log2: give(isa::log2(x)); break;
        case Function::reciprocal: give(isa::reciprocal(x)); break;
        case Function::rsqrt: give(isa::rsqrt(x)); break;
        case Function::maximum: give(isa::maximum(x, y)); break;
        case Function::dot_bytes:
          give(isa::dot_bytes(get<std::uint32_t>(in.io.in, 2 * i), get<std::uint32_t>(in.io.in, 2 * i + 1), ~i));
          break;
      }
    }
  }
};

struct WordOperations : Probe<256> {
  static TEGULA_DEVICE void run(const Buffers& io, Shared /*shared*/) {
    namespace detail = tegula::detail;
    detail::WideInt<5> sum;
    detail::WideInt<5> other;
    TEGULA_UNROLL
    for (int i = 0; i < 5; ++i) {
      sum.words[i] = get(io.in, 10 * place() + i);
      other.words[i] = get(io.in, 10 * place() + 5 + i);
    }
    const auto [a, b, c, d, e] = sum.words;
    record(io, 0, detail::select_bits(d, detail::funnel_left(a, b, c), e));
    record(io, 1,
           detail::keep_and_set(detail::pick_bytes<0x7250>(a, e), b, c) ^ detail::push_bytes(d, a >> 24U, c >> 24U));
    record(io, 2, detail::with_sign_of(a, static_cast<int>(b)) ^ detail::small_remainder<253>(e >> 10U));
    const std::int64_t total =
        detail::multiply_add(static_cast<int>(a), static_cast<int>(b), static_cast<int>(c) * std::int64_t{d / 2});
    record(io, 3, static_cast<Word>(total));
    record(io, 4, static_cast<Word>(total >> 32));
    detail::WideInt<5> difference = sum;
    detail::add_words(sum, other);
    detail::subtract_words(difference, other);
    TEGULA_UNROLL
    for (int i = 0; i < 5; ++i) {
      put(io.out, 5 * threads + 10 * place() + i, sum.words[i]);
      put(io.out, 5 * threads + 10 * place() + 5 + i, difference.words[i]);
    }
  }
};

TEGULA_KERNEL(probe_elementwise, Elementwise);
TEGULA_KERNEL(probe_word_operations, WordOperations);

#if !TEGULA_ON_GPU
class NumberTwins : public Twins {
 protected:
  using Limits = std::numeric_limits<float>;

  template <class T>
  static Words compare_on(const Words& pairs, Function function, const char* name, const Excuse<T>& excuse) {
    const unsigned count = pairs.size() / 2;
    const auto start = [&](const Buffers& io, Device on) {
      launch({probe_elementwise, {}, Elementwise::Arguments{io, function, count}}, on);
    };
    return compare<T>(pairs, {.sections = {name}, .section_words = count, .is_of_pairs = true}, start, excuse);
  }

  /// Every pair of special values, then floats of any size, then floats near 1 and in the range of exp2.
  static std::vector<float> assorted_pairs() {
    std::vector<float> specials;
    for (const float x : {0.0F, Limits::denorm_min(), Limits::min() / 2, Limits::min(), 1.0F, 2.0F, 130.0F, 200.0F,
                          Limits::max(), Limits::infinity(), Limits::quiet_NaN()})
      specials.insert(specials.end(), {x, -x});
    std::vector<float> pairs;
    for (const float x : specials) {
      for (const float y : specials) pairs.insert(pairs.end(), {x, y});
    }
    for (const Word word : random_words(4096)) pairs.push_back(std::bit_cast<float>(word));
    for (const float scale : {0x1p-30F, 0x1p-24F}) {
      for (const Word word : random_words(4096)) pairs.push_back(static_cast<float>(static_cast<int>(word)) * scale);
    }
    return pairs;
  }

  template <class T>
  static void compare_narrowing(Function function, const char* name) {
    std::vector<float> pairs = assorted_pairs();
    // The tie beyond each value of T, the last of which overflows, and the floats on both sides of it.
    for (Word bits = 0; bits < 0x10000; ++bits) {
      const auto value = [](Word of) { return static_cast<float>(T::from_bits(of)); };
      const float tie = value(bits) + (value(bits | 1U) - value(bits & ~1U)) / 2;
      pairs.insert(pairs.end(), {tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
    }
    compare_on<Word>(bits_as<Word>(pairs), function, name, [](std::size_t /*index*/, Word twin, Word seen) {
      const auto is_nan = [](std::uint16_t bits) { return std::isnan(static_cast<float>(T::from_bits(bits))); };
      const auto agree = [&](std::uint16_t a, std::uint16_t b) { return a == b || (is_nan(a) && is_nan(b)); };
      return agree(twin, seen) && agree(twin >> 16U, seen >> 16U);
    });
  }

  static bool both_nan(std::size_t /*index*/, float twin, float seen) { return std::isnan(twin) && std::isnan(seen); }

  /// The error is relative to the result, or to `floor` if that is more. A zero is then exact, with its sign.
  static void compare_within(Function function, const char* name, double error, float floor = 0) {
    compare_on<float>(bits_as<Word>(assorted_pairs()), function, name, [&](std::size_t index, float twin, float seen) {
      if (!std::isfinite(twin)) return both_nan(index, twin, seen);
      return std::abs(double{twin} - seen) < error * std::max(std::abs(twin), floor);
    });
  }
};

TEST_P(NumberTwins, NarrowToNearestEven) {
  compare_narrowing<bf16>(Function::narrow_bf16, "narrow_pair<bf16>");
  compare_narrowing<fp16>(Function::narrow_fp16, "narrow_pair<fp16>");
}

TEST_P(NumberTwins, WidenEveryValue) {
  Words pairs;
  for (Word bits = 0; bits < 0x10000; ++bits) pairs.insert(pairs.end(), {bits, 0});
  compare_on<float>(pairs, Function::widen_bf16, "widen<bf16>", both_nan);
  compare_on<float>(pairs, Function::widen_fp16, "widen<fp16>", both_nan);
}

TEST_P(NumberTwins, ApproximateWithinTheManualsError) {
  // The PTX manual's bound for each instruction, and one more unit in the last place for the twin's own error.
  constexpr double unit = Limits::epsilon();
  compare_within(Function::exp2, "exp2", 2 * unit + unit);
  compare_within(Function::log2, "log2", 2 * unit + unit, 1);
  compare_within(Function::reciprocal, "reciprocal", unit + unit);
  compare_within(Function::rsqrt, "rsqrt", std::exp2(-22.9) + unit);
}

TEST_P(NumberTwins, TakeTheMaximumOfAnyPair) {
  compare_on<float>(bits_as<Word>(assorted_pairs()), Function::maximum, "maximum", both_nan);
}

TEST_P(NumberTwins, SumTheProductsOfBytes) {
  EXPECT_EQ(compare_on<Word>({0x01ff0203, 0x05ff0607}, Function::dot_bytes, "dot_bytes", {}),
            Words{5 + 255 * 255 + 12 + 21 - 1});
  compare_on<Word>(random_words(4096), Function::dot_bytes, "dot_bytes", {});
}

TEST_P(NumberTwins, ShiftMaskMultiplyAndCarry) {
  Words words = random_words(10 * WordOperations::threads);
  // A carry through every word.
  std::ranges::copy(Words{~0U, ~0U, ~0U, ~0U, 6, 1, 0, 0, 0, 0}, words.begin());
  // The one number whose negation wraps.
  words[10] = words[11] = 1U << 31U;
  Output output{{"funnel_left, select_bits", "pick_bytes, keep_and_set, push_bytes", "with_sign_of, small_remainder",
                 "multiply_add, low", "multiply_add, high"},
                WordOperations::threads};
  output.sections.resize(15, "add_words and subtract_words");
  const Words got = compare(words, output, plainly(probe_word_operations));
  const auto sum = got.begin() + 5 * WordOperations::threads;
  EXPECT_EQ(Words(sum, sum + 5), (Words{0, 0, 0, 0, 7}));
}

TEST_P(NumberTwins, RankPositiveZeroAboveNegativeZero) {
  const Words zeros = bits_as<Word>(std::vector{-0.0F, 0.0F, 0.0F, -0.0F});
  EXPECT_EQ(compare_on<float>(zeros, Function::maximum, "maximum", {}), Words(2, 0));
}

INSTANTIATE_TEST_SUITE_P(Isa, NumberTwins, both_devices(), device_label);
#endif

}  // namespace twins
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
