#include "ops/matmul_arguments.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "ops/staging.hpp"
#include "ops/views.hpp"

namespace tegula {
namespace {

using ops::extent_from_end;

template <class... Parts>
[[noreturn]] void refuse(std::string_view operation, const Parts&... why) {
  detail::fail(Error::Kind::value, operation, ": ", why...);
}

bool broadcasts(const Extents& shape, const Extents& to) {
  for (std::size_t place = 1; place <= shape.size(); ++place) {
    const std::int64_t extent = extent_from_end(shape, place);
    if (place > to.size() || (extent != 1 && extent != extent_from_end(to, place))) return false;
  }
  return true;
}

/// The batch's axes, then `rows` and `cols`.
Extents batch_of(const Extents& a, const Extents& b, std::int64_t rows, std::int64_t cols) {
  Extents shape = a.size() > b.size() ? a : b;
  if (shape.size() < 2) return {rows, cols};
  for (std::size_t place = 3; place <= shape.size(); ++place) {
    const std::int64_t in_a = extent_from_end(a, place);
    shape[shape.size() - place] = in_a == 1 ? extent_from_end(b, place) : in_a;
  }
  shape[shape.size() - 2] = rows;
  shape[shape.size() - 1] = cols;
  return shape;
}

}  // namespace

void ops::check_matmul_shapes(const MatmulTensors& tensors) {
  const auto& [a, b, out, bias, a_scale, b_scale, ends] = tensors;
  const std::string_view operation = tensors.operation();
  if (const Extents shape = ends ? grouped_matmul_shape(a.shape, b.shape) : matmul_shape(a.shape, b.shape);
      out.shape != shape) {
    refuse(operation, "a is ", a.shape, " and b is ", b.shape, ", so out must be ", shape, ", but it is ", out.shape);
  }
  const std::int64_t m = extent_from_end(a.shape, 2);
  const std::int64_t n = b.rank() > 1 ? extent_from_end(b.shape, 1) : 1;
  const auto check = [&](std::string_view name, const TensorView& view, std::string_view whose, const Extents& to) {
    if (broadcasts(view.shape, to)) return;
    refuse(operation, name, " is ", view.shape, ", which cannot be broadcast to ", whose, to);
  };
  if (bias && !ends) check("bias", *bias, "the result's ", out.shape);
  if (bias && ends) check("bias", *bias, "a row for each group, ", {b.shape[0], n});
  if (a_scale) check("a_scale", *a_scale, "a number for each row, ", batch_of(a.shape, ends ? a.shape : b.shape, m, 1));
  if (b_scale) check("b_scale", *b_scale, "a number for each column, ", batch_of(a.shape, b.shape, 1, n));
  if (ends && ends->shape != Extents{b.shape[0]}) {
    refuse(operation, "b is ", b.shape, ", so group_ends must be a vector of ", b.shape[0], ", but it is ",
           ends->shape);
  }
  if (ends && !ops::is_dense_row_major(*ends)) {
    refuse(operation, "group_ends has a stride of ", ends->strides[0], "; it must be contiguous");
  }
}

void ops::validate_ends(std::string_view operation, const TensorView& group_ends, std::int64_t rows, Stream stream) {
  std::vector<std::int32_t> ends(group_ends.shape[0]);
  copy(group_ends, {ends.data(), DType::int32, group_ends.shape}, stream);
  const auto group = plan::first_faulty_end(ends, rows);
  if (!group) return;
  const std::int32_t end = ends[*group];
  const std::string why = end > rows
                              ? detail::concat(operation == "grouped_matmul" ? "past a's " : "past the ", rows, " rows")
                          : end < 0 ? "which is negative"
                                    : detail::concat("less than the ", ends[*group - 1], " before it");
  refuse(operation, "group_ends[", *group, "] is ", end, ", ", why);
}

Extents matmul_shape(const Extents& a, const Extents& b) {
  if (a.size() == 0 || b.size() == 0) {
    refuse("matmul", a.size() == 0 ? 'a' : 'b', " is a scalar; it must have at least one axis");
  }
  if (extent_from_end(a, 1) != extent_from_end(b, b.size() > 1 ? 2 : 1)) {
    refuse("matmul", "a is ", a, " and b is ", b, "; a's ", a.size() > 1 ? "columns" : "length", " must equal b's ",
           b.size() > 1 ? "rows" : "length");
  }
  std::array<std::int64_t, Extents::max_rank> shape{};
  std::size_t rank = 0;
  for (std::size_t place = std::max(a.size(), b.size()); place > 2; --place) {
    const std::int64_t in_a = extent_from_end(a, place);
    const std::int64_t in_b = extent_from_end(b, place);
    if (in_a != in_b && in_a != 1 && in_b != 1) {
      refuse("matmul", "a is ", a, " and b is ", b, "; batches of ", in_a, " and ", in_b,
             " cannot be broadcast together");
    }
    shape.at(rank++) = in_a == 1 ? in_b : in_a;
  }
  if (a.size() > 1) shape.at(rank++) = extent_from_end(a, 2);
  if (b.size() > 1) shape.at(rank++) = extent_from_end(b, 1);
  return Extents(std::span(shape.data(), rank));
}

Extents grouped_matmul_shape(const Extents& a, const Extents& b) {
  if (a.size() != 2 || b.size() != 3 || a[1] != b[1]) {
    refuse("grouped_matmul", "a is ", a, " and b is ", b, "; they must be [rows, k] and [groups, k, n]");
  }
  return {a[0], b[2]};
}

Device ops::check_matmul(const MatmulTensors& tensors, const MatmulOptions& options) {
  const std::string_view operation = tensors.operation();
  const TensorView out = tensors.out;
  const auto each_input = [&](const auto& check) {
    check("a", tensors.a);
    check("b", tensors.b);
    if (tensors.bias) check("bias", *tensors.bias);
    if (tensors.a_scale) check("a_scale", *tensors.a_scale);
    if (tensors.b_scale) check("b_scale", *tensors.b_scale);
    if (tensors.group_ends) check("group_ends", *tensors.group_ends);
  };
  each_input([&](std::string_view name, const TensorView& input) { check_view(operation, name, input); });
  check_output(operation, "out", out);
  check_matmul_shapes(tensors);
  check_matmul_types(tensors, options);
  each_input([&](std::string_view name, const TensorView& input) {
    if (input.device != out.device) {
      refuse(operation, name, " is on ", input.device, " and out on ", out.device, "; they must be on one device");
    }
    if (may_overlap(out, input)) refuse(operation, "out overlaps ", name, "; give it memory of its own");
  });
  const Device device = options.device.value_or(out.device);
  check_sendable(operation, out.device, device);
  if (tensors.group_ends && options.validate)
    validate_ends(operation, *tensors.group_ends, out.shape[0], options.stream);
  return device;
}

}  // namespace tegula
