#include "io/checkpoint/boxes.hpp"

#include <algorithm>

#include "tegula/core/integers.hpp"

namespace tegula::io {
namespace {

/// Calls `visit(in the tensor, in the box, count)` for each contiguous run of elements.
template <class Visitor>
void each_run(const Box& box, const Visitor& visit) {
  const auto& [whole, first, size] = box;
  const std::int64_t lines = size[2] == whole[2] ? size[1] : 1;
  const std::int64_t planes = lines == whole[1] && size[2] == whole[2] ? size[0] : 1;
  for (std::int64_t i = 0; i < size[0]; i += planes) {
    for (std::int64_t j = 0; j < size[1]; j += lines) {
      visit(((first[0] + i) * whole[1] + first[1] + j) * whole[2] + first[2], (i * size[1] + j) * size[2],
            planes * lines * size[2]);
    }
  }
}

/// With the blocks' axis last, and there `bytes` for each block.
Box in_blocks(const Box& box, Format format, std::int64_t bytes) {
  const auto moved = [&](const Box::Triple& one) {
    return Box::Triple{one[0], one[2], ceil_div(one[1], detail::block_length(format)) * bytes};
  };
  return {moved(box.whole), moved(box.first), moved(box.size)};
}

}  // namespace

void each_box(const Extents& shape, std::size_t axis, const std::function<void(const Box&)>& visit) {
  if (element_count(shape) == 0) return;
  constexpr std::int64_t most = Box::most_elements;
  // Where it must be cut both ways, a square keeps the runs long on both sides.
  constexpr std::int64_t side = 1 << 11;
  Box::Triple whole{1, shape[axis], 1};
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) whole.at(other < axis ? 0 : 2) *= shape[other];
  }
  // Short lines count as the whole blocks that they become.
  const std::int64_t length = round_up(whole[1], 32);
  Box::Triple step{1, 0, std::min(whole[2], std::max(side, most / length))};
  step[1] = std::min(length, most / step[2] / 32 * 32);
  step[0] = std::max<std::int64_t>(most / length / whole[2], 1);
  for (std::int64_t i = 0; i < whole[0]; i += step[0]) {
    for (std::int64_t j = 0; j < whole[1]; j += step[1]) {
      for (std::int64_t k = 0; k < whole[2]; k += step[2])
        visit({whole,
               {i, j, k},
               {std::min(step[0], whole[0] - i), std::min(step[1], whole[1] - j), std::min(step[2], whole[2] - k)}});
    }
  }
}

void read_box(const InputFile& file, const StoredTensor& part, const Box& box, const MutableTensorView& dense) {
  const std::size_t bytes = size_of(dense.dtype);
  each_run(box, [&](std::size_t there, std::size_t here, std::size_t count) {
    file.read(part.offset + there * bytes, {static_cast<std::byte*>(dense.data) + here * bytes, count * bytes});
  });
}

void write_box(OutputFile& file, const StoredTensor& part, const Box& box, const TensorView& dense) {
  const std::size_t bytes = size_of(dense.dtype);
  each_run(box, [&](std::size_t there, std::size_t here, std::size_t count) {
    file.write_at(part.offset + there * bytes, {static_cast<const char*>(dense.data) + here * bytes, count * bytes});
  });
}

QuantizedBox::QuantizedBox(const Box& box, Format format, ScaleRule rule, const float& tensor_scale)
    : scales_box_(in_blocks(box, format, 1)),
      codes_box_(in_blocks(box, format, detail::block_length(format) / detail::codes_in_byte(format))),
      scales_(element_count(scales_box_.shape())),
      codes_(element_count(codes_box_.shape())),
      view_{format,
            box.shape(),
            1,
            rule,
            ScaleLayout::rows,
            {codes_.data(), DType::uint8, codes_box_.shape()},
            {scales_.data(), DType::uint8, scales_box_.shape()}} {
  view_.codes.shape = view_.codes_shape();
  if (format == Format::nvfp4) view_.tensor_scale = TensorView(&tensor_scale, DType::float32, {});
}

void QuantizedBox::read(const InputFile& file, const ModelTensor& tensor) {
  read_box(file, tensor.parts[0], codes_box_, {codes_.data(), DType::uint8, codes_box_.shape()});
  read_box(file, tensor.parts[1], scales_box_, view_.scales);
}

void QuantizedBox::write(OutputFile& file, const ModelTensor& tensor) const {
  write_box(file, tensor.parts[0], codes_box_, {codes_.data(), DType::uint8, codes_box_.shape()});
  write_box(file, tensor.parts[1], scales_box_, view_.scales);
}

}  // namespace tegula::io
