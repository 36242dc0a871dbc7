"""Complex numbers and Ozaki's method, from NumPy and PyTorch."""

from fractions import Fraction

import numpy as np
import pytest
import torch

import tegula
import tegula.torch
from reference import assert_is_product, needs_gpu

METHODS = ["auto", "native", "ozaki", "exact"]


def gaussian_integers(*shape, device="cpu"):
    """Any method multiplies them exactly."""
    return torch.view_as_complex(torch.randint(-9, 9, (*shape, 2), device=device).double())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_numpys_complex_arrays_take_complex_factors(dtype, method):
    a, b, old, bias = (
        gaussian_integers(*shape).numpy().astype(dtype) for shape in ((2, 5, 7), (3, 7), (2, 5, 3), (3,))
    )
    wanted = (2 - 1j) * (a @ b.T) + 1j * old + bias
    assert tegula.matmul(a, b.T, out=old, alpha=np.complex64(2 - 1j), beta=1j, bias=bias, method=method) is old
    np.testing.assert_array_equal(old, wanted, strict=True)


@pytest.mark.parametrize("method", METHODS)
def test_a_lazy_conjugation_is_honoured_wherever_it_is(device, method):
    a, bias, memory = (gaussian_integers(*shape, device=device) for shape in ((6, 4), (4,), (4, 4)))
    wanted = 1j * (a.mH @ a) + 2 * memory.conj() + bias.conj()
    out = memory.conj()
    tegula.matmul(a.mH, a, out=out, alpha=1j, beta=2, bias=bias.conj(), method=method)
    assert torch.equal(out, wanted)
    assert torch.equal(torch.ops.tegula.matmul(a.mH, a, method=method), a.mH @ a)


def test_a_conjugation_survives_another_frameworks_call():
    a = gaussian_integers(3, 3)
    np.testing.assert_array_equal(tegula.matmul(a.numpy(), a.mH), (a @ a.mH).numpy())


@pytest.mark.parametrize("method", ["native", "ozaki"])
def test_complex_gradients_agree_with_differences(device, method):
    given = [
        torch.randn(shape, dtype=torch.complex128, device=device, requires_grad=True)
        for shape in ((2, 3, 4), (4, 2), (2,))
    ]

    def product(a, b, bias):
        return tegula.matmul(a.conj(), b, bias=bias, alpha=0.5 - 2j, method=method)

    assert torch.autograd.gradcheck(product, given, check_batched_grad=False)
    assert torch.autograd.gradgradcheck(product, given, fast_mode=True)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.filterwarnings("ignore:Torchinductor does not support code generation for complex")
def test_a_compiled_complex_product_keeps_its_conjugation(backend):
    a = gaussian_integers(5, 3)
    compiled = torch.compile(lambda x, y: tegula.matmul(x.mH, y, alpha=2), backend=backend, fullgraph=True)
    assert torch.equal(compiled(a, a), 2 * a.mH @ a)
    into = torch.compile(lambda x, out: tegula.matmul(x.mH, x, out=out), backend=backend)
    assert torch.equal(into(a, gaussian_integers(3, 3)), a.mH @ a)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ozakis_product_takes_an_activation(rng, dtype):
    a, b, bias = (rng.standard_normal(shape).astype(dtype) for shape in ((2, 20, 30), (2, 30, 17), (17,)))
    result = tegula.matmul(a, b, bias=bias, activation="gelu", method="ozaki")
    assert_is_product(result, a, b, bias=bias, activation="gelu")


def test_an_exact_product_of_large_matrices_goes_by_residues_and_equals_fractions(rng):
    q = np.linalg.qr(rng.standard_normal((300, 300)))[0]
    assert tegula.explain(tegula.matmul, q.T, q, method="exact").kernel == "cpu_ozaki"
    result = tegula.matmul(q.T, q, method="exact")
    for i, j in rng.integers(0, 300, (40, 2)):
        assert result[i, j] == float(sum(Fraction(x) * Fraction(y) for x, y in zip(q[:, i], q[:, j], strict=True)))
    np.testing.assert_array_equal(result, tegula.matmul(q.T, q, method="exact", kernel="cpu_exact"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex128])
def test_products_of_many_tiles_agree_with_dot_products(device, dtype):
    m, n, k = (2300, 2100, 1500) if device == "cuda" else (150, 140, 600)
    a, b = torch.randn(m, k, dtype=dtype, device=device), torch.randn(n, k, dtype=dtype, device=device).mH
    kernels = tegula.explain(tegula.matmul, a, b, method="exact").reasons
    dots = next(name for name in kernels if "exact" in name)
    bound = (k + 2) * torch.finfo(dtype).eps / 2 * (a.abs().double() @ b.abs().double())
    wanted = tegula.matmul(a, b, method="exact", kernel=dots)
    residues = [name for name in kernels if "ozaki" in name]
    assert residues
    for kernel in residues:
        assert torch.equal(tegula.matmul(a, b, method="exact", kernel=kernel), wanted), kernel
        found = tegula.matmul(a, b, method="ozaki", kernel=kernel)
        assert (tegula.matmul(a, b, out=found, beta=-1, method="exact", kernel=dots).abs() <= bound).all(), kernel


@pytest.mark.parametrize("method", METHODS)
def test_an_alpha_of_zero_leaves_the_operands_unread(method):
    nans, out = np.full((3, 3), np.nan), np.ones((3, 3))
    np.testing.assert_array_equal(
        tegula.matmul(nans, nans, out=out, alpha=0, beta=2, method=method), np.full((3, 3), 2)
    )


@needs_gpu
@pytest.mark.parametrize("method", ["ozaki", "exact"])
def test_a_graph_decides_anew_at_each_replay(method):
    a, b = (torch.randn(700, 700, dtype=torch.float64, device="cuda") for _ in "ab")
    tegula.matmul(a, b, method=method)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = tegula.matmul(a, b, method=method)
    scale = 2.0 ** torch.linspace(-100, 100, 700, device="cuda").round()
    for change in (lambda: None, lambda: (a.mul_(scale), b.div_(scale[:, None])), lambda: (a.sign_(), b.sign_())):
        change()
        graph.replay()
        assert torch.equal(result, tegula.matmul(a, b, method=method))
        assert_is_product(result, a, b)
