// Attention, checked. Kernels take these structs as they are. Strides count elements.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "plan/attention_mask.hpp"
#include "plan/signature.hpp"
#include "tegula/core/dtype.hpp"
#include "tegula/formats/half.hpp"
#include "tegula/formats/kulisch.hpp"

namespace tegula::plan {

/// A matrix for each head of each entry. The stride of an axis that has one element is 0.
struct Heads {
  void* data = nullptr;
  std::int64_t entry_stride = 0;
  std::int64_t head_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t col_stride = 0;
  int heads = 0;  ///< 0 for a tensor that is absent
  int rows = 0;
  int cols = 0;

  [[nodiscard]] constexpr bool is_present() const { return heads > 0; }
  [[nodiscard]] constexpr std::int64_t offset(int entry, int head, int row = 0) const {
    return entry * entry_stride + head * head_stride + row * row_stride;
  }
  template <class T>
  [[nodiscard]] constexpr T* at(int entry, int head, int row = 0) const {
    return static_cast<T*>(data) + offset(entry, head, row);
  }
};

/// A vector that may be absent, and may have either of two types.
struct Numbers {
  const void* data = nullptr;
  std::int64_t stride = 0;
  DType dtype = DType::float32;
  bool is_present = false;

  template <class Memory>
  [[nodiscard]] TEGULA_ANYWHERE std::int64_t integer(int index, std::int64_t otherwise) const {
    if (!is_present) return otherwise;
    return dtype == DType::int32 ? at<Memory, std::int32_t>(index) : at<Memory, std::int64_t>(index);
  }

  template <class Memory>
  [[nodiscard]] TEGULA_ANYWHERE float real(int index, float otherwise) const {
    if (!is_present) return otherwise;
    if (dtype == DType::float32) return at<Memory, float>(index);
    return dtype == DType::float16 ? Memory::widen(at<Memory, fp16>(index)) : Memory::widen(at<Memory, bf16>(index));
  }

 private:
  template <class Memory, class T>
  [[nodiscard]] TEGULA_ANYWHERE T at(int index) const {
    return Memory::load(static_cast<const T*>(data) + index * stride);
  }
};

/// An entry's part of the cache. One that is faulty has no keys, and its results are NaN.
struct UsedKeys {
  int start = 0;
  int count = 0;
  int is_faulty = 0;

  static constexpr UsedKeys within(int capacity, std::int64_t start, std::int64_t count) {
    if (start < 0 || start > capacity || count < 0 || count > capacity - start) return {.is_faulty = 1};
    return {static_cast<int>(start), static_cast<int>(count)};
  }
};

struct AttentionProblem {
  DType dtype = DType::bfloat16;
  bool is_backward = false;
  bool is_causal = false;
  bool is_deterministic = false;
  bool is_batch_invariant = false;
  int entries = 0;
  int window = Mask::longest;
  float scale = 1;
  Heads q{}, k{}, v{}, out{};
  Heads lse{};  ///< of floats, in one column
  Numbers starts{}, lengths{}, sinks{};
  Heads grad_out{}, grad_lse{}, grad_q{}, grad_k{}, grad_v{};
  Heads grad_sinks{};  ///< of one float

  [[nodiscard]] constexpr int queries() const { return q.rows; }
  [[nodiscard]] constexpr int capacity() const { return k.rows; }
  /// The heads of q that share one of k.
  [[nodiscard]] constexpr int group() const { return q.heads / k.heads; }
  [[nodiscard]] constexpr int size() const { return k.cols > v.cols ? k.cols : v.cols; }

  template <class Memory>
  [[nodiscard]] TEGULA_ANYWHERE UsedKeys used_keys(int entry) const {
    const std::int64_t start = starts.integer<Memory>(entry, 0);
    return UsedKeys::within(capacity(), start, lengths.integer<Memory>(entry, start < 0 ? 0 : capacity() - start));
  }

  [[nodiscard]] constexpr Mask mask(int keys) const { return {queries(), keys, is_causal, window}; }

  /// Whether nothing is to be written.
  [[nodiscard]] bool is_empty() const;
  /// The pairs of a query and a key in one head, were all the keys used.
  [[nodiscard]] double pairs() const;

  [[nodiscard]] Signature signature() const;
  [[nodiscard]] static std::optional<std::string> tuning_name() { return std::nullopt; }
  [[nodiscard]] double operand_bytes() const;
};

}  // namespace tegula::plan
