#include "conformance/attention/head_array.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tegula::conformance {

HeadArray::HeadArray(DType dtype, const Extents& shape, Lay lay, Device device) : view_(nullptr, dtype, shape, device) {
  const auto [entries, heads, rows, cols] = std::array{shape[0], shape[1], shape[2], shape[3]};
  std::int64_t count = element_count(shape);
  if (lay == Lay::by_tokens) {
    view_.strides = {rows * heads * (cols + 8), cols + 8, heads * (cols + 8), 1};
    count = entries * view_.strides[0];
  } else if (lay == Lay::awkward) {
    view_.strides = {cols * (rows + 1), entries * cols * (rows + 1), -1, rows + 1};
    first_ = rows | 1;
    count = heads * view_.strides[1];
  }
  host_.assign(count + 8, std::numeric_limits<double>::quiet_NaN());
  auto* const memory = static_cast<std::byte*>(memory_.emplace(dtype, Extents{std::ssize(host_)}, device).view().data);
  view_.data = memory + first_ * size_of(dtype);
  send();
}

double& HeadArray::at(std::int64_t entry, std::int64_t head, std::int64_t row, std::int64_t col) {
  return host_[first_ + entry * view_.strides[0] + head * view_.strides[1] + row * view_.strides[2] +
               col * view_.strides[3]];
}

void HeadArray::send() {
  const MutableTensorView all(host_.data(), DType::float64, {std::ssize(host_)});
  copy(all, memory_->view());
  copy(memory_->view(), all);
}

bool HeadArray::fetch() {
  copy(memory_->view(), MutableTensorView(host_.data(), DType::float64, {std::ssize(host_)}));
  auto outside = std::ranges::count_if(host_, [](double x) { return !std::isnan(x); });
  each_element(view_.shape, [&](auto... place) { outside -= std::isnan(at(place...)) ? 0 : 1; });
  return outside == 0;
}

MutableTensorView HeadArray::rows() const {
  return {view_.data, view_.dtype, Extents(std::span(view_.shape.begin(), 3)),
          Extents(std::span(view_.strides.begin(), 3)), view_.device};
}

}  // namespace tegula::conformance
