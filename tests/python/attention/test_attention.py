"""`tegula.attention`, against PyTorch's arithmetic in float64."""

import math

import ml_dtypes
import numpy as np
import pytest
import torch
from torch.nn.attention.bias import causal_lower_right, causal_upper_left
from torch.nn.functional import scaled_dot_product_attention as theirs

import tegula
import tegula.torch
from reference import needs_gpu
from tegula.torch import scaled_dot_product_attention as ours

GPU = pytest.param("cuda", marks=needs_gpu)


def randoms(*shapes, dtype=torch.float32, device="cpu"):
    generator = torch.Generator().manual_seed(len(shapes))
    return [torch.randn(shape, generator=generator).to(device, dtype).requires_grad_() for shape in shapes]


def by_definition(q, k, v, sinks=None, *, causal=False, window=None, kv_starts=None, kv_lengths=None):
    q, k, v = (one.double().repeat_interleave(q.shape[1] // one.shape[1], 1) for one in (q, k, v))
    starts = torch.zeros(len(q), dtype=torch.int64) if kv_starts is None else kv_starts
    ends = starts * 0 + k.shape[2] if kv_lengths is None else starts + kv_lengths
    starts, ends, key = starts.view(-1, 1, 1, 1), ends.view(-1, 1, 1, 1), torch.arange(k.shape[2])
    place = ends - q.shape[2] + torch.arange(q.shape[2])[:, None]
    seen = (key >= starts) & (key < ends) & ((key <= place) | (not causal)) & (key > place - (window or math.inf))
    logits = (q @ k.mT / math.sqrt(q.shape[3])).masked_fill(~seen, -math.inf)
    if sinks is not None:
        logits = torch.cat([logits, sinks.double().view(-1, 1, 1).expand(*logits.shape[:3], 1)], 3)
    return logits.softmax(3)[..., : k.shape[2]] @ v, logits.logsumexp(3)


def with_gradients(result, operands):
    results = result if isinstance(result, tuple) else (result,)
    generator = torch.Generator().manual_seed(7)
    # These are exact in every type.
    grads = [torch.randn(one.shape, generator=generator).mul(16).round().div(16).to(one) for one in results]
    return [one.detach().double().cpu() for one in (*results, *torch.autograd.grad(results, operands, grads))]


def assert_all_close(got, wanted):
    """For float32, and sums of some tens of terms of about 1."""
    torch.testing.assert_close(got, wanted, rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    ("where", "device"),
    [
        ("cpu", None),
        ("cpu", "sim:sm90"),
        ("cpu", "sim:sm80"),
        ("cpu", "sim:gfx950"),
        pytest.param("cuda", None, marks=needs_gpu),
    ],
)
@pytest.mark.parametrize(("dtype", "size", "causal"), [(torch.bfloat16, 128, True), (torch.float16, 64, False)])
@pytest.mark.parametrize("spread", [1, 4])
def test_errors_are_at_most_twice_pytorchs(where, device, dtype, size, causal, spread):
    shape = (2, 4, 1024, size) if where == "cuda" else (1, 1, 200, size)
    operands = randoms(shape, shape, shape, dtype=dtype, device=where)
    operands[0].detach().mul_(spread)
    wide = [one.detach().double().requires_grad_() for one in operands]
    exact = with_gradients(theirs(*wide, is_causal=causal), wide)
    peer = with_gradients(theirs(*operands, is_causal=causal), operands)
    mine = with_gradients(tegula.attention(*operands, causal=causal, device=device), operands)
    for norm in (2, math.inf):
        errors = (
            [torch.linalg.vector_norm(a - b, norm) for a, b in zip(each, exact, strict=True)] for each in (mine, peer)
        )
        ratios = [float(a / b) for a, b in zip(*errors, strict=True)]
        print(f"{device or where}, {dtype}, spread {spread}, norm {norm}:", *(f"{one:.2f}" for one in ratios))
        assert max(ratios) <= 2


def test_every_option_has_its_gradients():
    operands = randoms((2, 4, 9, 5), (2, 2, 30, 5), (2, 2, 30, 7), (4,))
    options = {
        "causal": True,
        "window": 11,
        "kv_starts": torch.tensor([0, 3]),
        "kv_lengths": torch.tensor([30, 6], dtype=torch.int32),
    }
    mine = tegula.attention(*operands[:3], sinks=operands[3], return_lse=True, **options)
    assert_all_close(with_gradients(mine, operands), with_gradients(by_definition(*operands, **options), operands))


def test_a_gradient_can_come_through_either_result_alone_and_be_broadcast():
    operands = randoms(*[(1, 2, 6, 8)] * 3)
    for index in (0, 1):
        mine, wanted = (
            one[index].sum() for one in (tegula.attention(*operands, return_lse=True), by_definition(*operands))
        )
        assert_all_close(*(torch.autograd.grad(one, operands, materialize_grads=True) for one in (mine, wanted)))


@pytest.mark.parametrize("device", ["cpu", "sim:sm90"])
def test_a_row_with_nothing_to_attend_to_is_zeros_with_zero_gradients(device):
    q, k, v = randoms((1, 1, 5, 8), (1, 1, 2, 8), (1, 1, 2, 8), dtype=torch.float16)
    out, lse = tegula.attention(q, k, v, causal=True, return_lse=True, device=device)
    out.sum().backward()
    assert not out[:, :, :3].any()
    assert not q.grad[:, :, :3].any()
    assert lse[0, 0, :3].tolist() == [-math.inf] * 3
    assert torch.equal(out[0, 0, 3], v[0, 0, 0])
    assert all(one.grad.isfinite().all() for one in (q, k, v))


@pytest.mark.parametrize(
    ("device", "kernel"),
    [
        ("cpu", None),
        ("sim:sm90", "attention_hopper"),
        ("sim:sm80", "attention_decode"),
        ("sim:sm80", "attention_tiles"),
    ],
)
@pytest.mark.parametrize("size", [300, 10000])
def test_huge_logits_pick_one_value_exactly(device, kernel, size):
    q, k, v = (one.detach() for one in randoms((1, 1, 16, 64), *[(1, 1, 600, 64)] * 2, dtype=torch.float16))
    q, k = q * size, k * size
    wanted, lse = by_definition(q, k, v)
    out, our_lse = tegula.attention(q, k, v, return_lse=True, device=device, kernel=kernel)
    assert torch.equal(out, wanted.half())
    torch.testing.assert_close(our_lse.double(), lse, rtol=64 * 2**-23, atol=0)
    assert not tegula.attention(q, k, v, sinks=torch.tensor([3e38]), device=device, kernel=kernel).any()


@pytest.mark.parametrize("device", ["sim:sm90", "sim:sm80", "sim:gfx950", GPU])
def test_the_rounding_of_a_late_weight_that_stands_out_cancels(device):
    q, k = torch.zeros(1, 1, 64, 8), torch.zeros(1, 1, 300, 8)
    # The other keys have 10⁻⁴ of the weight, and values of 0: that is far less than half of bfloat16's step.
    q[..., 0], k[:, :, 277, 0] = torch.linspace(15, 20, 64), 1
    v = torch.zeros(1, 1, 300, 64)
    v[:, :, 277] = torch.linspace(1, 2, 64)
    where, device = (device, None) if device == "cuda" else ("cpu", device)
    q, k, v = (one.to(where, torch.bfloat16) for one in (q, k, v))
    out = tegula.attention(q, k, v, scale=1.0, batch_invariant=True, device=device)
    assert torch.equal(out, v[:, :, 277:278].expand_as(out))


def test_that_rounding_cancels_in_a_slice_of_the_keys_too():
    q, k, v = torch.zeros(1, 1, 64, 128), torch.zeros(1, 1, 1200, 128), torch.zeros(1, 1, 1200, 128)
    q[..., 0], k[:, :, 577, 0], v[:, :, 577] = torch.linspace(16, 20, 64), 1, torch.linspace(1, 2, 128)
    q, k, v = (one.bfloat16() for one in (q, k, v))
    out = tegula.attention(q, k, v, scale=1.0, device="sim:sm90", kernel="attention_hopper")
    assert torch.equal(out, v[:, :, 577:578].expand_as(out))


def test_vmap_joins_the_batch():
    q, k, v = randoms((3, 2, 2, 4, 8), (2, 1, 5, 8), (2, 1, 3, 5, 8))
    lengths = torch.tensor([[5, 4], [3, 2], [1, 5]])

    def attend(q, v, lengths):
        return tegula.attention(q, k, v, kv_lengths=lengths, return_lse=True)

    each = [attend(q[i], v[:, :, i], lengths[i]) for i in range(3)]
    wanted = tuple(torch.stack(one) for one in zip(*each, strict=True))
    assert_all_close(
        *(with_gradients(one, [q, k, v]) for one in (torch.vmap(attend, (0, 2, 0))(q, v, lengths), wanted))
    )


@pytest.mark.parametrize("device", ["cpu", "sim:sm90", "sim:gfx942"])
def test_a_nan_in_a_query_spoils_its_own_row(device):
    q, k, v = (one.detach() for one in randoms(*[(1, 1, 3, 8)] * 3, dtype=torch.bfloat16))
    q[0, 0, 1, 2] = math.nan
    out, lse = tegula.attention(q, k, v, return_lse=True, device=device)
    assert out[0, 0].isnan().all(1).tolist() == lse[0, 0].isnan().tolist() == [False, True, False]


def test_numpy_arrays_and_a_result_that_lies_as_the_queries_do():
    q, k, v = (one.detach().transpose(1, 2) for one in randoms(*[(2, 5, 3, 8)] * 3))
    for operands in ((q, k, v), (q.numpy(), k.numpy(), v.numpy()), (q.clone().requires_grad_(), k, v)):
        out = tegula.attention(*operands)
        assert type(out) is type(operands[0])
        assert torch.as_tensor(out).transpose(1, 2).is_contiguous()
        assert_all_close(torch.as_tensor(out).double(), by_definition(q, k, v)[0])
    short = q.numpy().astype(ml_dtypes.bfloat16)
    assert tegula.attention(short, short, short).dtype == short.dtype
    assert (
        tegula.explain("attention", short, short, short, device="sim:sm90", batch_invariant=True).kernel
        == "attention_hopper"
    )


@pytest.mark.parametrize("return_lse", [False, True])
@pytest.mark.parametrize("compiles", [False, True])
def test_out_takes_the_result(return_lse, compiles):
    q, k, v = (one.detach() for one in randoms(*[(1, 2, 4, 8)] * 3))
    out = torch.full_like(q, math.nan)

    def attend():
        return tegula.attention(q, k, v, out=out, return_lse=return_lse)

    result = (torch.compile(attend, backend="aot_eager", fullgraph=True) if compiles else attend)()
    assert (result[0] if return_lse else result) is out
    assert_all_close(out.double(), by_definition(q, k, v)[0])


def test_errors_name_the_cause():
    x = np.ones((1, 2, 3, 8), np.float32)
    for error, cause, options in [
        (ValueError, "a window needs causal", {"window": 2}),
        (TypeError, "window", {"causal": True, "window": 2.5}),
        (TypeError, "True or False", {"causal": 1}),
        (TypeError, "must be a real number", {"scale": 1j}),
        (TypeError, "kv_lengths", {"kv_lengths": [3]}),
        (ValueError, "float32 runs on the cpu", {"device": "sim:sm90"}),
    ]:
        for q in (x, torch.tensor(x), torch.tensor(x, requires_grad=True)):
            with pytest.raises(error, match=cause):
                tegula.attention(q, q, q, **options)
    (q,) = randoms(x.shape)
    (grad,) = torch.autograd.grad(tegula.attention(q, q, q).square().sum(), q, create_graph=True)
    with pytest.raises(TypeError, match="second derivative is not supported"):
        grad.sum().backward()


def test_the_operator_passes_pytorchs_checks_and_compiles_for_any_length():
    q, k, v, sinks = randoms((2, 5, 4, 8), (2, 2, 7, 8), (2, 2, 7, 8), (4,))
    torch.library.opcheck(
        torch.ops.tegula.attention.default, (q.transpose(1, 2), k, v, None, torch.tensor([7, 6]), sinks, True)
    )
    compiled = torch.compile(
        lambda *given: ours(*given, is_causal=True), backend="aot_eager", fullgraph=True, dynamic=True
    )
    for length in (5, 9):
        operands = randoms(*[(2, 3, length, 8)] * 3)
        assert_all_close(
            *(with_gradients(one, operands) for one in (compiled(*operands), theirs(*operands, is_causal=True)))
        )


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_autocast_lowers_the_operands(device):
    q, k, v, sinks = randoms(*[(1, 2, 4, 8)] * 3, (2,), device=device)
    with torch.autocast(device, torch.bfloat16):
        out = tegula.attention(q, k, v.bfloat16(), sinks=sinks)
    assert torch.equal(out, tegula.attention(q.bfloat16(), k.bfloat16(), v.bfloat16(), sinks=sinks))


@needs_gpu
def test_a_graph_of_decoding_follows_the_lengths():
    q, k, v = (
        one.detach() for one in randoms((2, 8, 1, 128), *[(2, 2, 4096, 128)] * 2, dtype=torch.bfloat16, device="cuda")
    )
    lengths = torch.tensor([4096, 4096], device="cuda")
    tegula.attention(q, k, v, kv_lengths=lengths)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = tegula.attention(q, k, v, kv_lengths=lengths)
    lengths.copy_(torch.tensor([1000, 77]))
    graph.replay()
    assert torch.equal(out, tegula.attention(q, k, v, kv_lengths=lengths))


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        (((2, 3, 4, 8), (2, 3, 9, 8), (2, 3, 9, 5)), {"is_causal": True}),
        (((2, 3, 9, 8), (2, 3, 4, 8), (2, 3, 4, 8)), {"is_causal": True, "scale": 0.7}),
        (((4, 8), (6, 8), (6, 8)), {"scale": -0.5}),
        (((3, 4, 8), (3, 6, 8), (3, 6, 8)), {"scale": 0.0}),
        (((2, 3, 2, 4, 8), (3, 1, 6, 8), (2, 1, 2, 6, 8)), {}),
        (((2, 1, 4, 8), (1, 3, 6, 8), (6, 8)), {}),
        (((2, 6, 4, 8), (2, 2, 6, 8), (2, 2, 6, 8)), {"enable_gqa": True}),
        (((2, 6, 4, 8), (2, 2, 6, 8), (2, 3, 6, 8)), {"enable_gqa": True}),
        (((1, 2, 4, 8), (1, 2, 6, 8), (1, 2, 6, 8)), {"attn_mask": causal_lower_right(4, 6)}),
        (((1, 2, 4, 8), (1, 2, 6, 8), (1, 2, 6, 8)), {"attn_mask": causal_upper_left(4, 6)}),
    ],
)
def test_scaled_dot_product_attention_means_what_pytorchs_does(shapes, options):
    operands = randoms(*shapes)
    assert_all_close(*(with_gradients(one(*operands, **options), operands) for one in (ours, theirs)))


def test_scaled_dot_product_attention_says_what_it_does_not_support():
    q, k = randoms((1, 4, 3, 8), (1, 2, 3, 8))
    with pytest.raises(ValueError, match="dropout is not supported"):
        ours(q, q, q, None, 0.1)
    with pytest.raises(ValueError, match="an arbitrary attn_mask is not supported"):
        ours(q, q, q, torch.ones(3, 3, dtype=torch.bool))
    with pytest.raises(ValueError, match="with enable_gqa"):
        ours(q, k, k)
    with pytest.raises(ValueError, match="other lengths"):
        ours(q, q, q, causal_lower_right(2, 3))
