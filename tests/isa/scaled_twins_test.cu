// The twins of the block-scaled instructions, against the layouts in ROCm's sources and in CUTLASS 4.2's.

#include "tegula/tile.hpp"

#if !TEGULA_ON_GPU
#include <cmath>
#include <random>

#include "sim/sketch.hpp"
#include "tegula/isa/scaled_mfma.hpp"
#include "tegula/isa/scaled_mma.hpp"
#include "tile/product_kernel.hpp"

namespace tegula::test {
inline namespace TEGULA_TARGET {
namespace {

/// Sixteen lines of 128 whole numbers, each block of which has a scale of 1, 2 or 4.
template <Format format>
struct Lines {
  static constexpr int bits = 8 / detail::codes_in_byte(format);
  static constexpr int block = detail::block_length(format);

  explicit Lines(unsigned seed) {
    std::mt19937 random(seed);
    for (int& value : values) value = static_cast<int>(random() % 9) - 4;
    for (int& exponent : exponents) exponent = static_cast<int>(random() % 3);
  }

  /// The codes from k on.
  [[nodiscard]] std::uint32_t word(int line, int k) const {
    std::uint32_t codes = 0;
    for (int i = 0; i < 32 / bits; ++i)
      codes |= detail::CodeForm::of(format).encode(static_cast<float>(values.at(128 * line + k + i))) << i * bits;
    return codes;
  }

  [[nodiscard]] std::uint32_t scale(int line, int index) const {
    return format == Format::nvfp4 ? (7 + exponents.at(8 * line + index)) << 3 : 127 + exponents.at(8 * line + index);
  }

  [[nodiscard]] int at(int line, int k) const {
    return values.at(128 * line + k) * (1 << exponents.at(8 * line + k / block));
  }

  std::array<int, std::size_t{16} * 128> values{};
  std::array<int, std::size_t{16} * 8> exponents{};
};

template <Format A, Format B>
int sum_at(const Lines<A>& a, const Lines<B>& b, Position at, int depth) {
  int sum = 1000;
  for (int k = 0; k < depth; ++k) sum += a.at(at.row, k) * b.at(at.col, k);
  return sum;
}

/// The scales are put in the upper bytes of their words, where there is room, and NaN in all the other bytes.
template <Format A, Format B>
  requires(isa::FactsFor<Lines<A>>::lanes == 32)
void check_lane(const Lines<A>& a, const Lines<B>& b, int lane) {
  constexpr int depth = 256 / Lines<A>::bits;
  constexpr int first = 4 - depth / Lines<A>::block;
  const auto words = [&](const auto& lines) {
    std::array<std::uint32_t, 4> all{};
    for (int i = 0; i < 4; ++i) all.at(i) = lines.word(lane / 4 + i % 2 * 8, lane % 4 * depth / 8 + i / 2 * depth / 2);
    return all;
  };
  const auto scales = [&](const auto& lines, int line, bool is_read) {
    std::uint32_t word = ~0U;
    for (int byte = first; byte < 4 && is_read; ++byte) word ^= (255 ^ lines.scale(line, byte - first)) << 8 * byte;
    return word;
  };
  std::array<float, 8> sum{};
  sum.fill(1000);
  isa::scaled_mma<A, B>(sum.data(), words(a).data(), words(b).data(),
                        {scales(a, lane / 4 + lane % 2 * 8, lane % 4 < 2),
                         {scales(b, lane / 4, lane % 4 == 0), scales(b, lane / 4 + 8, lane % 4 == 0)}},
                        first, {});
  for (int i = 0; i < 8; ++i)
    EXPECT_EQ(sum.at(i), sum_at(a, b, {lane / 4 + i / 2 % 2 * 8, lane % 4 * 2 + i % 2 + i / 4 * 8}, depth));
}

template <Format A, Format B>
  requires(isa::FactsFor<Lines<A>>::lanes == 64)
void check_lane(const Lines<A>& a, const Lines<B>& b, int lane) {
  const auto operand = [&]<Format format>(const Lines<format>& lines, int byte) {
    isa::ScaledOperand mine{{}, {}, ~0U ^ (255 ^ lines.scale(lane % 16, lane / 16)) << 8 * byte};
    for (int i = 0; i < 4; ++i) {
      mine.first.at(i) = lines.word(lane % 16, (4 * (lane / 16) + i) * 32 / Lines<format>::bits);
      if (format != Format::mxfp4) mine.second.at(i) = lines.word(lane % 16, 64 + 16 * (lane / 16) + 4 * i);
    }
    return mine;
  };
  isa::Registers<float, 4> sum{1000, 1000, 1000, 1000};
  isa::scaled_mfma<A, B, 1, 2>(sum, operand(a, 1), operand(b, 2), {});
  for (int i = 0; i < 4; ++i) EXPECT_EQ(sum.at(i), sum_at(a, b, {4 * (lane / 16) + i, lane % 16}, 128));
}

template <Format A, Format B>
void check() {
  const Lines<A> a(1);
  const Lines<B> b(2);
  EXPECT_EQ(sketches::verdict<1>([&] { check_lane(a, b, static_cast<int>(Warp::thread())); }), sketches::passes);
}

#define TEGULA_PLAIN_TEST(suite, name) TEST(suite, name)
TEGULA_PLAIN_TEST(TEGULA_SUITE(ScaledTwins), HaveThePublishedLayouts) {
  using enum Format;
  check<mxfp8, mxfp8_e5m2>();
  check<mxfp4, mxfp4>();
  check<isa::is_cdna ? mxfp4 : nvfp4, isa::is_cdna ? mxfp8 : nvfp4>();
}

}  // namespace
}  // namespace TEGULA_TARGET
}  // namespace tegula::test
#endif
