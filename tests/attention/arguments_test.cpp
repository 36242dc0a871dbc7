// What attention refuses, what it chooses, and what it takes at full size.

#include <gmock/gmock.h>

#include <cmath>

#include "conformance/attention/attended.hpp"
#include "conformance/product.hpp"
#include "ops/attention.hpp"
#include "runtime/backend.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace tegula::test {
namespace {

using conformance::Attended;
using conformance::AttentionCase;
using testing::HasSubstr;

const Device hopper = Device::sim(Target::sm90);

std::string error_with(const AttentionCase& spec, Device device = {}) {
  return error_of([&] { Attended(spec, device).forward(); });
}

/// Views that are only planned for.
struct Planned {
  Planned(const Extents& queries, const Extents& keys, Device device)
      : q(view(1, queries, device)), k(view(2, keys, device)), out(view(3, queries, device)) {}

  static MutableTensorView view(std::uintptr_t place, const Extents& shape, Device device,
                                DType dtype = DType::bfloat16) {
    return {reinterpret_cast<void*>(place << 50U), dtype, shape, device};  // NOLINT(*-no-int-to-ptr)
  }

  [[nodiscard]] Explanation forward(const AttentionOptions& options = {}) const {
    return explain_attention(q, k, k, out, options);
  }

  [[nodiscard]] Explanation backward(const AttentionOptions& options = {}) const {
    const TensorView lse = view(4, {q.shape[0], q.shape[1], q.shape[2]}, q.device, DType::float32);
    return ops::explain_attention_backward(
        q, k, k, {out, lse, out}, {view(5, q.shape, q.device), view(6, k.shape, q.device), view(7, k.shape, q.device)},
        options);
  }

