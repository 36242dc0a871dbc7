#include "support/guarded_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <ostream>

#include "tegula/core/integers.hpp"

namespace tegula::test {
namespace {

constexpr double poison = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t guard = 512;

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Placement& placement) {
  return stream << (placement.order == Order::row_major ? "{rows" : "{columns") << ", offset " << placement.offset
                << ", padding " << placement.padding << ", step " << placement.step << ", line step "
                << placement.line_step << (placement.aligned ? ", aligned}" : "}");
}

GuardedMatrix::GuardedMatrix(DType dtype, std::int64_t rows, std::int64_t cols, const Placement& placement,
                             Device device)
    : buffer_(dtype, {0}) {
  const bool by_rows = placement.order == Order::row_major;
  const std::int64_t lines = std::max<std::int64_t>(by_rows ? rows : cols, 1);
  const std::int64_t length = std::max<std::int64_t>(by_rows ? cols : rows, 1);
  const std::int64_t pitch = round_up(length * std::abs(placement.step) + placement.padding, placement.aligned ? 8 : 1);
  const std::int64_t line_stride = pitch * placement.line_step;
  first_ = guard + placement.offset + std::max<std::int64_t>(-placement.step * (length - 1), 0) +
           std::max<std::int64_t>(-line_stride * (lines - 1), 0);
  values_.assign(2 * guard + placement.offset + pitch + std::abs(line_stride) * lines, poison);
  buffer_ = Tensor(dtype, {std::ssize(values_)}, device);
  view_ = {static_cast<std::byte*>(buffer_.view().data) + first_ * size_of(dtype),
           dtype,
           {rows, cols},
           by_rows ? Extents{line_stride, placement.step} : Extents{placement.step, line_stride},
           device};
  upload();
}

void GuardedMatrix::upload() {
  copy(values_view(), buffer_.view());
  copy(buffer_.view(), values_view());
}

void GuardedMatrix::randomise(std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  for (std::int64_t row = 0; row < view_.shape[0]; ++row) {
    for (std::int64_t col = 0; col < view_.shape[1]; ++col) values_[index(row, col)] = normal(random);
  }
  upload();
}

void GuardedMatrix::set(std::int64_t row, std::int64_t col, double value) {
  values_[index(row, col)] = value;
  upload();
}

bool GuardedMatrix::download() {
  copy(buffer_.view(), values_view());
  std::vector<double> outside = values_;
  for (std::int64_t row = 0; row < view_.shape[0]; ++row) {
    for (std::int64_t col = 0; col < view_.shape[1]; ++col) outside[index(row, col)] = poison;
  }
  return std::ranges::all_of(outside, [](double value) { return std::isnan(value); });
}

}  // namespace tegula::test
