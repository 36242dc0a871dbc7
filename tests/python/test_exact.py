"""The exact operations' arguments and arrays. The reference is Python's own rational arithmetic."""

import copy
import functools
import math
import pickle
from fractions import Fraction

import jax.numpy as jnp
import numpy as np
import pytest
import scipy.ndimage
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import tegula
from reference import GPU, as_numpy, needs_gpu

DEVICES = ["cpu", "sim:sm90", "sim:gfx950", pytest.param(GPU, marks=needs_gpu)]
TORCH_DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
exactly = np.vectorize(Fraction, [object])


def spread(rng, *shape):
    return np.ldexp(rng.standard_normal(shape), rng.integers(-40, 40, shape))


def rounded(fractions):
    return np.asarray(fractions, object).astype(float)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.floats(-1e150, 1e150), st.floats(-1e150, 1e150)), max_size=12))
def test_any_sum_and_dot_is_the_nearest_double(pairs):
    x, y = np.array(pairs).reshape(-1, 2).T
    assert tegula.sum(x) == math.fsum(x)
    assert tegula.dot(x, y) == float(sum(Fraction(a) * Fraction(b) for a, b in pairs))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_sum_takes_numpys_axes(rng, device, axis):
    x = spread(rng, 5, 4, 6)[::-1, :, ::2]
    for keepdims in (False, True):
        found = tegula.sum(x, axis, keepdims=keepdims, device=device)
        assert_array_equal(found, rounded(np.sum(exactly(x), axis, keepdims=keepdims)), strict=True)


@pytest.mark.parametrize("device", DEVICES)
def test_matmul_and_spmv_round_once(rng, device):
    a, x, old = spread(rng, 9, 7) * (rng.random((9, 7)) < 0.5), spread(rng, 7), spread(rng, 9)
    wanted = rounded(Fraction(0.1) * exactly(a) @ exactly(x) - 3 * exactly(old))
    options = {"alpha": 0.1, "beta": -3, "device": device}
    assert_array_equal(tegula.matmul(a, x, out=old.copy(), method="exact", **options), wanted)
    for kind in (scipy.sparse.csr_array, scipy.sparse.csr_matrix):
        matrix = kind(a)
        assert_array_equal(tegula.spmv(matrix, x, out=old.copy(), **options), wanted)
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
        assert_array_equal(tegula.spmv(matrix, x, out=old.copy(), **options), wanted)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("boundary", "mode"), [("zero", "constant"), ("periodic", "wrap")])
def test_stencil_is_scipys_correlate(rng, device, boundary, mode):
    # SciPy's sums of small integers are exact.
    for shape, widths in [((9,), (5,)), ((6, 2), (3, 5)), ((4, 5, 6), (1, 3, 5))]:
        grid, weights = (rng.integers(-9, 9, one).astype(np.float32) for one in (shape, widths))
        found = tegula.stencil(grid, weights, boundary=boundary, device=device)
        assert_array_equal(found, scipy.ndimage.correlate(grid, weights, mode=mode), strict=True)


@pytest.mark.parametrize("device", TORCH_DEVICES)
@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_tensors_give_tensors_and_gradients(rng, device):
    def tensor(*shape):
        return torch.tensor(rng.standard_normal(shape), device=device, requires_grad=True)

    dense = torch.tensor(rng.standard_normal((4, 5)) * (rng.random((4, 5)) < 0.6), device=device)
    matrix = dense.to_sparse_csr()

    def sparse(values, x):
        starts, columns = matrix.crow_indices(), matrix.col_indices()
        return torch.ops.tegula.spmv(x, values, starts, columns, 4, 5, 0.5)

    x = tensor(5)
    torch.testing.assert_close(tegula.spmv(matrix, x), dense @ x)
    for function, inputs in [
        (lambda x: tegula.sum(x, (0, -1)), [tensor(2, 3, 2)]),
        (tegula.dot, [tensor(3), tensor(3)]),
        (sparse, [tensor(len(matrix.values())), x]),
        (tegula.stencil, [tensor(3, 4), tensor(3, 5)]),
        (lambda grid, weights: tegula.stencil(grid, weights, boundary="periodic"), [tensor(4), tensor(5)]),
        (lambda a, b: tegula.matmul(a, b, method="exact"), [tensor(2, 3), tensor(3)]),
    ]:
        assert torch.autograd.gradcheck(function, inputs)


def test_they_stay_exact_under_autocast_and_the_compiler():
    def function(x):
        return tegula.sum(x) + tegula.dot(x, x.sign().abs()) + tegula.matmul(x, x.sign().abs(), method="exact")

    x = torch.tensor([1e30, 1 + 2**-20, -1e30])
    with torch.autocast("cpu", torch.bfloat16):
        assert function(x) == 3 + 3 * 2**-20
    assert torch.compile(function, fullgraph=True, backend="aot_eager")(x) == 3 + 3 * 2**-20


@pytest.mark.parametrize("sparse", [lambda a: torch.tensor(a).to_sparse_csr(), scipy.sparse.csr_array])
def test_a_compiled_function_can_hold_spmv_and_stencil(sparse):
    matrix = sparse(np.array([[1e30, 1, -1e30], [0, 2, 0]]))

    def function(x):
        return tegula.sum(tegula.stencil(tegula.spmv(matrix, x + 1) * 2, x[:1] + 3), axis=range(1))

    torch.compiler.reset()
    assert torch.compile(function, backend="aot_eager")(torch.zeros(3, dtype=torch.float64)) == 18


