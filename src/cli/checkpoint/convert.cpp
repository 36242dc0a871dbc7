#include "cli/checkpoint/convert.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>

#include "cli/checkpoint/progress.hpp"
#include "io/checkpoint/boxes.hpp"
#include "runtime/backend.hpp"

namespace tegula::cli {
namespace {

using io::Box;
using io::ModelTensor;

std::string kind_of(const ModelTensor& tensor) {
  if (tensor.format) return std::string(name_of(*tensor.format));
  return tensor.dtype ? std::string(name_of(*tensor.dtype)) : tensor.parts.front().dtype;
}

bool matches(const std::string& pattern, const ModelTensor& tensor) {
  return fnmatch(pattern.c_str(), tensor.name.c_str(), 0) == 0;
}

/// A model that was quantised in some other way has its scales and zero points as matrices of floats.
bool is_of_another_scheme(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  return last.find("scale") != std::string_view::npos || last.find("zero") != std::string_view::npos;
}

/// What a tensor becomes, or else why it stays as it is.
struct Fate {
  std::optional<ModelTensor> result;
  std::string why_kept{};
};

Fate fate_of(const ModelTensor& tensor, const CheckpointRequest& request) {
  if (std::ranges::any_of(request.kept, [&](const std::string& pattern) { return matches(pattern, tensor); }))
    return {{}, "--keep names it"};
  if (!tensor.format && !request.format) return {{}, "it is not quantised"};
  if (!tensor.dtype) return {{}, "it is no float32, bfloat16 or float16 of up to 8 axes"};
  if (!request.format) return {ModelTensor::plain(tensor.name, request.dtype.value_or(*tensor.dtype), tensor.shape)};
  if (tensor.format == request.format) return {{}, "it has this format"};
  if (tensor.format)
    return {ModelTensor::quantized(tensor.name, *tensor.dtype, tensor.shape, *request.format, tensor.axis)};

  const auto rank = static_cast<std::int64_t>(tensor.shape.size());
  if (rank < 2 || element_count(tensor.shape) == 0) return {{}, "it is no matrix"};
  if (tensor.name.ends_with("bias")) return {{}, "it is a bias"};
  if (is_of_another_scheme(tensor.name)) return {{}, "by its name, it holds scales or zero points"};
  if (request.axis < -rank || request.axis >= rank) return {{}, "it has no such axis"};
  const std::size_t axis = (request.axis + rank) % rank;
  if (tensor.shape[axis] < detail::block_length(*request.format)) return {{}, "it is shorter than a block"};
  return {ModelTensor::quantized(tensor.name, *tensor.dtype, tensor.shape, *request.format, axis)};
}

void add_errors(ConversionError& error, std::span<const float> given, std::span<const float> made) {
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!std::isfinite(given[i])) continue;
    const double difference = std::abs(double{made[i]} - given[i]);
    if (!std::isfinite(difference)) {
      ++error.lost;
      continue;
    }
    error.largest = std::max(error.largest, difference);
    error.squares += difference * difference;
    error.squares_of_input += double{given[i]} * given[i];
  }
}

/// Takes tensors from one file to the other, a box at a time.
class Stream {
 public:
  Stream(const io::InputFile& input, io::OutputFile& output, const CheckpointRequest& request, Device device)
      : input_(&input),
        output_(&output),
        rule_(request.rule),
        options_{.device = device},
        progress_(static_cast<double>(input.size())) {}

  void keep(const ModelTensor& from, const ModelTensor& to) {
    constexpr std::uint64_t most = 1 << 24;
    for (std::size_t part = 0; part < from.parts.size(); ++part) {
      for (std::uint64_t first = 0; first < from.parts[part].bytes; first += most) {
        const std::uint64_t bytes = std::min(most, from.parts[part].bytes - first);
        output_->write_at(to.parts[part].offset + first,
                          input_->read(from.parts[part].offset + first, bytes, "a tensor"));
        progress_.advance(static_cast<double>(bytes));
      }
    }
  }

  ConversionError convert(const ModelTensor& from, const ModelTensor& to) {
    const std::size_t axis = to.format ? to.axis : from.axis;
    const float tensor_scale = to.format == Format::nvfp4 ? write_tensor_scale(from, to) : 1;
    ConversionError error;
    io::each_box(from.shape, axis, [&](const Box& box) {
      const MutableTensorView given = values_in(from, box, DType::float32, given_);
      const MutableTensorView made(made_.data(), DType::float32, box.shape());
      if (to.format) {
        const io::QuantizedBox coded(box, *to.format, rule_, tensor_scale);
        quantize(given, coded.view(), options_);
        coded.write(*output_, to);
        dequantize(coded.view(), made, options_);
      } else {
        const MutableTensorView rounded = values_in(from, box, to.dtype.value(), stored_);
        io::write_box(*output_, to.parts.front(), box, rounded);
        copy(rounded, made);
      }
      add_errors(error, std::span(given_).first(element_count(box.shape())), made_);
      progress_.advance(static_cast<double>(from.bytes()) * static_cast<double>(element_count(box.shape())) /
                        static_cast<double>(element_count(from.shape)));
    });
    return error;
  }

 private:
  using Buffer = std::vector<float>;

