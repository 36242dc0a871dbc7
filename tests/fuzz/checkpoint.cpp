// The reader of checkpoints. Each box of what it accepts must be in the file, and a header that we make from it,
// quantised or not, must describe the same tensors.

#include <algorithm>
#include <tuple>

#include "fuzz/harness.hpp"
#include "io/checkpoint/boxes.hpp"

namespace tegula::fuzz {
namespace {

void read_boxes(const io::InputFile& file, const io::ModelTensor& tensor) {
  io::each_box(tensor.shape, tensor.axis, [&](const io::Box& box) {
    if (tensor.format) {
      const float tensor_scale = 1;
      io::QuantizedBox(box, *tensor.format, ScaleRule::floor, tensor_scale).read(file, tensor);
    } else {
      io::read_box(file, tensor.parts.front(), box, Tensor(*tensor.dtype, box.shape()).view());
    }
  });
}

void write_and_read(io::Checkpoint checkpoint) {
  const std::string path = "out.safetensors";
  io::OutputFile output(path);
  if (!is_accepted(path, [&](io::Notes& /*notes*/) { checkpoint.write_header(output); })) return;
  for (const io::ModelTensor& tensor : checkpoint.tensors) {
    for (const io::StoredTensor& part : tensor.parts) output.write_at(part.offset, std::string(part.bytes, '\0'));
  }
  output.commit();
  const io::Checkpoint again = io::Checkpoint::read(io::InputFile(path));
  const auto facts = [](const io::ModelTensor& one) {
    return std::tie(one.name, one.dtype, one.shape, one.format, one.axis);
  };
  expect(std::ranges::is_permutation(checkpoint.tensors, again.tensors, {}, facts, facts),
         "the tensors that are written are read back");
  expect(checkpoint.metadata == again.metadata, "the metadata are kept");
}

}  // namespace

void checkpoint(std::string_view input) {
  const std::string path = "in.safetensors";
  put(path, framed(input, "", 8));
  io::Checkpoint found;
  if (!is_accepted(path, [&](io::Notes& /*notes*/) { found = io::Checkpoint::read(io::InputFile(path)); })) return;
  write_and_read(found);
  const io::InputFile file(path);
  for (io::ModelTensor& tensor : found.tensors) {
    if (!tensor.dtype || tensor.shape.size() == 0) continue;
    read_boxes(file, tensor);
    tensor = tensor.format ? io::ModelTensor::plain(tensor.name, *tensor.dtype, tensor.shape)
                           : io::ModelTensor::quantized(tensor.name, *tensor.dtype, tensor.shape, Format::nvfp4, 0);
  }
  write_and_read(found);
}

}  // namespace tegula::fuzz