def test_with_no_terms_the_result_is_beta_times_out_as_in_blas():
    out = tegula.matmul(np.ones((2, 0)), np.ones(0), method="exact", beta=1, out=np.array([-0.0, 0.0]))
    assert_array_equal(np.signbit(out), [True, False])


def test_jax_gets_its_own_array_back():
    found = tegula.sum(jnp.array([1e30, 1, -1e30]))
    assert type(found) is type(jnp.ones(1))
    assert found == 1


@needs_gpu
def test_cupys_matrices_and_arrays_are_taken(rng):
    cupy = pytest.importorskip("cupy", reason="CuPy is not installed")
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    a, x = spread(rng, 9, 7), spread(rng, 7)
    found = tegula.spmv(sparse.csr_matrix(cupy.asarray(a)), cupy.asarray(x), validate=True)
    assert_array_equal(found.get(), rounded(exactly(a) @ exactly(x)))
    for like in (None, found):
        total = tegula.Accumulator(7, like=like)
        total.add(cupy.asarray(a))
        assert_array_equal(as_numpy(total.value()), rounded(exactly(a).sum(0)))


def test_explain_names_their_kernels():
    assert tegula.explain("sum", np.ones(3)).kernel == "cpu_exact"
    assert tegula.explain(tegula.spmv, scipy.sparse.eye_array(3, format="csr"), np.ones(3)).kernel == "cpu_exact"
    long = np.broadcast_to(1.0, 1 << 24)
    assert tegula.explain(tegula.dot, long, long, device="sim:sm90").kernel == "exact_pieces"


def faulty_matrix():
    matrix = scipy.sparse.eye_array(3, format="csr")
    matrix.indices[1] = 3
    return matrix


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tegula.sum(x.astype(np.int64)), TypeError, "sum: x is int64; exact results are for float32"),
        (lambda x: tegula.sum(x, 1), ValueError, "sum: x is 3, so it has no axis 1"),
        (lambda x: tegula.sum(x, 0.5), TypeError, "sum: axis must be an integer"),
        (lambda x: tegula.dot(x, x[1:]), ValueError, "vectors of one length"),
        (lambda x: tegula.spmv(scipy.sparse.eye_array(3, format="csc"), x), TypeError, "in CSR form"),
        (lambda x: tegula.spmv(np.eye(3), x), TypeError, "in CSR form"),
        (
            lambda x: tegula.spmv(faulty_matrix(), x),
            ValueError,
            r"col_indices\[1\] is 3, outside the matrix's 3 columns",
        ),
        (lambda x: tegula.spmv(faulty_matrix(), x, beta=1), ValueError, "needs an out"),
        (lambda x: tegula.stencil(x, x, boundary="reflect"), ValueError, "the boundaries are zero, periodic"),
        (lambda x: tegula.matmul(x, x, method="fast"), ValueError, "unknown method 'fast'"),
        (lambda x: tegula.Accumulator(dtype="float16"), TypeError, "it must be float32 or float64"),
        (lambda x: tegula.Accumulator(like=jnp.ones(1)), TypeError, "it must be NumPy's, PyTorch's or CuPy's"),
        (lambda x: tegula.Accumulator(2).add(x), ValueError, "its last axes must be the accumulator's, 2"),
        (lambda x: tegula.Accumulator().add(torch.ones(2, requires_grad=True)), TypeError, "detach the tensor"),
        (lambda x: setattr(tegula.Accumulator(), "limbs", torch.zeros(139).long()), TypeError, "stay of type ndarray"),
        (lambda x: setattr(tegula.Accumulator(), "limbs", x), ValueError, r"must be \(139,\) of int64"),
    ],
)
def test_bad_arguments_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(3))


@pytest.mark.parametrize("device", TORCH_DEVICES)
def test_an_accumulator_adds_merges_and_is_stored(rng, device):
    x, y = spread(rng, 6, 3), spread(rng, 6, 3)
    first, second = tegula.Accumulator(3), tegula.Accumulator((3,), torch.float64, like=torch.ones(1, device=device))
    first.add(torch.tensor(x[:2], device=device))
    first.add(x[2:], device="sim:sm80")
    second.add_products(torch.tensor(x, device=device), torch.tensor(y, device=device))
    second.merge(first)
    wanted = rounded((exactly(x) * (1 + exactly(y))).sum(0))
    for step in (first.value, functools.partial(first.merge, copy.copy(first))):
        with pytest.raises(ValueError, match="sim:sm80 has no kernel 'none'"):
            step(kernel="none", device="sim:sm80")
    assert_array_equal(first.value(device="sim:sm80"), rounded(exactly(x).sum(0)))
    assert second.value().device.type == device
    assert_array_equal(as_numpy(second.value()), wanted)
    stored, copies = pickle.dumps(second), (copy.copy(second), copy.deepcopy(second))
    second.reset()
    assert_array_equal(pickle.loads(stored).value(), wanted, strict=True)
    for one in copies:
        assert one.limbs.device.type == device
        assert_array_equal(as_numpy(one.value()), wanted)
    assert second.value(out=torch.ones(3, dtype=torch.float64, device=device)).tolist() == [0, 0, 0]
    assert_array_equal(first.value(), rounded(exactly(x).sum(0)))
