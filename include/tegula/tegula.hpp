/// The host API. Plain C++: it needs no CUDA header, and every function may be called from any thread.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tegula/core/activation.hpp"  // IWYU pragma: export
#include "tegula/core/device.hpp"      // IWYU pragma: export
#include "tegula/core/dtype.hpp"       // IWYU pragma: export
#include "tegula/core/error.hpp"       // IWYU pragma: export
#include "tegula/core/method.hpp"      // IWYU pragma: export
#include "tegula/core/quantized.hpp"   // IWYU pragma: export
#include "tegula/core/settings.hpp"    // IWYU pragma: export
#include "tegula/core/tensor.hpp"      // IWYU pragma: export
#include "tegula/formats/element.hpp"  // IWYU pragma: export

namespace tegula {

/// Such as "0.1.0".
std::string_view version();

/// The real devices of this machine: its GPUs in order, then the CPU.
std::vector<DeviceInfo> devices();

/// Waits for the work queued on a stream, and throws if any of it failed.
void synchronize(Device device, Stream stream = {});

/// A tensor that owns its memory, dense and row-major, on any device.
class Tensor {
 public:
  /// The elements start with no particular value.
  Tensor(DType dtype, const Extents& shape, Device device = {});

  [[nodiscard]] MutableTensorView view() { return view_; }
  [[nodiscard]] TensorView view() const { return view_; }

 private:
  struct Release {
    Device device;
    void operator()(void* memory) const noexcept;
  };

  std::unique_ptr<void, Release> memory_;
  MutableTensorView view_;
};

/// Copies between views of one shape, and waits until it is done. A view on the CPU may have any strides, and where
/// the types differ each element is rounded once; an integer type takes the nearest that it holds, and 0 for NaN.
/// Complex numbers cannot become real. A view on another device must be dense and row-major.
void copy(const TensorView& from, const MutableTensorView& to, Stream stream = {});

struct MatmulOptions {
  /// Only complex operands take an imaginary part. With an alpha of 0 they are not read, and with a beta of 0 `out` is
  /// not.
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  /// It has out's type, and is broadcast to out's shape: a vector is added to every row.
  std::optional<TensorView> bias{};
  Activation activation = Activation::none;
  /// float32 multipliers of the product: one number, or one for each row of a (m×1) or each column of b (1×n).
  /// They can have the batch's axes too.
  std::optional<TensorView> a_scale{};
  std::optional<TensorView> b_scale{};
  /// `ozaki` and `exact` take float32, float64 or complex operands, a finite alpha and beta, and no scales or groups.
  /// `exact` takes no activation, and `ozaki` is not `batch_invariant`.
  Method method = Method::automatic;
  /// Gives a row the same bits whatever else is in the batch. It can be slower where there are few rows.
  bool batch_invariant = false;
  /// Waits for the stream, reads the groups' ends, and throws if one is faulty.
  bool validate = false;
  /// By default the product runs where its operands are. Operands on the CPU can be sent to any device; the call then
  /// waits for the result.
  std::optional<Device> device{};
  std::string kernel{};  ///< forces a kernel by its name
  Stream stream{};
  Allocator* allocator = nullptr;  ///< by default, workspace comes from a stream-ordered pool
};

/// out = activation(alpha·a_scale·b_scale·a@b + beta·out + bias), for vectors, matrices and batches of them by NumPy's
/// rules, with any strides.
///
/// `a` and `b` have one type, or are both fp8, or one has 8 bits and the other 16. Sums are kept in float32, but for
/// float64, and for int8 with int8 (in int32); the result is rounded once. It has the type that `matmul_dtype` gives,
/// or float32 if that has 16 bits; two 8-bit operands can give bfloat16, float16 or float32. On a GPU the call only
/// queues the work. It throws before anything is written.
void matmul(const TensorView& a, const TensorView& b, const MutableTensorView& out, const MatmulOptions& options = {});

/// The shape of a@b. Throws if the operands' shapes do not match.
Extents matmul_shape(const Extents& a, const Extents& b);

/// The usual type of a@b, which for int8 depends on whether there is a scale. Throws if the types do not go together.
DType matmul_dtype(DType a, DType b, const MatmulOptions& options = {});

/// `matmul` of each group of the rows of a [rows, k] with its own matrix of b [groups, k, n].
///
/// `group_ends` is an int32 vector on the operands' device: the row at which each group ends and the next begins. The
/// rows of `out` past the last end become zero. If an end is negative, falls or lies past the rows, all of `out`
/// becomes NaN, or INT32_MIN. The bias is broadcast to [groups, n], `a_scale` to [rows, 1], and `b_scale` to
/// [groups, 1, n].
void grouped_matmul(const TensorView& a, const TensorView& b, const TensorView& group_ends,
                    const MutableTensorView& out, const MatmulOptions& options = {});

/// [rows, n]. Throws if the operands' shapes do not match.
Extents grouped_matmul_shape(const Extents& a, const Extents& b);

/// What the planner would do with a problem, and why.
struct Explanation {
  struct Reason {
    std::string kernel;
    std::string why;  ///< its estimated time, or why it cannot do the problem
  };

