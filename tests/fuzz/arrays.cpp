// The readers of arrays. What one accepts must be all there, and must come back from a file that we write.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>

#include "fuzz/harness.hpp"
#include "io/files.hpp"

namespace tegula::fuzz {
namespace {

using namespace std::string_view_literals;

bool have_the_same_values(const TensorView& one, const TensorView& other) {
  if (one.shape != other.shape || one.dtype != other.dtype) return false;
  const DType wide = is_complex(one.dtype) ? DType::complex128 : DType::float64;
  io::Array first(wide, one.shape);
  io::Array second(wide, one.shape);
  copy(one, first.view());
  copy(other, second.view());
  return std::ranges::equal(first.as<double>(), second.as<double>(),
                            [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); });
}

void check_sparse(io::SparseMatrix matrix) {
  const std::span starts = matrix.row_starts.as<std::int64_t>();
  const std::span columns = matrix.columns.as<std::int64_t>();
  expect(starts.front() == 0 && std::ranges::is_sorted(starts) && starts.back() == std::ssize(columns),
         "the rows share out the entries");
  expect(std::ranges::all_of(columns, [&](std::int64_t column) { return column >= 0 && column < matrix.cols; }),
         "each column is in the matrix");
}

/// `written` names the file for the way back.
void read_every_way(const std::string& path, std::string_view bytes, const std::string& written) {
  put(path, bytes);
  std::optional<io::Array> array;
  const bool is_read = is_accepted(path, [&](io::Notes& notes) { array = io::read(path, notes); });
  // Only a sparse file can be sound, and yet too large to be read dense.
  if (is_read || path.ends_with(".mtx"))
    is_accepted(path, [&](io::Notes& notes) { check_sparse(io::read_sparse(path, notes)); });
  if (!is_read) return;
  const TensorView view = array->view();
  if (element_count(view.shape) > std::ssize(bytes)) {
    expect(path.ends_with(".mtx"), "an array has no more elements than its file has bytes");
    return;
  }
  io::Notes notes;
  std::filesystem::remove(written);
  io::Destination(written).write(view, notes);
  const io::Array again = io::read(written, notes);
  expect(have_the_same_values(view, again.view()), "what is written is read back");
}

}  // namespace

void npy(std::string_view input) { read_every_way("in.npy", framed(input, "\x93NUMPY\1\0"sv, 2), "out.npy"); }

void safetensors(std::string_view input) {
  read_every_way("in.safetensors", framed(input, "", 8), "out.safetensors");
  is_accepted("in.safetensors", [](io::Notes& notes) { io::read("in.safetensors:w", notes); });
}

void matrix_market(std::string_view input) { read_every_way("in.mtx", input, "out.npy"); }

void csv(std::string_view input) { read_every_way("in.csv", input, "out.csv"); }

}  // namespace tegula::fuzz
