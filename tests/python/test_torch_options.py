"""The 8-bit types, scales, activations and groups, in PyTorch."""

import itertools

import pytest
import torch
from torch.nn import functional

import tegula
import tegula.torch
from reference import assert_is_grouped_product, assert_is_product, needs_gpu

ACTIVATIONS = {
    None: lambda x: x,
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
}


def tensors(shapes, device, dtype=torch.float32, requires_grad=True):
    return [torch.randn(shape, device=device, dtype=dtype, requires_grad=requires_grad) for shape in shapes]


def group_ends(device, ends=(0, 2, 2, 7)):
    return torch.tensor(ends, dtype=torch.int32, device=device)


def plain_grouped(a, b, ends, bias, a_scale, b_scale, activation):
    a_scale, b_scale = a_scale.expand(len(a), 1), b_scale.expand(len(b), 1, -1)
    rows = [slice(*pair) for pair in itertools.pairwise([0, *ends.tolist()])]
    parts = [a[r] @ b[g] * a_scale[r] * b_scale[g] + bias.expand(len(b), -1)[g] for g, r in enumerate(rows)]
    return functional.pad(ACTIVATIONS[activation](torch.cat(parts)), (0, 0, 0, len(a) - rows[-1].stop))


def assert_same_with_gradients(ours, theirs, inputs):
    grad = torch.randn_like(ours)
    found, expected = ([result, *torch.autograd.grad(result, inputs, grad)] for result in (ours, theirs))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.int8], ids=str)
def test_eight_bit_tensors_are_taken(device, dtype):
    a, b = ((20 * one).to(dtype) for one in tensors([(130, 144), (72, 144)], device, requires_grad=False))
    b_scale = torch.rand(1, 72, device=device)
    result = tegula.matmul(a, b.mT, a_scale=0.5, b_scale=b_scale)
    assert result.dtype == torch.bfloat16
    assert_is_product(result, a, b.mT, alpha=0.5, b_scale=b_scale)
    assert tegula.matmul(a.to("meta"), b.mT.to("meta")).dtype == tegula.matmul(a, b.mT).dtype
    with torch.autocast(device, torch.float16):
        assert torch.equal(tegula.matmul(a, b.mT, a_scale=0.5, b_scale=b_scale), result)
        assert tegula.matmul(a.float(), b.mT, bias=b_scale).dtype == torch.float16
    torch.library.opcheck(torch.ops.tegula.matmul, (a.bfloat16(), b.mT), test_utils="test_faketensor")


@pytest.mark.parametrize("activation", list(ACTIVATIONS)[1:])
def test_an_activations_gradients_agree_with_finite_differences(device, activation):
    def product(a, b, bias):
        return tegula.matmul(a, b, bias=bias, alpha=0.5, activation=activation)

    def grouped(a, b, bias):
        return tegula.grouped_matmul(a, b, group_ends(device), bias=bias, alpha=0.5, activation=activation)

    for function, shapes in [(product, [(2, 5, 3), (3, 4), 4]), (grouped, [(8, 3), (4, 3, 2), (4, 2)])]:
        inputs = tensors(shapes, device, torch.float64)
        assert torch.autograd.gradcheck(function, inputs, check_batched_grad=function is product)
        assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    "shapes",
    [[(2, 5, 3), (3, 4), 4, (2, 5, 1), (1, 4)], [3, (2, 3, 4), (), (), (2, 1, 1)], [(5, 3), 3, 5, (5, 1), ()]],
    ids=str,
)
def test_scales_and_their_gradients_agree_with_pytorch(device, shapes, activation):
    a, b, bias, a_scale, b_scale = inputs = tensors(shapes, device)
    ours = tegula.matmul(a, b, bias=bias, a_scale=a_scale, b_scale=b_scale, alpha=2, activation=activation)
    scaled = 2 * torch.atleast_2d(a) @ (b if b.dim() > 1 else b[:, None]) * a_scale * b_scale
    assert_same_with_gradients(ours, ACTIVATIONS[activation](scaled.reshape(ours.shape) + bias), inputs)


@pytest.mark.parametrize("activation", [None, "relu", "gelu"])
@pytest.mark.parametrize("shapes", [[(4, 6), (9, 1), (4, 1, 6)], [6, (), (1, 6)], [(4, 1), (), (1, 1, 1)]], ids=str)
def test_groups_and_their_gradients_agree_with_pytorch(device, shapes, activation):
    a, weights, bias, a_scale, b_scale = inputs = tensors([(9, 5), (4, 6, 5), *shapes], device)
    options = {"bias": bias, "a_scale": a_scale, "b_scale": b_scale, "activation": activation}
    ours = tegula.grouped_matmul(a, weights.mT, group_ends(device), **options)
    assert_same_with_gradients(ours, plain_grouped(a, weights.mT, group_ends(device), **options), inputs)


