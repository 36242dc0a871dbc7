import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

import tegula
import tegula.torch
from reference import GPU, assert_is_product, needs_gpu

SHAPES = [
    ((5, 3), (3, 4), (4,)),
    ((2, 5, 3), (3, 4), (5, 1)),
    ((5, 3), (2, 3, 4), ()),
    ((2, 1, 5, 3), (4, 3, 1), (4, 1, 1)),
    ((3,), (2, 3, 4), (4,)),
    ((2, 5, 3), (3,), (5,)),
    ((3,), (3, 4), None),
    ((3,), (3,), ()),
    ((0, 2, 3), (3, 4), (4,)),
]


def tensors(shapes, device, dtype, requires_grad=False):
    options = {"device": device, "dtype": dtype, "requires_grad": requires_grad}
    return [None if shape is None else torch.randn(shape, **options) for shape in shapes]


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64], ids=str)
def test_a_tensor_gives_a_tensor(device, dtype, requires_grad):
    a, b, bias = tensors([(2, 130, 72), (264, 72), (264,)], device, dtype, requires_grad)
    result = tegula.matmul(a, b.mT, bias=bias, alpha=0.5)
    assert (result.dtype, result.device, result.requires_grad) == (dtype, a.device, requires_grad)
    assert_is_product(result, a, b.mT, bias=bias, alpha=0.5)


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_gradients_agree_with_finite_differences(device, shapes, by_columns):
    def product(a, b, bias):
        b = b.mT.contiguous().mT if by_columns and b.dim() > 1 else b
        return tegula.matmul(a, b, bias=bias, alpha=-0.5)

    inputs = tensors(shapes, device, torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(product, inputs, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(product, inputs, fast_mode=True)


@pytest.mark.parametrize("wanted", range(3))
def test_one_gradient_alone_can_be_asked_for(wanted):
    inputs = tensors(SHAPES[1], "cpu", torch.float64)
    inputs[wanted].requires_grad_()
    assert torch.autograd.gradcheck(lambda a, b, bias: tegula.matmul(a, b, bias=bias), inputs)


def test_a_float32_result_gives_gradients_in_the_operands_type(device):
    a, b = tensors([(9, 16), (16, 8)], device, torch.bfloat16, requires_grad=True)
    grad = torch.randn(9, 8, device=device).bfloat16()
    tegula.matmul(a, b, out_dtype="f32").backward(grad.float())
    assert_is_product(a.grad, grad, b.mT)
    assert_is_product(b.grad, a.mT, grad)


@pytest.mark.parametrize("shapes", SHAPES[:2] + SHAPES[4:8], ids=str)
def test_the_operators_pass_opcheck(device, shapes):
    torch.library.opcheck(torch.ops.tegula.matmul, tensors(shapes, device, torch.float32, requires_grad=True))
    a, b, bias = tensors(shapes, device, torch.float32)
    torch.library.opcheck(torch.ops.tegula.matmul_out, (a @ b, a, b, bias), {"beta": 0.5})


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiling_takes_the_whole_graph(device, dynamic):
    def layer(x, weight, bias):
        total = torch.ones(x.shape[0], 4, device=x.device, dtype=x.dtype)
        tegula.matmul(x.detach(), weight.detach().mT, out=total, beta=2)
        return tegula.matmul(x, weight.mT, bias=bias, alpha=2).relu() * total

    def plain(x, weight, bias):
        return (2 * x @ weight.mT + bias).relu() * (x @ weight.mT + 2).detach()

    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=dynamic)
    for rows in (5, 7):
        inputs = tensors([(rows, 3), (4, 3), (4,)], device, torch.float64, requires_grad=True)
        ours, theirs = compiled(*inputs), plain(*inputs)
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(torch.autograd.grad(ours.sum(), inputs), torch.autograd.grad(theirs.sum(), inputs))


def test_an_alpha_that_follows_the_shape_needs_no_new_graph():
    torch.compiler.reset()
    scaled = torch.compile(lambda x: tegula.matmul(x, x.mT, alpha=x.shape[-1] ** -0.5), fullgraph=True, dynamic=True)
    for depth in range(3, 15):
        x = torch.randn(2, depth)
        torch.testing.assert_close(scaled(x), x @ x.mT / depth**0.5)


def test_the_very_first_call_can_be_a_compiled_one():
    program = """
import tegula, torch
x = torch.ones(2, 2)
assert torch.compile(lambda x: tegula.matmul(x, x), fullgraph=True, backend="aot_eager")(x).sum() == 8
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("product", [tegula.matmul, torch.ops.tegula.matmul])
def test_autocast_lowers_what_pytorchs_own_product_would(device, product):
    a, b, bias = tensors([(9, 16), (16, 8), (8,)], device, torch.float32, requires_grad=True)
    with torch.autocast(device, torch.bfloat16):
        result = product(a, b, bias=bias)
        wide = product(a.detach(), b.detach(), bias=bias.detach(), out_dtype=torch.float32)
        reasons = tegula.explain(tegula.matmul, a.cpu(), b.cpu(), device="sim:sm80").reasons
        assert (reasons["pyramid_16x64"] == "it does not take float32") == (device != "cpu")
        assert product(a.double(), b.double()).dtype == torch.float64
    assert (result.dtype, wide.dtype) == (torch.bfloat16, torch.float32)
    assert_is_product(result, a.bfloat16(), b.bfloat16(), bias=bias.bfloat16())
    assert_is_product(wide, a.bfloat16(), b.bfloat16(), bias=bias)
    result.sum().backward()
    assert a.grad.dtype == torch.float32


def test_a_lazy_negation_is_not_dropped():
    negated = torch.randn(3, 3, dtype=torch.complex64).conj().imag
    assert negated.is_neg()
    x = torch.randn(3, 3)
    assert_is_product(tegula.matmul(negated, x), negated.resolve_neg(), x)
    with pytest.raises(ValueError, match="out is lazily negated"):
        tegula.matmul(x, x, out=negated)
    with pytest.raises(TypeError, match="lazy negation"):
        tegula.matmul(x.numpy(), negated)


def test_modes_and_transforms_see_the_operator():
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    seen = []
    x = torch.randn(2, 3, 3)
    with Recorder():
        tegula.matmul(x, x)
    assert seen == [torch.ops.tegula.matmul.default]
    assert tegula.matmul(x.to("meta"), x[0, 0].to("meta")).shape == (2, 3)
    with pytest.raises(ValueError, match="one device"):
        tegula.matmul(x.to("meta"), x, out=torch.zeros_like(x))
    with pytest.raises(ValueError, match=r"out must be .* on cpu"):
        tegula.matmul(x, x, out=x.to("meta"))


@pytest.mark.parametrize("shapes", [one for one in SHAPES if one[2] is not None], ids=str)
def test_vmap_agrees_with_a_loop(shapes):
    def product(a, b, bias):
        return tegula.matmul(a, b, bias=bias)

    for axes in list(itertools.product([-1, None], repeat=3))[:-1]:
        mapped = tensors(
            [s if axis is None else (*s, 2) for s, axis in zip(shapes, axes, strict=True)], "cpu", torch.float64
        )
        entries = [[t if axis is None else t[..., i] for t, axis in zip(mapped, axes, strict=True)] for i in range(2)]
        expected = torch.stack([a @ b + bias for a, b, bias in entries])
        torch.testing.assert_close(torch.vmap(product, axes)(*mapped), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
def test_views_are_read_and_written_in_place(device, dtype):
    a, b, bias = tensors([(3, 141, 200), (1, 280), (280,)], device, dtype)
    a, b, bias = a[:, 1:, 1::2], b[:, 3:].expand(100, 277), bias[3:]
    whole = torch.full((3, 300, 280), torch.nan, device=device, dtype=dtype)
    for kernel, reason in tegula.explain(tegula.matmul, a, b).reasons.items():
        if reason.startswith("estimated"):
            out = whole.fill_(torch.nan)[:, 1:281:2, 2:-1]
            assert_is_product(tegula.matmul(a, b, bias=bias, out=out, kernel=kernel), a, b, bias=bias)
            assert whole.isnan().sum() == whole.numel() - out.numel()


@pytest.mark.parametrize("operand", [torch.ones(2, 2), np.ones((2, 2), np.float32)], ids=["tensor", "array"])
def test_writing_to_out_is_seen_by_autograd(operand):
    x = torch.ones(2, 2, requires_grad=True)
    saved = torch.ones(2, 2)
    product = (x * saved).sum()
    tegula.matmul(operand, operand, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with torch.inference_mode():
        assert tegula.matmul(x, x, out=torch.empty(2, 2)).sum() == 8


def test_a_gradient_is_never_lost_in_silence():
    x = torch.ones(2, 2, requires_grad=True)
    with pytest.raises(ValueError, match="out cannot be used where a tensor needs a gradient"):
        tegula.matmul(x, x, out=torch.empty(2, 2))
    with pytest.raises(TypeError, match="its gradient would be lost"):
        tegula.matmul(np.ones((2, 2), np.float32), x)
    with pytest.raises(TypeError, match="alpha"):
        tegula.matmul(x, x, alpha=x.sum())
    with pytest.raises(TypeError, match="func's derivatives are not supported"):
        torch.func.grad(lambda y: tegula.matmul(y, y).sum())(x)
    with forward_ad.dual_level(), pytest.raises(TypeError, match="forward-mode"):
        tegula.matmul(forward_ad.make_dual(x.detach(), x.detach()), x.detach())


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda x: x[:2], ValueError, "a's columns must equal b's rows"),
        (lambda x: x.int(), TypeError, "b is int32"),
        (lambda x: x.to(torch.float8_e4m3fn), TypeError, "b is float8"),
        (lambda x: x.cfloat().conj(), TypeError, "b is complex64"),
        (lambda x: x.to_sparse(), TypeError, "matmul: b"),
        (lambda x: x.to_sparse_csr(), TypeError, "matmul: b"),
        (lambda x: x.to_mkldnn(), TypeError, "matmul: b"),
        (lambda x: x.to("meta"), ValueError, "one device"),
        (lambda x: x.tolist(), TypeError, "list"),
        (freed, TypeError, "its storage has been freed"),
        (lambda x: freed(torch.ones(9, 3)[6:]), TypeError, "its storage has been freed"),
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse")
def test_bad_tensors_are_named(spoil, error, message, requires_grad):
    with pytest.raises(error, match=message):
        tegula.matmul(torch.ones(3, 3, requires_grad=requires_grad), spoil(torch.ones(3, 3)))


def test_a_model_on_the_cpu_can_train_on_the_simulator():
    a, b = tensors([(9, 16), (16, 8)], "cpu", torch.bfloat16, requires_grad=True)
    assert tegula.explain(tegula.matmul, a, b, device="sim:sm80").kernel.startswith("pyramid")
    grad = torch.randn(9, 8).bfloat16()
    tegula.matmul(a, b, device="sim:sm90", kernel="hopper_128x256").backward(grad)
    assert_is_product(a.grad, grad, b.mT)


@needs_gpu
def test_tensors_on_two_devices_are_refused():
    with pytest.raises(ValueError, match=f"b is on cpu and out on {GPU}"):
        tegula.matmul(torch.ones(2, 2, device="cuda"), torch.ones(2, 2))


@needs_gpu
def test_work_runs_on_the_current_stream_and_does_not_wait():
    x = torch.zeros(64, 64, device="cuda")
    x.fill_(0)
    tegula.matmul(x, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda._sleep(10**9)
        x.fill_(1)
        result = tegula.matmul(x, x)
        assert not stream.query()
        assert torch.all(result == 64)


@needs_gpu
def test_a_graph_replays_with_new_values_and_its_own_workspace():
    a, b = tensors([(1000, 1001), (1001, 1000)], "cuda", torch.bfloat16)
    assert tegula.explain(tegula.matmul, a, b).workspace_bytes > 0
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = tegula.matmul(a, b)
    for _ in range(2):
        a.normal_()
        graph.replay()
        assert_is_product(result[::50], a[::50], b)
