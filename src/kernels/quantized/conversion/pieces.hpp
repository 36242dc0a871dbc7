// Eight neighbours of a line, as values or as codes, and their way to and from memory. The CPU shares this.
//
// A `Machine` is `DeviceMachine` or the CPU's: a `Memory` of kernels/each.hpp, with the conversions that it has.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/exact/arithmetic/columns.hpp"
#include "plan/block_scales.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/core/integers.hpp"
#include "tegula/formats/block_codes.hpp"
#include "tegula/formats/element.hpp"

namespace tegula::quantized {

using exact::each_index;

inline constexpr int piece_length = 8;
using Values = std::array<float, piece_length>;

/// One in each byte, whatever the format.
struct alignas(8) Codes {
  std::uint32_t low = 0;
  std::uint32_t high = 0;

  [[nodiscard]] constexpr std::uint32_t operator[](int i) const { return (i < 4 ? low : high) >> (8 * (i % 4)) & 255U; }

  /// As FP4's lie in memory.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t packed() const {
    return detail::pick_bytes<0x6420>(low | low >> 4U, high | high >> 4U);
  }
};

struct alignas(16) Chunk {
  std::array<std::uint32_t, 4> words;
};

/// The top bits of those of a word's bytes that are `least` or more, which is at least 128.
constexpr std::uint32_t bytes_from(std::uint32_t least, std::uint32_t word) {
  return ((word & 0x7f7f7f7fU) + (256 - least) * 0x01010101U) & word & 0x80808080U;
}

/// How many elements of the piece that begins at `first` lie inside a line.
constexpr int inside(std::int64_t first, std::int64_t length) {
  return length - first >= piece_length ? piece_length : length > first ? static_cast<int>(length - first) : 0;
}

/// Lines of float32, bfloat16 or float16. An offset counts elements.
struct ValueLines {
  void* data = nullptr;
  DType dtype = DType::float32;
  bool is_aligned = false;  ///< every piece is contiguous, and begins on 16 bytes
  std::int64_t line_stride = 0;
  std::int64_t step = 0;

  template <class Visitor>
  TEGULA_ANYWHERE void visit_type(const Visitor& visit) const {
    if (dtype == DType::bfloat16) return visit(static_cast<bf16*>(data));
    if (dtype == DType::float16) return visit(static_cast<fp16*>(data));
    visit(static_cast<float*>(data));
  }

  /// Of an aligned piece.
  template <class Machine, class T>
  static TEGULA_ANYWHERE Values load_whole(const T* from) {
    const auto* const chunks = reinterpret_cast<const Chunk*>(from);
    const Chunk first = Machine::load(chunks);
    Values x{};
    if constexpr (sizeof(T) == 4) {
      const Chunk second = Machine::load(chunks + 1);
      each_index<piece_length>(
          [&](int i) { x[i] = detail::float_of(i < 4 ? first.words[i % 4] : second.words[i % 4]); });
    } else {
      each_index<piece_length>([&](int i) {
        x[i] = Machine::widen(T::from_bits(static_cast<std::uint16_t>(first.words[i / 2] >> (16 * (i % 2)))));
      });
    }
    return x;
  }

  /// The first `count`, a `step` apart, and then zeros.
  template <class Machine, class T>
  [[nodiscard]] TEGULA_ANYWHERE Values load_apart(const T* from, int count) const {
    std::array<T, piece_length> raw{};
    each_index<piece_length>([&](int i) {
      if (i < count) raw[i] = Machine::load(from + i * step);
    });
    Values x{};
    each_index<piece_length>([&](int i) {
      if constexpr (sizeof(T) == 4) x[i] = raw[i];
      if constexpr (sizeof(T) == 2) x[i] = Machine::widen(raw[i]);
    });
    return x;
  }

  template <class Machine>
  [[nodiscard]] TEGULA_ANYWHERE Values load(std::int64_t offset, int count) const {
    Values x{};
    if (count == 0) return x;
    visit_type([&]<class T>(const T* first) {
      x = is_aligned && count == piece_length ? load_whole<Machine>(first + offset)
                                              : load_apart<Machine>(first + offset, count);
    });
    return x;
  }