  Device device;
  std::string kernel;
  std::size_t workspace_bytes = 0;
  std::vector<Reason> reasons;  ///< for each of the device's kernels
};

/// Checks and plans as `matmul` does, and throws what it would throw, but runs nothing.
Explanation explain_matmul(const TensorView& a, const TensorView& b, const TensorView& out,
                           const MatmulOptions& options = {});

/// Likewise for `grouped_matmul`.
Explanation explain_grouped_matmul(const TensorView& a, const TensorView& b, const TensorView& group_ends,
                                   const TensorView& out, const MatmulOptions& options = {});

// Quantised tensors. docs/formats.md has their rules. Every device gives the same codes and scales.

/// As in `MatmulOptions`.
struct QuantizeOptions {
  bool validate = false;
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

/// `x` is float32, bfloat16 or float16, with any strides. It writes the codes, the scales and their padding.
void quantize(const TensorView& x, const MutableQuantizedView& out, const QuantizeOptions& options = {});

/// `out` has one of those types, and each value is rounded once.
void dequantize(const QuantizedView& q, const MutableTensorView& out, const QuantizeOptions& options = {});

/// NVFP4's usual tensor scale: the largest finite magnitude in `x`, over 2688. `out` is one float32.
void find_tensor_scale(const TensorView& x, const MutableTensorView& out, const QuantizeOptions& options = {});

/// Copies the scales into a layout, with the same groups, and zeroes the padding. It reads none of `from`'s own, so
/// this is the way in for scales that come from elsewhere.
void import_scales(const QuantizedView& from, ScaleLayout layout, const MutableTensorView& out,
                   const QuantizeOptions& options = {});

Explanation explain_quantize(const TensorView& x, const QuantizedView& out, const QuantizeOptions& options = {});
Explanation explain_dequantize(const QuantizedView& q, const TensorView& out, const QuantizeOptions& options = {});

namespace detail {

template <class Data>
using EitherView = std::variant<BasicTensorView<Data>, BasicQuantizedView<Data>>;

template <class... Views>
concept SomeQuantized = (std::convertible_to<Views, QuantizedView> || ...);

void quantized_matmul(const EitherView<const void>& a, const EitherView<const void>& b,
                      const std::optional<TensorView>& group_ends, const EitherView<void>& out,
                      const MatmulOptions& options);
Explanation explain_quantized_matmul(const EitherView<const void>& a, const EitherView<const void>& b,
                                     const std::optional<TensorView>& group_ends, const EitherView<const void>& out,
                                     const MatmulOptions& options);

}  // namespace detail

/// The products again, where any of `a`, `b` and `out` is quantised.
///
/// An operand's blocks run along k, and the other operand is quantised too or has 16 bits. The result has that one's
/// type or float32; from two quantised operands it is bfloat16, float16 or float32. A quantised `out` has its blocks
/// along its last axis, and is made from the float32 result. It takes no beta, and a bias of any of those three types.
template <class A, class B, class Out>
  requires detail::SomeQuantized<A, B, Out>
void matmul(const A& a, const B& b, const Out& out, const MatmulOptions& options = {}) {
  detail::quantized_matmul(a, b, std::nullopt, out, options);
}

template <class A, class B, class Out>
  requires detail::SomeQuantized<A, B, Out>
void grouped_matmul(const A& a, const B& b, const TensorView& group_ends, const Out& out,
                    const MatmulOptions& options = {}) {
  detail::quantized_matmul(a, b, group_ends, out, options);
}

template <class A, class B, class Out>
  requires detail::SomeQuantized<A, B, Out>
Explanation explain_matmul(const A& a, const B& b, const Out& out, const MatmulOptions& options = {}) {
  return detail::explain_quantized_matmul(a, b, std::nullopt, out, options);
}

template <class A, class B, class Out>
  requires detail::SomeQuantized<A, B, Out>
Explanation explain_grouped_matmul(const A& a, const B& b, const TensorView& group_ends, const Out& out,
                                   const MatmulOptions& options = {}) {
  return detail::explain_quantized_matmul(a, b, group_ends, out, options);
}

// Attention. docs/attention.md has its rules.

struct AttentionOptions {
  /// Query i sits at p = end − queries + i, where its entry's keys end, and sees the keys up to p.
  bool causal = false;
  std::optional<double> scale{};         ///< positive; by default one over the root of the head size
  std::optional<std::int64_t> window{};  ///< with `causal`, a query sees only this many keys
  /// int32 or int64 [batch]. Entry b's keys are `kv_lengths[b]` from `kv_starts[b]`; by default all that are left, and
  /// from 0. The others are never used. If they pass the ends of k, the entry's results are NaN.
  std::optional<TensorView> kv_starts{};
  std::optional<TensorView> kv_lengths{};
  /// [heads], of float32 or q's type: one more logit in each softmax's denominator.
  std::optional<TensorView> sinks{};
  /// float32 [batch, heads, queries]. `attention` writes each row's natural log-sum-exp there.
  std::optional<MutableTensorView> lse{};
  bool deterministic = false;  ///< gives the gradients the same bits each time
  /// Gives a row of the result the same bits whatever the batch, the other queries and the unused keys are.
  bool batch_invariant = false;
  /// Waits for the stream, reads the starts and lengths, and throws if one is faulty.
  bool validate = false;
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

/// out = softmax(scale·q@kᵀ)@v, for tensors [batch, heads, length, size] with any strides.
///
/// They are bfloat16 or float16, or on the CPU float32. k and v may have fewer heads, each of which then serves a run
/// of q's, and v may have another size. On a GPU a size is a multiple of 8, up to 256. A row with no key is zeros.
void attention(const TensorView& q, const TensorView& k, const TensorView& v, const MutableTensorView& out,
               const AttentionOptions& options = {});

/// Throws if the operands' shapes do not match.
Extents attention_shape(const Extents& q, const Extents& k, const Extents& v);

/// What `attention` gave, and the gradients that come back to it.
struct AttentionResults {
  TensorView out;
  TensorView lse;
  TensorView grad_out;
  std::optional<TensorView> grad_lse{};
};

/// Each has the shape and the type of its operand, but that of the sinks is float32.
struct AttentionGradients {
  MutableTensorView q;
  MutableTensorView k;
  MutableTensorView v;
  std::optional<MutableTensorView> sinks{};
};

/// It takes the operands and the options that `attention` had, and does not use their `lse`.
void attention_backward(const TensorView& q, const TensorView& k, const TensorView& v, const AttentionResults& results,
                        const AttentionGradients& gradients, const AttentionOptions& options = {});

Explanation explain_attention(const TensorView& q, const TensorView& k, const TensorView& v, const TensorView& out,
                              const AttentionOptions& options = {});

// The exact operations take float32 or float64, with any strides. Each result is the exact value rounded once, to
// nearest even, so it has the same bits on every device. docs/exact.md has their rules.

/// Where and how one of them runs, as in `MatmulOptions`.
struct ExactOptions {
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

struct SumOptions {
  std::optional<std::vector<std::int64_t>> axes{};  ///< by default all; a negative one counts from the last
  bool keepdims = false;                            ///< leaves the summed axes in the shape, with one element
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

void sum(const TensorView& x, const MutableTensorView& out, const SumOptions& options = {});
Extents sum_shape(const Extents& x, const SumOptions& options = {});

/// Of two vectors. `out` has no axes.
void dot(const TensorView& x, const TensorView& y, const MutableTensorView& out, const ExactOptions& options = {});

/// A sparse matrix in three contiguous vectors. Row i has the entries from `row_starts[i]` to before `row_starts[i+1]`,
/// in any order; a column may come twice. The indices are int32 or int64.
struct CsrView {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  TensorView row_starts;
  TensorView col_indices;
  TensorView values;
};

struct SpmvOptions {
  double alpha = 1;
  double beta = 0;  ///< with 0, `out` is not read
  /// Waits for the stream, reads the indices, and throws if one is faulty. Indices on the CPU are always checked.
  /// Otherwise a row with a faulty one becomes NaN.
  bool validate = false;
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

/// out = alpha·a@x + beta·out, for a vector x.
void spmv(const CsrView& a, const TensorView& x, const MutableTensorView& out, const SpmvOptions& options = {});

enum class Boundary : std::uint8_t { zero, periodic };

Boundary parse_boundary(std::string_view name);
std::string_view name_of(Boundary boundary);

struct StencilOptions {
  Boundary boundary = Boundary::zero;
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

/// Correlates a grid of one to three axes with centred weights, which are 1, 3 or 5 wide on each of them.
void stencil(const TensorView& grid, const TensorView& weights, const MutableTensorView& out,
             const StencilOptions& options = {});

Explanation explain_sum(const TensorView& x, const TensorView& out, const SumOptions& options = {});
Explanation explain_dot(const TensorView& x, const TensorView& y, const TensorView& out,
                        const ExactOptions& options = {});
Explanation explain_spmv(const CsrView& a, const TensorView& x, const TensorView& out, const SpmvOptions& options = {});
Explanation explain_stencil(const TensorView& grid, const TensorView& weights, const TensorView& out,
                            const StencilOptions& options = {});

/// An array of exact sums that are made in pieces. They start at zero. One thread at a time may change it.
///
/// One on the CPU also takes arrays on any other device, and gives its value there; those calls wait.
class Accumulator {
 public:
  explicit Accumulator(const Extents& shape = {}, DType dtype = DType::float64, Device device = {});

