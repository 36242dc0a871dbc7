// The stages, as kernels/each.hpp has them, that pass over a tensor's values. The CPU shares this.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/patch.hpp"
#include "kernels/quantized/conversion/pieces.hpp"
#include "tegula/layout/batch.hpp"

namespace tegula::quantized {

using kernels::Patch;

/// Deals out a batch of matrices in patches of 16 lines. A thread takes four pieces of one line, 16 pieces apart.
struct Patches {
  static constexpr int pieces = 4;
  static constexpr int gap = Patch::lanes * piece_length;
  static constexpr int length = pieces * gap;

  struct Spot {
    BatchOffsets entry;
    std::int64_t line;
    std::int64_t first;
  };

  constexpr Patches(std::int64_t lines, std::int64_t elements, const Batch& batch, bool is_along_lines)
      : along(ceil_div(elements, length)),
        down(ceil_div(lines, Patch::lines)),
        threads(batch.size() * along * down * Patch::threads),
        runs_along_lines(is_along_lines),
        entries(batch) {}

  /// It divides in the type of `patch`.
  template <class Index>
  [[nodiscard]] constexpr Spot spot(Index patch, unsigned thread) const {
    // Neighbouring patches are neighbours in the values' memory.
    const auto near = static_cast<Index>(runs_along_lines ? along : down);
    const auto far = static_cast<Index>(runs_along_lines ? down : along);
    const Index band = patch / near;
    const Index entry = entries.rank == 0 ? 0 : band / far;
    const std::int64_t in_band = patch - band * near;
    const std::int64_t in_entry = band - entry * far;
    return {entries(entry),
            (runs_along_lines ? in_entry : in_band) * Patch::lines + Patch::line(thread, runs_along_lines),
            (runs_along_lines ? in_band : in_entry) * length + Patch::lane(thread, runs_along_lines) * piece_length};
  }

  [[nodiscard]] constexpr Spot spot(std::int64_t index) const {
    return spot(index / Patch::threads, index % Patch::threads);
  }

  std::int64_t along;
  std::int64_t down;
  std::int64_t threads;
  bool runs_along_lines;
  Batch entries;
};

/// The batch is a `ConversionProblem`'s.
struct Conversion {
  ValueLines values;
  CodedLines coded;
  Patches patches;

  [[nodiscard]] constexpr std::int64_t scales_to_write() const {
    return patches.entries.size() * coded.padded_lines() * coded.scales.map.blocks;
  }
};

/// At any strides. A thread takes one scale, with its block if it is no padding, and passes over that twice.
template <class Machine>
struct Quantize {
  using Arguments = Conversion;

  [[nodiscard]] constexpr std::int64_t count() const { return in.scales_to_write(); }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const CodedLines& coded = in.coded;
    const bool is_along = in.patches.runs_along_lines;
    const std::int64_t near = is_along ? coded.scales.map.blocks : coded.padded_lines();
    const std::int64_t far = is_along ? coded.padded_lines() : coded.scales.map.blocks;
    const std::int64_t line = is_along ? index / near % far : index % near;
    const std::int64_t block = is_along ? index % near : index / near % far;
    const BatchOffsets entry = in.patches.entries(index / near / far);
    std::uint8_t* const scale_at =
        coded.scales.data + (entry.out + coded.scales.offset_of(line) + coded.scales.map.of_block(block));
    if (line >= coded.lines || block >= coded.blocks()) return Machine::store(scale_at, std::uint8_t{0});

    const std::int64_t values_at = entry.a + line * in.values.line_stride;
    const std::int64_t codes_at = entry.b + line * coded.line_stride;
    const int length = detail::block_length(coded.scales.format);
    const auto each_piece = [&](const auto& visit) {
      Machine::rolled(length / piece_length, [&](int piece) {
        const std::int64_t first = block * length + piece * piece_length;
        if (const int count = inside(first, coded.length); count > 0)
          visit(first, in.values.load<Machine>(values_at + first * in.values.step, count));
      });
    };
    std::uint32_t largest = 0;
    each_piece([&](std::int64_t /*first*/, const Values& x) {
      each_index<piece_length>([&](int i) { largest = exact::greater(largest, detail::word_of(x[i]) & 0x7fffffffU); });
    });
    with_coder<Machine>(coded, [&](const auto& coder) {
      const detail::BlockScale scale = coder.choose(detail::float_of(largest));
      Machine::store(scale_at, static_cast<std::uint8_t>(scale.byte));
      each_piece(
          [&](std::int64_t first, const Values& x) { coded.store<Machine>(codes_at, first, coder.piece(scale, x)); });
    });
  }

  const Conversion& in;
};

template <class Machine>
struct Dequantize {
  using Arguments = Conversion;

