// The checks on tensor views that every operation makes.
#pragma once

#include <string_view>

#include "tegula/core/tensor.hpp"

namespace tegula::ops {

/// Throws unless the view could describe real memory. `operation` and `name` begin the message.
void check_view(std::string_view operation, std::string_view name, const TensorView& view);

/// As `check_view`; it also throws if two of the view's elements may share an address.
void check_output(std::string_view operation, std::string_view name, const TensorView& view);

/// Whether two checked views may share memory. Blocks of one matrix that lie side by side are told apart.
bool may_overlap(const TensorView& a, const TensorView& b);

bool is_dense_row_major(const TensorView& view);

/// The stride of an axis that is stepped along, and else 0: no other has been checked.
std::int64_t step_of(const TensorView& view, std::size_t axis);

}  // namespace tegula::ops