  TensorView q, k, out;
};

TEST(AttentionArguments, NameWhatIsWrong) {
  const auto shapes = [](const Extents& q, const Extents& k, const Extents& v) {
    return error_of([&] { attention_shape(q, k, v); });
  };
  EXPECT_EQ(shapes({2, 4, 8}, {2, 4, 8}, {2, 4, 8}),
            "attention: q is 2x4x8, k is 2x4x8 and v is 2x4x8; each must be [batch, heads, length, size]");
  EXPECT_THAT(shapes({2, 1, 1, 8}, {1, 1, 1, 8}, {1, 1, 1, 8}), HasSubstr("one batch"));
  EXPECT_THAT(shapes({1, 3, 1, 8}, {1, 2, 1, 8}, {1, 2, 1, 8}), HasSubstr("a multiple of k's"));
  EXPECT_THAT(shapes({1, 1, 1, 8}, {1, 1, 1, 8}, {1, 1, 2, 8}), HasSubstr("the same heads and length"));
  EXPECT_THAT(shapes({1, 1, 1, 8}, {1, 1, 1, 9}, {1, 1, 1, 8}), HasSubstr("one size"));
  EXPECT_THAT(shapes({1, 1, 1, 0}, {1, 1, 1, 0}, {1, 1, 1, 8}), HasSubstr("from 1 to 65536"));
  EXPECT_THAT(shapes({1, 1, 1, 8}, {1, 1, 1LL << 31, 8}, {1, 1, 1LL << 31, 8}), HasSubstr("at most 1000000000"));

  EXPECT_EQ(error_with({.window = 4}), "attention: a window needs causal");
  EXPECT_THAT(error_with({.causal = true, .window = 0}), HasSubstr("window is 0"));
  for (const double scale : {0.0, -1.0, 1e300, std::nan("")})
    EXPECT_THAT(error_with({.scale = scale}), HasSubstr("it must be positive"));
  EXPECT_THAT(error_with({.dtype = DType::float64}), HasSubstr("q is float64"));
  EXPECT_THAT(error_with({.dtype = DType::float32}, hopper), HasSubstr("float32 runs on the cpu"));
  EXPECT_THAT(error_with({.size = 12}, hopper), HasSubstr("a multiple of 8 up to 256, and here k has 12"));
  EXPECT_THAT(error_with({.size = 264}, Device::sim(Target::gfx950)), HasSubstr("up to 256"));
  EXPECT_THAT(error_with({}, Device::sim(Target::apple)), HasSubstr("Metal has no kernel for attention"));

  Attended one({}, {});
  EXPECT_THAT(error_of([&] { attention(one.q.view(), one.k.view(), one.v.view(), one.q.view()); }),
              HasSubstr("out overlaps q"));
  EXPECT_THAT(error_of([&] {
                attention(one.q.view(), one.k.view(), one.v.view(), one.out.view(), {.kv_lengths = one.sinks.view()});
              }),
              HasSubstr("kv_lengths must have the shape 1,"));
  EXPECT_THAT(error_of([&] {
                attention_backward(one.q.view(), one.k.view(), one.v.view(), one.results(),
                                   {one.grad_q.view(), one.grad_k.view(), one.grad_k.view()});
              }),
              HasSubstr("v's gradient overlaps k's gradient"));
}

TEST(AttentionArguments, FaultyKeysAreNamedOnTheCpuOrWhenAskedFor) {
  EXPECT_EQ(error_with({.entries = 2, .keys = 5, .starts = {0, -1}}),
            "attention: kv_starts[1] is -1, outside k's 5 keys");
  Attended one({.keys = 5, .starts = {2}, .lengths = {4}}, hopper);
  one.options.validate = true;
  EXPECT_EQ(error_of([&] { one.forward(); }), "attention: kv_lengths[0] is 4; from key 2 on, k has 3");
}

TEST(AttentionChoice, FollowsTheShapeAndTheDevice) {
  const auto prefill = [](int size, Device device) {
    return Planned({2, 16, 4096, size}, {2, 16, 4096, size}, device);
  };
  const auto decode = [](Device device) { return Planned({16, 32, 1, 128}, {16, 8, 16384, 128}, device); };
  EXPECT_EQ(prefill(128, hopper).forward().kernel, "attention_hopper");
  EXPECT_EQ(prefill(128, hopper).backward().kernel, "attention_hopper_backward");
  EXPECT_EQ(prefill(128, hopper).backward({.deterministic = true}).kernel, "attention_hopper_backward_twice");
  EXPECT_EQ(prefill(256, hopper).backward().kernel, "attention_tiles_backward");
  EXPECT_EQ(decode(hopper).forward().kernel, "attention_decode");
  EXPECT_EQ(decode(hopper).forward({.batch_invariant = true}).kernel, "attention_hopper");
  EXPECT_EQ(prefill(128, Device::sim(Target::sm80)).forward().kernel, "attention_tiles");
  EXPECT_EQ(prefill(128, Device::sim(Target::sm100)).forward({.batch_invariant = true}).kernel, "attention_tiles");
  EXPECT_EQ(prefill(128, Device::sim(Target::gfx950)).forward().kernel, "attention_ping_pong_gfx950");
  EXPECT_EQ(prefill(128, Device::sim(Target::gfx950)).backward().kernel, "attention_pinned_backward_gfx950");
  EXPECT_EQ(decode(Device::sim(Target::gfx942)).forward().kernel, "attention_decode_gfx942");
}

TEST(AttentionWorkspace, IsAtMostLinearInTheLength) {
  for (const Device device : {Device::cpu(), hopper, Device::sim(Target::sm80), Device::sim(Target::gfx950)}) {
    const Extents shape{1, 2, 1 << 20, 64};
    const Planned planned(shape, shape, device);
    EXPECT_LE(planned.forward().workspace_bytes,
              device == Device::cpu() ? runtime::backend_of(device).info().processors << 20 : 0)
        << device;
    EXPECT_LE(planned.backward().workspace_bytes, 5 * element_count(shape)) << device;
    const Planned grouped(shape, {1, 1, 1 << 20, 64}, device);
    EXPECT_LE(grouped.backward({.causal = true}).workspace_bytes, 5 * element_count(shape)) << device;
  }
}

using LargeAttention = OnDevice;

TEST_P(LargeAttention, ReachesOffsetsPastTwoToThe31) {
  // Only the last entry has keys, and only its memory is given values.
  constexpr std::int64_t entries = 8300;
  constexpr std::int64_t keys = 256;
  Attended last({.heads = 16, .key_heads = 16, .keys = keys, .size = 128}, device());
  Tensor q(DType::bfloat16, {entries, 16, 1, 128}, device());
  Tensor out(DType::bfloat16, q.view().shape, device());
  Tensor k(DType::bfloat16, {entries, 16, keys, 128}, device());
  Tensor v(DType::bfloat16, k.view().shape, device());
  const auto last_of = [](Tensor& all) {
    MutableTensorView view = all.view();
    view.data = static_cast<bf16*>(view.data) + (entries - 1) * view.strides[0];
    view.shape[0] = 1;
    return view;
  };
  const auto move = [](const TensorView& from, const MutableTensorView& to) {
    Tensor between(from.dtype, from.shape);
    copy(from, between.view());
    copy(between.view(), to);
  };
  move(last.q.view(), last_of(q));
  move(last.k.view(), last_of(k));
  move(last.v.view(), last_of(v));
  std::vector<std::int32_t> counts(entries);
  counts.back() = keys;
  Tensor lengths(DType::int32, {entries}, device());
  copy({counts.data(), DType::int32, {entries}}, lengths.view());
  last.forward();

  for (const auto& kernel : conformance::able_kernels(explain_attention(q.view(), k.view(), v.view(), out.view()))) {
    move(last.grad_out.view(), last_of(out));
    attention(q.view(), k.view(), v.view(), out.view(), {.kv_lengths = lengths.view(), .kernel = kernel});
    move(last_of(out), last.out.view());
    EXPECT_EQ(last.forward_fault(), std::nullopt) << kernel;
  }
}

INSTANTIATE_TEST_SUITE_P(Heads, LargeAttention, testing::Values(Device::cuda(), Device::hip()), device_label);

}  // namespace
}  // namespace tegula::test
