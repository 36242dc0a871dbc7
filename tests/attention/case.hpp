// Attention on random data, and what it must give.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tegula/tegula.hpp"

namespace tegula::test {

enum class Lay : std::uint8_t {
  dense,
  by_tokens,  ///< [batch, length, heads, size], with gaps between the rows
  awkward,    ///< from an odd element, with the features far apart and the rows backwards
};

/// [batch, heads, rows, cols] on a device. All its memory that has not been given a value is NaN.
class HeadArray {
 public:
  HeadArray(DType dtype, const Extents& shape, Lay lay, Device device);

  /// The host's copy, as the device has it after `send` or `fetch`.
  [[nodiscard]] double& at(std::int64_t entry, std::int64_t head, std::int64_t row, std::int64_t col = 0);
  void send();
  /// False if anything outside the view was written.
  bool fetch();

  [[nodiscard]] MutableTensorView view() const { return view_; }
  /// Without its last axis.
  [[nodiscard]] MutableTensorView rows() const;

 private:
  MutableTensorView view_;
  std::int64_t first_ = 0;
  std::vector<double> host_;
  std::optional<Tensor> memory_;
};

struct AttentionCase {
  std::string name{};
  DType dtype = DType::bfloat16;
  int entries = 1;
  int heads = 1;
  int key_heads = 1;
  int queries = 1;
  int keys = 1;
  int size = 64;
  std::optional<int> value_size{};
  bool causal = false;
  std::optional<int> window{};
  std::optional<double> scale{};
  std::vector<std::int32_t> starts{};
  std::vector<std::int64_t> lengths{};
  bool has_sinks = false;
  Lay lay = Lay::dense;
};

/// The keys that are not used are NaN, and so is every result before it is written.
class Attended {
 public:
  Attended(const AttentionCase& given, Device device);

  void forward(const std::string& kernel = {});
  /// It follows `forward`.
  void backward(const std::string& kernel = {});

  /// Against the definition in double precision, within a bound that follows the roundings.
  testing::AssertionResult forward_is_right();
  testing::AssertionResult backward_is_right();

  [[nodiscard]] AttentionResults results() const;
  [[nodiscard]] AttentionGradients gradients() const;

  AttentionCase spec;
  HeadArray q, k, v, out, lse, sinks, grad_out, grad_lse, grad_q, grad_k, grad_v, grad_sinks;
  AttentionOptions options;

 private:
  struct Row;
  Row row_of(int entry, int head, int query);

  std::vector<Tensor> indices_;
};

}  // namespace tegula::test
