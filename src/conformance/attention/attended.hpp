// Attention on random data, and what it must give.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "conformance/attention/head_array.hpp"
#include "conformance/product.hpp"

namespace tegula::conformance {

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

  friend std::ostream& operator<<(std::ostream& stream, const AttentionCase& spec) { return stream << spec.name; }
};

/// The keys that are not used are NaN, and so is every result before it is written.
class Attended {
 public:
  Attended(AttentionCase given, Device device);

  void forward(const std::string& kernel = {});
  /// It follows `forward`.
  void backward(const std::string& kernel = {});

  /// In place of `forward`, it takes the results from the CPU. That spares the simulator.
  void forward_on_host();

  /// Against the definition in double precision, within a bound that follows the roundings.
  Fault forward_fault();
  Fault backward_fault();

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

}  // namespace tegula::conformance
