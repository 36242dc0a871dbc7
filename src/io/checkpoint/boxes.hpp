// A model's tensor in parts that fit in memory, however large it is.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "io/checkpoint/checkpoint.hpp"
#include "io/disk.hpp"

namespace tegula::io {

/// A part of a tensor that is seen as three axes: all those before the blocks', that one, and all those after it.
struct Box {
  using Triple = std::array<std::int64_t, 3>;
  static constexpr std::int64_t most_elements = 1 << 22;

  Triple whole;
  Triple first;
  Triple size;

  [[nodiscard]] Extents shape() const { return {size[0], size[1], size[2]}; }
};

/// Each begins a block.
void each_box(const Extents& shape, std::size_t axis, const std::function<void(const Box&)>& visit);

/// A box's codes and scales, in whole blocks as a file has them.
class QuantizedBox {
 public:
  QuantizedBox(const Box& box, Format format, ScaleRule rule, const float& tensor_scale);

  [[nodiscard]] const MutableQuantizedView& view() const { return view_; }

  void read(const InputFile& file, const ModelTensor& tensor);
  void write(OutputFile& file, const ModelTensor& tensor) const;

 private:
  Box scales_box_;
  Box codes_box_;
  std::vector<std::uint8_t> scales_;
  std::vector<std::uint8_t> codes_;
  MutableQuantizedView view_;
};

/// `dense` has the box's shape, and the part's type.
void read_box(const InputFile& file, const StoredTensor& part, const Box& box, const MutableTensorView& dense);
void write_box(OutputFile& file, const StoredTensor& part, const Box& box, const TensorView& dense);

}  // namespace tegula::io
