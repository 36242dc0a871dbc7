// Quantising and dequantising in one pass, where the values are contiguous.

#include <array>

#include "kernels/quantized/conversion/device_machine.hpp"
#include "kernels/quantized/conversion/stages.hpp"
#include "kernels/quantized/conversion/value_stages.hpp"
#include "kernels/quantized/conversion/widener.hpp"

namespace tegula::kernels {
inline namespace TEGULA_TARGET {

/// A block of threads takes one patch.
struct Runs {
  using Arguments = quantized::Conversion;
  using Patches = quantized::Patches;
  struct Shared {};
  static constexpr int threads = Patch::threads;
  static constexpr int blocks = 4;
  static constexpr bool starts_early = true;
};

/// Lanes share a block of the format. The values are contiguous along the lines, or else across them. The patches cover
/// the scales' padding too. There the values are zeros, and so their scale is.
template <bool IsAlong>
struct QuantizeRuns : Runs {
  /// From one of those lanes to the next.
  static constexpr unsigned next = IsAlong ? 1 : 8;

  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const quantized::CodedLines& coded = in.coded;
    const Patches::Spot spot = in.patches.spot(block_index().x, isa::thread_index());
    const std::int64_t length = spot.line < coded.lines ? coded.length : 0;
    wait_for_earlier_launches();

    std::array<quantized::Values, Patches::pieces> x{};
    in.values.visit_type([&](const auto* values) {
      TEGULA_UNROLL
      for (int piece = 0; piece < Patches::pieces; ++piece) {
        if (const std::int64_t first = spot.first + piece * Patches::gap; first < length) {
          const auto* const line = values + (spot.entry.a + spot.line * in.values.line_stride);
          if constexpr (IsAlong) {
            x[piece] = quantized::ValueLines::load_whole<DeviceMachine>(line + first);
          } else {
            x[piece] = in.values.load_apart<DeviceMachine>(line + first * in.values.step, quantized::piece_length);
          }
        }
      }
    });

    std::array<quantized::Codes, Patches::pieces> codes{};
    std::uint32_t scales = 0;
    quantized::with_coder<DeviceMachine>(coded, [&]<class Coder>(const Coder& coder) {
      TEGULA_UNROLL
      for (int piece = 0; piece < Patches::pieces; ++piece) {
        const auto scale = coder.choose(Coder::length == 32 ? largest_of<0, 8, next, 2 * next>(x[piece])
                                                            : largest_of<0, 8, next>(x[piece]));
        codes[piece] = coder.piece(scale, x[piece]);
        scales |= scale.byte << (8 * piece);
      }
    });

    TEGULA_UNROLL
    for (int piece = 0; piece < Patches::pieces; ++piece) {
      if (const std::int64_t first = spot.first + piece * Patches::gap; first < length)
        coded.store<DeviceMachine>(spot.entry.b + spot.line * coded.line_stride, first, codes[piece]);
    }
    if (spot.line < coded.padded_lines()) store_scales(coded, spot, scales, length);
  }

  /// The lanes that share blocks also share out the stores.
  static TEGULA_DEVICE void store_scales(const quantized::CodedLines& coded, const Patches::Spot& spot,
                                         std::uint32_t scales, std::int64_t length) {
    const int sharers = detail::block_length(coded.scales.format) / quantized::piece_length;
    std::uint8_t* const line = coded.scales.data + (spot.entry.out + coded.scales.offset_of(spot.line));
    TEGULA_ROLLED
    for (int piece = static_cast<int>(isa::thread_index() / next) & (sharers - 1); piece < Patches::pieces;
         piece += sharers) {
      const std::int64_t block = coded.block_of(spot.first + piece * Patches::gap);
      if (block >= coded.scales.map.blocks) break;
      // A faulty tensor scale would make NaN even of zeros.
      const bool is_padding = block > coded.block_of(length - 1);
      DeviceMachine::store(line + coded.scales.map.of_block(block),
                           static_cast<std::uint8_t>(is_padding ? 0 : scales >> (8 * piece)));
    }
  }
};

struct DequantizeRuns : Runs {
  static TEGULA_DEVICE void run(const Arguments& in, Shared /*shared*/) {
    const Patches::Spot spot = in.patches.spot(block_index().x, isa::thread_index());
    wait_for_earlier_launches();
    if (spot.line >= in.coded.lines) return;
    if (in.coded.is_packed()) return widen<true>(in, spot);
    widen<false>(in, spot);
  }

  template <bool IsPacked>
  static TEGULA_DEVICE void widen(const Arguments& in, const Patches::Spot& spot) {
    using Codes = Widener<IsPacked>;
    using Stored = typename Codes::Stored;
    const quantized::CodedLines& coded = in.coded;
    const Codes widener(coded.scales.format, coded.form);
    const auto left = static_cast<int>(exact::lesser(coded.length - spot.first, std::int64_t{Patches::length}));
    const auto each_piece = [&](const auto& visit) {
      TEGULA_UNROLL
      for (int piece = 0; piece < Patches::pieces; ++piece) {
        if (piece * Patches::gap < left) visit(piece);
      }
    };

    const auto* const line =
        reinterpret_cast<const Stored*>(coded.data + (spot.entry.b + spot.line * coded.line_stride));
    // The gaps take other bits of a block's number than the lanes do, so their offsets add in every layout.
    const std::uint8_t* const line_scales = coded.scales.data + (spot.entry.out + coded.scales.offset_of(spot.line) +
                                                                 coded.scales.map.of_block(coded.block_of(spot.first)));
    std::array<Stored, Patches::pieces> stored{};
    std::array<std::uint32_t, Patches::pieces> scales{};
    each_piece([&](int piece) {
      stored[piece] = DeviceMachine::load(line + (spot.first + piece * Patches::gap) / quantized::piece_length);
      scales[piece] =
          DeviceMachine::load(line_scales + coded.scales.map.of_block(coded.block_of(piece * Patches::gap)));
    });

    in.values.visit_type([&]<class T>(T* values) {
      // Knowing this for a T's address, nvcc would store the first piece word by word.
      T* const to = isa::opaque(values + (spot.entry.a + spot.line * in.values.line_stride + spot.first));
      each_piece([&](int piece) {
        const typename Codes::Pairs pairs = widener.unscaled(stored[piece]);
        quantized::Values x{};
        TEGULA_UNROLL
        for (int i = 0; i < quantized::piece_length; ++i) {
          const int half = Codes::half_of(i);
          x[i] = detail::float_of(half % 2 == 0 ? pairs[half / 2] << 16U : pairs[half / 2] & 0xffff0000U);
        }
        coded.scale<DeviceMachine>(x, scales[piece], dtype_of<T>);
        quantized::ValueLines::store_whole<DeviceMachine>(to + piece * Patches::gap, x);
      });
    });
  }
};

TEGULA_KERNEL(quantize_runs, QuantizeRuns<true>);
TEGULA_KERNEL(quantize_across_runs, QuantizeRuns<false>);
TEGULA_KERNEL(dequantize_runs, DequantizeRuns);

}  // namespace TEGULA_TARGET

#if !TEGULA_ON_GPU
template <>
quantized::RunKernels run_kernels<isa::Facts::id>() {
  return {&quantize_runs, &quantize_across_runs, &dequantize_runs};
}
#endif

}  // namespace tegula::kernels