  /// A plain tensor passes through `stored_`.
  MutableTensorView values_in(const ModelTensor& tensor, const Box& box, DType dtype, Buffer& buffer) {
    const MutableTensorView values(buffer.data(), dtype, box.shape());
    if (!tensor.format) {
      const MutableTensorView stored(stored_.data(), tensor.dtype.value(), box.shape());
      io::read_box(*input_, tensor.parts.front(), box, stored);
      copy(stored, values);
      return values;
    }
    float tensor_scale = 1;
    if (tensor.format == Format::nvfp4)
      input_->read(tensor.parts.back().offset, std::as_writable_bytes(std::span(&tensor_scale, 1)));
    io::QuantizedBox coded(box, *tensor.format, ScaleRule::floor, tensor_scale);
    coded.read(*input_, tensor);
    dequantize(coded.view(), values, options_);
    return values;
  }

  /// It takes a pass of its own.
  float write_tensor_scale(const ModelTensor& from, const ModelTensor& to) {
    float largest = 0;
    io::each_box(from.shape, to.axis, [&](const Box& box) {
      float found = 0;
      find_tensor_scale(values_in(from, box, DType::float32, given_), {&found, DType::float32, {}}, options_);
      largest = std::max(largest, found);
    });
    output_->write_at(to.parts.back().offset, {reinterpret_cast<const char*>(&largest), sizeof(largest)});
    return largest;
  }

  const io::InputFile* input_;
  io::OutputFile* output_;
  ScaleRule rule_;
  QuantizeOptions options_;
  Progress progress_;
  Buffer given_ = Buffer(Box::most_elements);
  Buffer made_ = Buffer(Box::most_elements);
  Buffer stored_ = Buffer(Box::most_elements);
};

void check_request(const CheckpointRequest& request) {
  for (const std::string& path : {request.input, request.output}) {
    if (!path.ends_with(".safetensors")) io::refuse(path, "a model's name must end in .safetensors");
  }
  if (std::error_code absent; std::filesystem::equivalent(request.input, request.output, absent))
    io::refuse(request.output, "this is the input, whose values would be lost; name another file");
  if (request.format == Format::nvfp4 && request.rule != ScaleRule::floor)
    detail::fail(Error::Kind::value, "--rule: nvfp4 rounds its scales to nearest; the rules are for MX");
  if (request.dtype && *request.dtype != DType::float32 && size_of(*request.dtype) != 2)
    detail::fail(Error::Kind::type, "--dtype: it is ", *request.dtype, "; it must be f32, bf16 or f16");
}

}  // namespace

double ConversionError::relative() const { return squares == 0 ? 0 : std::sqrt(squares / squares_of_input); }

CheckpointReport run_checkpoint(const CheckpointRequest& request) {
  check_request(request);
  CheckpointReport report{.device = runtime::backend_of(request.device.value_or(runtime::best_device())).info()};
  const io::InputFile input(request.input);
  const io::Checkpoint from = io::Checkpoint::read(input);
  for (const std::string& pattern : request.kept) {
    if (std::ranges::none_of(from.tensors, [&](const ModelTensor& tensor) { return matches(pattern, tensor); }))
      io::refuse(request.input, "no tensor's whole name matches ", io::excerpt(pattern), "; * stands for any text");
  }

  const auto is_gpt_oss = [](const ModelTensor& tensor) { return tensor.format && !tensor.has_record; };
  if (const std::int64_t unrecorded = std::ranges::count_if(from.tensors, is_gpt_oss); unrecorded > 0) {
    io::note(report.notes, request.input, "it has no record of the format of ", io::count_of(unrecorded, "pair"),
             " of blocks and scales; they are read as gpt-oss's, in mxfp4");
  }

  io::Checkpoint to{{}, from.metadata};
  for (const ModelTensor& tensor : from.tensors) {
    const Fate fate = fate_of(tensor, request);
    const ModelTensor& result = to.tensors.emplace_back(fate.result.value_or(tensor));
    report.tensors.push_back({tensor.name, kind_of(tensor), kind_of(result), tensor.shape, {}, fate.why_kept});
    report.input_bytes += tensor.bytes();
    report.output_bytes += result.bytes();
  }
  if (std::ranges::none_of(report.tensors, &std::string::empty, &CheckpointReport::Tensor::why_kept))
    io::note(report.notes, request.input, "warning: it has no tensor to ", request.format ? "quantise" : "dequantise");

  io::OutputFile output(request.output);
  to.write_header(output);
  Stream stream(input, output, request, report.device.device);
  for (std::size_t i = 0; i < from.tensors.size(); ++i) {
    CheckpointReport::Tensor& line = report.tensors[i];
    if (!line.why_kept.empty()) {
      stream.keep(from.tensors[i], to.tensors[i]);
      continue;
    }
    line.error = stream.convert(from.tensors[i], to.tensors[i]);
    if (line.error.lost == 0) continue;
    io::note(report.notes, line.name, "warning: ", io::count_of(line.error.lost, "finite value"),
             request.format ? " shared a block with NaN or an infinity, or overflowed; --keep would leave it as it is"
                            : " overflowed; --dtype f32 would hold them");
  }
  output.commit();
  return report;
}

}  // namespace tegula::cli