  /// Of an aligned piece.
  template <class Machine, class T>
  static TEGULA_ANYWHERE void store_whole(T* to, const Values& x) {
    const std::array chunks = rounded<Machine, T>(x);
    each_index<sizeof(T) / 2>([&](int i) { Machine::store(reinterpret_cast<Chunk*>(to) + i, chunks[i]); });
  }

  template <class Machine>
  TEGULA_ANYWHERE void store(std::int64_t offset, int count, const Values& x) const {
    visit_type([&]<class T>(T* first) {
      if (is_aligned && count == piece_length) return store_whole<Machine>(first + offset, x);
      const std::array chunks = rounded<Machine, T>(x);
      each_index<piece_length>([&](int i) {
        if (i >= count) return;
        T* const to = first + (offset + i * step);
        if constexpr (sizeof(T) == 4) Machine::store(to, x[i]);
        if constexpr (sizeof(T) == 2)
          Machine::store(to, T::from_bits(static_cast<std::uint16_t>(chunks[0].words[i / 2] >> (16 * (i % 2)))));
      });
    });
  }

 private:
  template <class Machine, class T>
  static TEGULA_ANYWHERE std::array<Chunk, sizeof(T) / 2> rounded(const Values& x) {
    std::array<Chunk, sizeof(T) / 2> chunks{};
    each_index<2 * sizeof(T)>([&](int i) {
      if constexpr (sizeof(T) == 4) chunks[i / 4].words[i % 4] = detail::word_of(x[i]);
      if constexpr (sizeof(T) == 2) chunks[0].words[i] = Machine::template narrow_pair<T>(x[2 * i], x[2 * i + 1]);
    });
    return chunks;
  }
};

/// A quantised matrix, or a slab of its lines. An offset counts bytes.
struct CodedLines {
  std::uint8_t* data = nullptr;
  std::int64_t line_stride = 0;
  std::int64_t step = 0;
  std::int64_t lines = 0;
  std::int64_t length = 0;
  bool is_aligned = false;  ///< every piece is contiguous, and begins on a multiple of its size
  plan::BlockScales scales{};
  detail::CodeForm form{};

  [[nodiscard]] constexpr bool is_packed() const { return form.sign_place == 3; }
  [[nodiscard]] constexpr std::int64_t block_of(std::int64_t element) const {
    return element >> (scales.format == Format::nvfp4 ? 4 : 5);
  }
  [[nodiscard]] constexpr std::int64_t blocks() const { return block_of(length - 1) + 1; }

  /// The lines whose scales are this slab's to write: the last slab has the padding too.
  [[nodiscard]] constexpr std::int64_t padded_lines() const {
    return scales.first_line + lines == scales.lines ? scales.map.lines - scales.first_line : lines;
  }

  template <class Machine>
  [[nodiscard]] TEGULA_ANYWHERE float tensor_scale() const {
    return scales.tensor_scale != nullptr ? Machine::load(scales.tensor_scale) : 1;
  }

  /// Takes codes' own values to the tensor's, which are yet to be rounded to `dtype`.
  template <class Machine>
  TEGULA_ANYWHERE void scale(Values& x, std::uint32_t byte, DType dtype) const {
    const float of_block = detail::value_of_scale(scales.format, byte);
    each_index<piece_length>([&](int i) { x[i] *= of_block; });
    if (scales.tensor_scale == nullptr) return;
    const float factor = tensor_scale<Machine>();
    each_index<piece_length>(
        [&](int i) { x[i] = dtype == DType::float32 ? x[i] * factor : detail::product_to_odd(x[i], factor); });
  }

  /// The piece that begins at `first`, in the line at `offset`, as it lies in memory. It must begin inside.
  template <class Machine>
  [[nodiscard]] TEGULA_ANYWHERE Codes load(std::int64_t offset, std::int64_t first) const {
    const std::uint8_t* const from = data + (offset + (is_packed() ? first >> 1 : first) * step);
    if (is_aligned && first + piece_length <= length) {
      if (is_packed()) return {Machine::load(reinterpret_cast<const std::uint32_t*>(from))};
      return Machine::load(reinterpret_cast<const Codes*>(from));
    }
    std::uint64_t bytes = 0;
    Machine::rolled(bytes_at(first), [&](int i) { bytes |= std::uint64_t{Machine::load(from + i * step)} << (8 * i); });
    return {static_cast<std::uint32_t>(bytes), static_cast<std::uint32_t>(bytes >> 32U)};
  }

