import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import tegula
from project import ROOT

ON_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def normal(rng, shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def assert_near(found, wanted):
    """NumPy's long doubles give the reference. Bluestein's algorithm on three axes rounds about 30 times."""
    assert found.dtype == np.complex128
    assert np.linalg.norm(found - wanted) <= 3e-16 * np.linalg.norm(wanted)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_numpys_conventions_hold_for_any_view(data):
    shape = data.draw(
        st.lists(st.sampled_from([1, 2, 3, 4, 6, 7, 16, 17, 37, 67]), min_size=1, max_size=4).filter(
            lambda sides: np.prod(sides) < 5000
        )
    )
    rank = len(shape)
    axes = data.draw(st.lists(st.integers(-rank, rank - 1), min_size=1, max_size=3, unique_by=lambda axis: axis % rank))
    options = {
        "axes": data.draw(st.sampled_from([list, np.array]))(axes),
        "norm": data.draw(st.sampled_from([None, "backward", "ortho", "forward"])),
    }
    whole = normal(np.random.default_rng(rank), [2 * side for side in shape])
    steps = data.draw(st.lists(st.sampled_from([2, -2]), min_size=rank, max_size=rank))
    x = whole[tuple(slice(None, None, step) for step in steps)].transpose(data.draw(st.permutations(range(rank))))
    x = data.draw(st.sampled_from([x, x.imag]))
    name = data.draw(st.sampled_from(["fftn", "ifftn"]))
    method = data.draw(st.sampled_from(["auto", "fixed", "ozaki"]))
    wanted = getattr(np.fft, name)(x.astype(np.clongdouble), **options)
    assert_near(getattr(tegula, name)(x, method=method, **options), wanted)
    if np.iscomplexobj(x):
        assert getattr(tegula, name)(x, method=method, out=x, **options) is x
        assert_near(x, wanted)


def test_a_fault_is_named(rng):
    x = normal(rng, (4, 4))
    for options, kind, words in [
        ({"norm": "both"}, ValueError, "backward, ortho, forward"),
        ({"method": "native"}, ValueError, "auto, fixed, ozaki"),
        ({"axes": 2}, ValueError, "no axis 2"),
        ({"axes": 0.5}, TypeError, "axes"),
        ({"out": x.T}, ValueError, "overlaps"),
    ]:
        with pytest.raises(kind, match=words):
            tegula.fftn(x, **options)
    with pytest.raises(TypeError, match="complex128 or float64"):
        tegula.ifftn(x.astype(np.complex64))


def test_explain_gives_the_reasons(rng):
    plan = tegula.explain("ifftn", normal(rng, 64), method="ozaki", device="sim:sm90")
    assert plan.kernel == "fft_ozaki"
    assert plan.reasons["fft_fixed"] == "its method is fixed, not ozaki"


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_GPU)])
@pytest.mark.parametrize("name", ["fftn", "ifftn"])
def test_tensors_have_gradients_and_compile(rng, name, device):
    ours, theirs = getattr(tegula, name), getattr(torch.fft, name)
    x = torch.from_numpy(normal(rng, (3, 4, 5))).to(device)
    for view in (x, x.conj(), x.conj().imag):
        torch.testing.assert_close(ours(view), theirs(view), rtol=0, atol=1e-13)
    for norm in ("backward", "ortho", "forward"):
        for leaf in (x[0].clone().requires_grad_(), x[0].real.clone().requires_grad_()):
            assert torch.autograd.gradcheck(lambda one, norm=norm: ours(one, axes=-1, norm=norm), leaf)
    compiled = torch.compile(lambda one: ours(one, axes=(0, 2)) + 1, fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(x), ours(x, axes=(0, 2)) + 1)
    assert torch.equal(torch.vmap(lambda one: ours(one, axes=0), in_dims=1)(x), ours(x, axes=0).transpose(0, 1))
    assert torch.equal(torch.vmap(ours)(x), ours(x, axes=(1, 2)))


@ON_GPU
@pytest.mark.parametrize("method", ["fixed", "ozaki"])
def test_a_gpu_gives_the_cpus_bits_in_a_graph(rng, method):
    x = torch.from_numpy(normal(rng, (67, 48, 1056)))
    there = x.cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tegula.fftn(there, out=there, method=method)
    graph.replay()
    assert torch.equal(there.cpu(), tegula.fftn(x, method=method))


@pytest.mark.parametrize(("options", "most"), [([], 2e-15), (["--side", "12", "--device", "sim:sm90"], 1e-4)])
def test_the_poisson_example_finds_the_known_solution(options, most):
    printed = subprocess.check_output([sys.executable, ROOT / "examples/poisson.py", *options], text=True)
    assert 0 < float(re.findall(r"points: (\S+)", printed)[0]) < most