def test_faulty_ends_spoil_the_gradients_too():
    inputs = tensors([(4, 3), (2, 3, 2)], "cpu")
    result = tegula.grouped_matmul(*inputs, group_ends("cpu", (3, 9)))
    assert all(one.isnan().all() for one in torch.autograd.grad(result, inputs, torch.ones_like(result)))


def test_a_gradient_passes_through_frozen_weights_of_eight_bits(device):
    [x] = tensors([(9, 32)], device, torch.float16)
    weights = torch.randint(-128, 128, (32, 16), dtype=torch.int8, device=device)
    # The gradient times this scale is under the least number of float16.
    grad, scale = torch.randn(9, 16, device=device).half() * 2.0**-8, 2.0**-18
    tegula.matmul(x, weights, b_scale=scale, alpha=2.0**16).backward(grad)
    assert_is_product(x.grad, grad, weights.mT, alpha=0.25)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("spoiler", [torch.nan, 2.0**100])
def test_one_rows_scale_does_not_reach_the_gradients_of_other_rows_or_groups(device, dtype, spoiler):
    def gradients(first_scale):
        torch.manual_seed(1)
        a, b = tensors([(9, 8), (4, 8, 6)], device, dtype)
        scale, grad = torch.rand(9, 1, device=device), torch.randn(9, 6, device=device, dtype=dtype)
        scale[0] = scale[8] = first_scale
        [plain] = torch.autograd.grad(tegula.matmul(a, b[0], a_scale=scale), a, grad)
        rows, groups = torch.autograd.grad(tegula.grouped_matmul(a, b, group_ends(device), a_scale=scale), (a, b), grad)
        return plain[1:8], rows[1:], groups[2:]

    torch.testing.assert_close(gradients(spoiler), gradients(1.0), rtol=0, atol=0)


@pytest.mark.parametrize("size", [2.0**20, 2.0**-30])
def test_a_wide_gradient_need_not_fit_the_operands_type(device, size):
    a, b = inputs = tensors([(7, 8), (1, 8, 6)], device, torch.float16)
    grad = torch.randn(7, 6, device=device).half()
    options = {"alpha": 1 / size, "out_dtype": torch.float32}
    for result in tegula.matmul(a, b[0], **options), tegula.grouped_matmul(a, b, group_ends(device, (7,)), **options):
        for create_graph in (False, True):
            wide = grad.float() * size
            grad_a, grad_b = torch.autograd.grad(result, inputs, wide, retain_graph=True, create_graph=create_graph)
            assert_is_product(grad_a.detach(), grad, b[0].mT.detach())
            assert_is_product(grad_b[0].detach(), a.mT.detach(), grad)
        other = torch.randn_like(b)
        assert_is_product(torch.autograd.grad(grad_b, a, other)[0], grad, other[0].mT)


@pytest.mark.parametrize("size", [0, 1e-6, 1e3])
@pytest.mark.parametrize("groups", [False, True])
def test_a_second_derivative_in_float16_does_not_depend_on_the_size_of_the_first(device, size, groups):
    a, b = inputs = tensors([(7, 8), (1, 8, 6)], device, torch.float16)
    operands = (a, b, group_ends(device, (7,))) if groups else (a, b[0])
    result = (tegula.grouped_matmul if groups else tegula.matmul)(*operands, out_dtype=torch.float32)
    grad = (size * torch.randn_like(result)).requires_grad_()
    grad_a, grad_b = torch.autograd.grad(result, inputs, grad, create_graph=True)
    along_a, along_b = torch.randn_like(a), torch.randn_like(b)
    assert_is_product(torch.autograd.grad(grad_a, grad, along_a)[0], along_a, b[0].detach())
    assert_is_product(torch.autograd.grad(grad_b, grad, along_b)[0], a.detach(), along_b[0])


def test_a_jacobian_of_a_wide_result_can_be_vectorised():
    a, b = tensors([(2, 4), (4, 3)], "cpu", torch.float16, requires_grad=False)
    found = torch.autograd.functional.jacobian(lambda x: tegula.matmul(x, b, out_dtype="fp32"), a, vectorize=True)
    assert torch.equal(found, torch.autograd.functional.jacobian(lambda x: x @ b, a))


def test_a_forced_kernel_is_for_the_forward_product_alone():
    a, b = inputs = tensors([(8, 1024), (1024, 8)], "cpu", torch.bfloat16)
    result = tegula.matmul(a, b, kernel="hopper_64x64_split", device="sim:sm90")
    grad = torch.randn_like(result)
    assert_is_product(torch.autograd.grad(result, inputs, grad)[0], grad, b.mT.detach())