  /// FP4's even code is the low half of a byte.
  [[nodiscard]] TEGULA_ANYWHERE Codes unpacked(Codes stored) const {
    if (!is_packed()) return stored;
    return {detail::pick_bytes<0x5140>(stored.low, stored.low >> 4U),
            detail::pick_bytes<0x7362>(stored.low, stored.low >> 4U)};
  }

  /// The codes past the line's end must be zero.
  template <class Machine>
  TEGULA_ANYWHERE void store(std::int64_t offset, std::int64_t first, Codes codes) const {
    std::uint8_t* const to = data + (offset + (is_packed() ? first >> 1 : first) * step);
    if (is_aligned && first + piece_length <= length) {
      if (is_packed()) return Machine::store(reinterpret_cast<std::uint32_t*>(to), codes.packed());
      return Machine::store(reinterpret_cast<Codes*>(to), codes);
    }
    if (is_packed()) codes = {codes.packed()};
    Machine::rolled(bytes_at(first),
                    [&](int i) { Machine::store(to + i * step, static_cast<std::uint8_t>(codes[i])); });
  }

 private:
  [[nodiscard]] constexpr int bytes_at(std::int64_t first) const {
    return is_packed() ? ceil_div(inside(first, length), 2) : inside(first, length);
  }
};

/// A scaler, and a way to encode: the machine's own for `Fp8`, or with void the arithmetic that serves any format.
template <class Machine, class Scaler, class Fp8 = void>
struct Coder : Scaler {
  detail::CodeForm form;

  /// The codes of two values in the low half of a word, where the block's are `kept`.
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t pair(const detail::BlockScale& scale, float low, float high) const {
    if constexpr (std::is_void_v<Fp8>) {
      return form.encode(this->scaled(scale, low)) | form.encode(this->scaled(scale, high)) << 8U;
    } else {
      return Machine::template narrow_to_fp8<Fp8>(this->scaled(scale, low), this->scaled(scale, high));
    }
  }

  /// The codes of four values, from `First` on.
  template <int First>
  [[nodiscard]] TEGULA_ANYWHERE std::uint32_t word(const detail::BlockScale& scale, const Values& x) const {
    const std::uint32_t low = pair(scale, x[First], x[First + 1]);
    return detail::pick_bytes<0x5410>(low, pair(scale, x[First + 2], x[First + 3])) & scale.kept;
  }

  [[nodiscard]] TEGULA_ANYWHERE Codes piece(const detail::BlockScale& scale, const Values& x) const {
    return {word<0>(scale, x), word<4>(scale, x)};
  }
};

/// These call `visit(coder)`. The choice is made once, so that what follows is a straight line of code.
template <class Machine, class Visitor>
TEGULA_ANYWHERE void with_mx_coder(const CodedLines& coded, const Visitor& visit) {
  using detail::MxScaler;
  const MxScaler scaler(coded.form, coded.scales.rule);
  if constexpr (Machine::narrows_to_fp8) {
    if (coded.scales.format == Format::mxfp8) return visit(Coder<Machine, MxScaler, fp8_e4m3>{scaler, {}});
    if (coded.scales.format == Format::mxfp8_e5m2) return visit(Coder<Machine, MxScaler, fp8_e5m2>{scaler, {}});
  }
  visit(Coder<Machine, MxScaler>{scaler, coded.form});
}

template <class Machine, class Visitor>
TEGULA_ANYWHERE void with_coder(const CodedLines& coded, const Visitor& visit) {
  using detail::NvScaler;
  if (coded.scales.format != Format::nvfp4) return with_mx_coder<Machine>(coded, visit);
  visit(Coder<Machine, NvScaler>{NvScaler(coded.tensor_scale<Machine>()), detail::CodeForm::of(Format::nvfp4)});
}

}  // namespace tegula::quantized