  /// The arrays' last axes are the accumulator's, and any before those are summed.
  void add(const TensorView& x, const ExactOptions& options = {});
  void add_products(const TensorView& x, const TensorView& y, const ExactOptions& options = {});

  void merge(const Accumulator& other, const ExactOptions& options = {});
  void reset(const ExactOptions& options = {});
  /// Rounds the sums into `out`, and keeps them as they are.
  void value(const MutableTensorView& out, const ExactOptions& options = {}) const;

  /// Dense int64, with one more axis. Adding those of up to 2^31 accumulators as plain integers merges them.
  [[nodiscard]] MutableTensorView limbs() { return limbs_.view(); }
  [[nodiscard]] TensorView limbs() const { return limbs_.view(); }

 private:
  Tensor limbs_;
};

// Fourier transforms, in integer arithmetic. docs/fft.md has their rules.

/// Which direction is divided by the number of points, as in NumPy. `ortho` divides both by its root.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

enum class FftMethod : std::uint8_t {
  automatic,  ///< the faster of the others
  fixed,      ///< butterflies in 64-bit fixed point
  ozaki,      ///< small transforms as products of residues, on the matrix units
};

/// They take the enumerators' names, but "auto" for `automatic`.
FftNorm parse_fft_norm(std::string_view name);
FftMethod parse_fft_method(std::string_view name);
std::string_view name_of(FftNorm norm);
std::string_view name_of(FftMethod method);

struct FftOptions {
  /// One to three, none of them twice; a negative one counts from the last. By default all. The others are a batch.
  std::optional<std::vector<std::int64_t>> axes{};
  FftNorm norm = FftNorm::backward;
  FftMethod method = FftMethod::automatic;
  std::optional<Device> device{};
  std::string kernel{};
  Stream stream{};
  Allocator* allocator = nullptr;
};

/// out[k] = Σ x[j]·exp(−2πi·jk/n) along each axis, for any lengths and strides. `x` is complex128 or float64. `out` is
/// complex128 of the same shape, and is either the very same view or apart from it.
void fftn(const TensorView& x, const MutableTensorView& out, const FftOptions& options = {});

/// The same with exp(+2πi·jk/n).
void ifftn(const TensorView& x, const MutableTensorView& out, const FftOptions& options = {});

/// It holds for `ifftn` too.
Explanation explain_fftn(const TensorView& x, const TensorView& out, const FftOptions& options = {});

}  // namespace tegula
