#pragma once

#include <string>
#include <string_view>

#include "io/array.hpp"
#include "io/disk.hpp"

namespace tegula::io {

/// Such as "BF16", of a type that `read_safetensors` takes, or of uint8.
std::string_view safetensors_code(DType dtype);

/// Reads the header and that one tensor. An empty name stands for a file's only tensor.
Array read_safetensors(const InputFile& file, const std::string& name);

/// Throws if the name cannot be stored, or if writing would destroy other tensors: "model.safetensors:new" looks as
/// though it adds one.
void check_safetensors_output(const std::string& path, const std::string& name);

/// Writes a file of one tensor, which is "out" if the name is empty. `dense` is row-major.
void write_safetensors(OutputFile& file, const std::string& name, const TensorView& dense);

}  // namespace tegula::io