  [[nodiscard]] constexpr std::int64_t count() const { return in.patches.threads; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const CodedLines& coded = in.coded;
    const Patches::Spot spot = in.patches.spot(index);
    if (spot.line >= coded.lines) return;
    const auto each_piece = [&](const auto& visit) {
      each_index<Patches::pieces>([&](int piece) {
        if (const std::int64_t first = spot.first + piece * Patches::gap; first < coded.length) visit(piece, first);
      });
    };

    // All are asked for before any is used.
    std::array<Codes, Patches::pieces> stored{};
    std::array<std::uint32_t, Patches::pieces> scales{};
    const std::int64_t scales_at = spot.entry.out + coded.scales.offset_of(spot.line);
    each_piece([&](int piece, std::int64_t first) {
      stored[piece] = coded.load<Machine>(spot.entry.b + spot.line * coded.line_stride, first);
      scales[piece] = Machine::load(coded.scales.data + (scales_at + coded.scales.map.of_block(coded.block_of(first))));
    });
    each_piece([&](int piece, std::int64_t first) {
      const Codes codes = coded.unpacked(stored[piece]);
      Values x{};
      each_index<piece_length>([&](int i) { x[i] = coded.form.decode(codes[i]); });
      coded.scale<Machine>(x, scales[piece], in.values.dtype);
      in.values.store<Machine>(spot.entry.a + spot.line * in.values.line_stride + first * in.values.step,
                               inside(first, coded.length), x);
    });
  }

  const Conversion& in;
};

/// `from` is the batch's `a`, and `to` its `out`.
struct Recasting {
  ValueLines from;
  ValueLines to;
  std::int64_t lines;
  std::int64_t length;
  /// Each line of float16 becomes its `HalfParts`: all the high ones, and then all the low.
  bool splits;
  Patches patches;
};

template <class Machine>
struct Recast {
  using Arguments = Recasting;

  [[nodiscard]] constexpr std::int64_t count() const { return in.patches.threads; }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    const Patches::Spot spot = in.patches.spot(index);
    Machine::rolled(spot.line < in.lines ? Patches::pieces : 0, [&](int piece) {
      const std::int64_t first = spot.first + piece * Patches::gap;
      const int count = inside(first, in.length);
      if (count == 0) return;
      const Values x =
          in.from.load<Machine>(spot.entry.a + spot.line * in.from.line_stride + first * in.from.step, count);
      Machine::rolled(in.splits ? 2 : 1, [&](int part) {
        Values y = x;
        each_index<piece_length>([&](int i) {
          const detail::HalfParts parts(x[i]);
          if (in.splits) y[i] = part == 0 ? parts.high : parts.low;
        });
        in.to.store<Machine>(spot.entry.out + spot.line * in.to.line_stride + part * in.length + first, count, y);
      });
    });
  }

  const Recasting& in;
};

struct Surveying {
  ValueLines values;
  std::int64_t lines;
  std::int64_t length;
  float* largest;  ///< one for each thread
  std::int64_t threads;
  Patches patches;
};

/// The first step to a tensor scale: each thread's largest finite magnitude.
template <class Machine>
struct Survey {
  using Arguments = Surveying;

  [[nodiscard]] constexpr std::int64_t count() const { return in.threads; }

  TEGULA_ANYWHERE void operator()(std::int64_t thread) const {
    std::uint32_t largest = 0;
    for (std::int64_t index = thread; index < in.patches.threads; index += in.threads) {
      const Patches::Spot spot = in.patches.spot(index);
      if (spot.line >= in.lines) continue;
      std::array<Values, Patches::pieces> x{};
      each_index<Patches::pieces>([&](int piece) {
        const std::int64_t first = spot.first + piece * Patches::gap;
        x[piece] = in.values.load<Machine>(spot.entry.a + spot.line * in.values.line_stride + first * in.values.step,
                                           inside(first, in.length));
      });
      each_index<Patches::pieces * piece_length>([&](int i) {
        const std::uint32_t size = detail::word_of(x[i / piece_length][i % piece_length]) & 0x7fffffffU;
        if (size < 0x7f800000U) largest = exact::greater(largest, size);
      });
    }
    Machine::store(in.largest + thread, detail::float_of(largest));
  }

  const Surveying& in;
};

struct Gathering {
  static constexpr int together = 64;

  const float* from;
  std::int64_t count;
  float* to;
};

/// The other steps. The one that leaves a single number makes that the tensor scale.
template <class Machine>
struct Gather {
  using Arguments = Gathering;

  [[nodiscard]] constexpr std::int64_t count() const { return ceil_div(in.count, Gathering::together); }

  TEGULA_ANYWHERE void operator()(std::int64_t index) const {
    float largest = 0;
    for (std::int64_t i = index; i < in.count; i += count())
      largest = exact::greater(largest, Machine::load(in.from + i));
    Machine::store(in.to + index, count() == 1 ? largest / detail::NvScaler::range : largest);
  }

  const Gathering& in;
};

}  // namespace tegula::quantized
