// cuBLASLt's product, which PyTorch calls for a layer with a bias.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "blas/device_calls.hpp"

namespace tegula::blas {
namespace {

using Getter = Real<Status(const void*, int, void*, std::size_t, std::size_t*)>;

/// One of cuBLASLt's descriptors.
class Descriptor {
 public:
  Descriptor(Getter& getter, const void* caller, const void* descriptor, bool& is_read)
      : getter_(&getter), caller_(caller), descriptor_(descriptor), is_read_(&is_read) {}

  template <class Value = std::int32_t>
  [[nodiscard]] Value get(int attribute) const {
    Value value{};
    std::size_t written = 0;
    *is_read_ = *is_read_ && descriptor_ != nullptr &&
                or_real({}, *getter_, caller_, descriptor_, attribute, static_cast<void*>(&value), sizeof(value),
                        &written) == Status::success;
    return value;
  }

 private:
  Getter* getter_;
  const void* caller_;
  const void* descriptor_;
  bool* is_read_;
};

/// The numbers are those of `cublasLtMatrixLayoutAttribute_t`.
struct Layout {
  explicit Layout(const Descriptor& of)
      : type(of.get(0)),
        order(of.get(1)),
        rows(of.get<std::int64_t>(2)),
        cols(of.get<std::int64_t>(3)),
        leading(of.get<std::int64_t>(4)),
        entries(of.get(5)),
        plane_offset(of.get<std::int64_t>(7)) {}

  bool operator==(const Layout&) const = default;
  /// One column-major matrix, with each complex number's parts together.
  [[nodiscard]] bool is_plain() const { return order == 0 && entries == 1 && plane_offset == 0; }

  int type;
  int order;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t leading;
  int entries;
  std::int64_t plane_offset;
};

/// `cublasLtMatmulDescAttributes_t`.
enum Attribute : std::uint8_t {
  compute = 0,
  pointer_mode = 2,
  turn_a = 3,
  turn_b = 4,
  turn_c = 5,
  epilogue = 7,
  bias = 8
};

struct Described {
  const void* data;
  const void* layout;
};

/// Nothing for a product of other types, or with anything that BLAS does not have but a bias.
std::optional<DeviceCall> call_of(const void* caller, const void* operation, const void* alpha, Described a,
                                  Described b, const void* beta, Described c, Described d, void* stream) {
  static Getter of_operation("cublasLtMatmulDescGetAttribute");
  static Getter of_layout("cublasLtMatrixLayoutGetAttribute");
  bool is_read = true;
  const Descriptor how(of_operation, caller, operation, is_read);
  const auto layout = [&](Described matrix) { return Descriptor(of_layout, caller, matrix.layout, is_read); };
  // Most calls are of 16 bits, and should cost little.
  const int type = layout(a).get(0);
  if (!dtype_of_types(type, type, type, type)) return std::nullopt;

  const Layout in_a(layout(a));
  const Layout in_b(layout(b));
  const Layout in_d(layout(d));
  const auto dtype = dtype_of_types(in_a.type, in_b.type, in_d.type, how.get(compute));
  const Turn a_turn = turn_of_operation(how.get(turn_a));
  const Turn b_turn = turn_of_operation(how.get(turn_b));
  const auto [m, k] = a_turn == Turn::none ? std::pair(in_a.rows, in_a.cols) : std::pair(in_a.cols, in_a.rows);
  const auto [b_rows, n] = b_turn == Turn::none ? std::pair(in_b.rows, in_b.cols) : std::pair(in_b.cols, in_b.rows);
  constexpr int no_epilogue = 1;
  constexpr int with_bias = 4;
  const int ending = how.get(epilogue);
  const int mode = how.get(pointer_mode);
  if (!dtype || beta == nullptr) return std::nullopt;
  const Gemm gemm{.name = "cublasLtMatmul",
                  .dtype = *dtype,
                  .m = m,
                  .n = n,
                  .k = k,
                  .a = {a.data, in_a.leading, a_turn},
                  .b = {b.data, in_b.leading, b_turn},
                  .c = {d.data, in_d.leading},
                  .bias = ending == with_bias ? how.get<const void*>(bias) : nullptr,
                  .stream = {stream}};
  const bool fits =
      b_rows == k && in_d.rows == m && in_d.cols == n && in_a.is_plain() && in_b.is_plain() && in_d.is_plain();
  const bool has_own_c =
      (mode != 0 || scalar_at(beta, *dtype) != 0.0) && (c.data != d.data || Layout(layout(c)) != in_d);
  const bool has_more = mode > 1 || how.get(turn_c) != 0 || (ending != no_epilogue && ending != with_bias);
  if (is_read && fits && !has_own_c && !has_more)
    return DeviceCall{gemm, alpha, beta, how.get(compute) == compute_64f_pedantic, mode == 1};
  gemm.leave("it is more than one product and a bias");
  return std::nullopt;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
TEGULA_EXPORT Status cublasLtMatmul(void* handle, const void* operation, const void* alpha, const void* a,
                                    const void* a_layout, const void* b, const void* b_layout, const void* beta,
                                    const void* c, const void* c_layout, void* d, const void* d_layout,
                                    const void* algorithm, void* workspace, std::size_t workspace_bytes, void* stream) {
  static Real<decltype(cublasLtMatmul)> real("cublasLtMatmul");
  const auto call = call_of(TEGULA_CALLER, operation, alpha, {a, a_layout}, {b, b_layout}, beta, {c, c_layout},
                            {d, d_layout}, stream);
  return or_real(call && handle != nullptr ? take(*call) : std::nullopt, real, TEGULA_CALLER, handle, operation, alpha,
                 a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, algorithm, workspace, workspace_bytes,
                 stream);
}

}  // namespace tegula::blas