def test_a_scale_that_is_a_number_can_change_without_compiling_again():
    torch.compiler.reset()
    compiled = torch.compile(lambda x, scale: tegula.matmul(x, x, a_scale=scale), fullgraph=True, backend="aot_eager")
    [x] = tensors([(3, 3)], "cpu", requires_grad=False)
    for count, scale in enumerate([0.5, 0.25, 1.5, 3.5]):
        with torch.compiler.set_stance("default" if count < 2 else "fail_on_recompile"):
            torch.testing.assert_close(compiled(x, scale), scale * x @ x)


@pytest.mark.parametrize("scale", [1e39, -1e-50, 10**400])
def test_a_scale_must_fit_float32(scale):
    with pytest.raises(ValueError, match=r"b_scale is .*, outside the range of float32"):
        tegula.matmul(torch.ones(2, 2), torch.ones(2, 2), b_scale=scale)


def test_an_eight_bit_operand_has_no_gradient():
    x = torch.ones(2, 2).to(torch.float8_e4m3fn)
    with pytest.raises(TypeError, match=r"b is torch\.float8_e4m3fn, and an 8-bit operand has no gradient"):
        tegula.matmul(x, x.clone().requires_grad_())
    with pytest.raises(TypeError, match="8-bit operand has no gradient"):
        tegula.grouped_matmul(x.requires_grad_(), x.detach()[None], group_ends("cpu", (2,)))


def test_the_operators_pass_opcheck(device):
    ops = torch.ops.tegula
    torch.library.opcheck(ops.matmul, tensors([(5, 3), (3, 4), 4, (5, 1), 4], device), {"activation": "gelu"})
    a, b, *others = tensors([(9, 3), (4, 3, 2), (4, 2), (9, 1), (4, 1, 2)], device)
    torch.library.opcheck(ops.grouped_matmul, (a, b, group_ends(device), *others), {"activation": "silu"})
    torch.library.opcheck(ops._grouped_gradient, (a, others[1], group_ends(device), a.dtype, 2.0, None))
    out = torch.ones(9, 2, device=device)
    torch.library.opcheck(ops.grouped_matmul_out, (out, a.detach(), b.detach(), group_ends(device)), {"beta": 2})


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_layer_of_experts_compiles_whole(device, dynamic):
    def layer(x, up, bias, down, ends):
        hidden = tegula.grouped_matmul(x, up, ends, bias=bias, activation="gelu", out_dtype="fp32")
        return tegula.matmul(hidden, down, a_scale=0.5, activation="silu", batch_invariant=True)

    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=dynamic)
    for ends in [(0, 2, 2, 7), (3, 4, 8, 9)]:
        inputs = tensors([(9, 3), (4, 3, 6), (4, 6), (6, 5)], device)
        assert_same_with_gradients(*(one(*inputs, group_ends(device, ends)) for one in (compiled, layer)), inputs)


def test_autocast_lowers_groups_but_not_their_scales(device):
    a, b, bias, a_scale = tensors([(9, 16), (4, 16, 8), (4, 8), (9, 1)], device)
    with torch.autocast(device, torch.bfloat16):
        result = tegula.grouped_matmul(a, b, group_ends(device), bias=bias, a_scale=a_scale)
    assert result.dtype == torch.bfloat16
    assert_is_grouped_product(
        result, a.bfloat16(), b.bfloat16(), group_ends(device), bias=bias.bfloat16(), a_scale=a_scale
    )
    result.sum().backward()
    assert b.grad.dtype == torch.float32


def test_vmap_takes_scales_and_groups():
    a, b, a_scales, b_scales = tensors([(2, 5, 3), (3, 4), (6, 5, 1), 6], "cpu", requires_grad=False)
    found = torch.vmap(lambda x, y: tegula.matmul(a, b, a_scale=x, b_scale=y, activation="relu"))(a_scales, b_scales)
    torch.testing.assert_close(found, (a @ b * a_scales[:, None] * b_scales.reshape(6, 1, 1, 1)).relu())
    found = torch.vmap(lambda x: tegula.grouped_matmul(x, b[None], group_ends("cpu", (5,))))(a)
    torch.testing.assert_close(found, a @ b)


@needs_gpu
def test_a_graph_replays_with_new_groups():
    a, b = tensors([(300, 64), (4, 64, 72)], "cuda", torch.bfloat16, requires_grad=False)
    ends = group_ends("cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = tegula.grouped_matmul(a, b, ends, a_scale=0.5)
    for sizes in [(0, 5, 5, 135), (130, 131, 299, 300)]:
        ends.copy_(group_ends("cuda", sizes))
        graph.replay()
        assert_is_grouped_product(result, a, b, ends, alpha=0.5)
