import threading
import time

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import tegula
from reference import DTYPES, GPU, assert_is_product, needs_gpu


@st.composite
def views(draw, shape, dtype):
    """Normal numbers with any order of the axes, steps and offsets, in a buffer that is otherwise NaN."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1])) for _ in shape]
    offsets = [draw(st.sampled_from([0, 0, 1])) for _ in shape]
    sizes = [offset + extent * abs(step) for extent, step, offset in zip(shape, steps, offsets, strict=True)]
    buffer = np.full([sizes[axis] for axis in order], np.nan, dtype).transpose(np.argsort(order))
    view = buffer[(*(slice(offset, None) for offset in offsets), ...)]
    view = view[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = np.random.default_rng(draw(st.integers(0, 99))).standard_normal(shape)
    return view


def check_any_product(data, device):
    draw = data.draw
    batches = draw(mutually_broadcastable_shapes(num_shapes=2, max_dims=2, min_side=0, max_side=3)).input_shapes
    m, n, k = (draw(st.one_of(st.integers(0, 9), st.sampled_from([16, 24, 67, 136]))) for _ in "mnk")
    dtype = draw(st.sampled_from(DTYPES))
    out_dtype = draw(st.sampled_from([dtype, np.dtype(np.float32)])) if dtype.itemsize == 2 else dtype
    a = draw(views(draw(st.sampled_from([(*batches[0], m, k)] * 3 + [(k,)])), dtype))
    b = draw(views(draw(st.sampled_from([(*batches[1], k, n)] * 3 + [(k,)])), dtype))
    shape = np.shape(np.zeros(a.shape) @ np.zeros(b.shape))
    bias_shape = tuple(draw(st.sampled_from([extent, 1])) for extent in shape[draw(st.integers(0, len(shape))) :])
    bias = draw(st.none() | views(bias_shape, out_dtype))
    out = draw(st.none() | views(shape, out_dtype))
    alpha = draw(st.sampled_from([1, -0.75]))
    beta = 0 if out is None else draw(st.sampled_from([0, 0.5]))
    old = None if out is None else out.copy()
    if out is not None and beta == 0:
        out[...] = np.nan

    result = tegula.matmul(a, b, out=out, out_dtype=out_dtype, alpha=alpha, beta=beta, bias=bias, device=device)

    assert type(result) is np.ndarray
    assert result.dtype == out_dtype
    assert_is_product(result, a, b, alpha=alpha, beta=beta, old=old, bias=bias)
    if out is not None:
        assert result is out
        assert np.count_nonzero(~np.isnan(out.base)) == out.size


@pytest.mark.parametrize("device", [None, pytest.param(GPU, marks=needs_gpu)])
@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_shapes_strides_and_types_agree_with_numpy(device, data):
    check_any_product(data, device)


@pytest.mark.parametrize("device", ["sim:sm80", "sim:sm90"])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_so_do_they_on_the_simulator(device, data):
    check_any_product(data, device)


def test_read_only_and_broadcast_operands_are_taken(rng):
    a = np.broadcast_to(rng.standard_normal(5), (3, 5))
    assert_is_product(tegula.matmul(a, a.T, bias=np.float64(2)), a, a.T, bias=np.float64(2))


def test_elements_at_odd_addresses_are_taken(rng):
    a = np.frombuffer(b"?" + rng.standard_normal(30).tobytes(), offset=1).reshape(5, 6)[::-1, 1::2]
    assert not a.flags.aligned
    assert_is_product(tegula.matmul(a, a.T, bias=a[:, 0]), a, a.T, bias=a[:, 0])


@pytest.mark.parametrize("dtype", ["float32", "f32", np.float32, np.dtype("float32")])
def test_a_type_can_be_named_in_any_way(dtype):
    x = np.ones((2, 2), ml_dtypes.bfloat16)
    assert tegula.matmul(x, x, out_dtype=dtype).dtype == np.float32


X = np.ones((3, 3), np.float32)


@pytest.mark.parametrize(
    ("a", "options", "error", "message"),
    [
        (X[:, :2], {}, ValueError, "matmul: a is 3x2 and b is 3x3; a's columns must equal b's rows"),
        (X.astype(np.float64), {}, TypeError, "a is float64 and b is float32; they must have one type"),
        (X.astype(np.int32), {}, TypeError, "matmul: a is int32; the only integer operands are int8"),
        (X.astype(np.int64), {}, TypeError, "matmul: a is int64; the only integer operands are int8"),
        (X.astype(np.int16), {}, TypeError, "matmul: a is int16; the types are float16, bfloat16, float32, float64"),
        (X.astype(bool), {}, TypeError, "a is bool"),
        (X.astype(np.complex64), {}, TypeError, "a is complex64"),
        (X.astype(ml_dtypes.float8_e4m3fn), {}, TypeError, "a is float8_e4m3fn"),
        (X.astype(">f4"), {}, TypeError, "byte order"),
        (X.astype(ml_dtypes.bfloat16).view(np.dtype(ml_dtypes.bfloat16).newbyteorder()), {}, TypeError, "byte order"),
        (X.astype(object), {}, TypeError, "a, of type ndarray, cannot be used"),
        (X.astype(str), {}, TypeError, "a, of type ndarray, cannot be used"),
        (np.zeros((3, 3), "u1,f4")["f1"], {}, TypeError, "strides"),
        (X, {"out": np.frombuffer(bytearray(37), np.float32, 9, 1).reshape(3, 3)}, ValueError, "not aligned"),
        (np.ma.masked_array(X), {}, TypeError, "its mask would be ignored"),
        (X.tolist(), {}, TypeError, "a, of type list, cannot be used: it must be an array"),
        (None, {}, TypeError, "a, of type NoneType"),
        (np.float32(1), {}, ValueError, "a is a scalar"),
        (X.reshape([1] * 7 + [3, 3]), {}, ValueError, "a has 9 axes; it can have at most 8"),
        (np.broadcast_to(X[0], (2**25, 2**25, 3)), {}, MemoryError, "allocate"),
        (X, {"out": np.broadcast_to(X.copy(), (3, 3))}, ValueError, "matmul: out is read-only"),
        (X, {"out": X}, ValueError, "out overlaps a"),
        (X, {"out": X[0].copy()}, ValueError, "out must be 3x3"),
        (X, {"out": X.copy(), "out_dtype": "f64"}, TypeError, "out is float32, but float64 is asked for"),
        (X, {"out_dtype": np.int8}, TypeError, "int8"),
        (X, {"out_dtype": np.float16}, TypeError, "float32 operands give float32"),
        (X, {"beta": 1}, ValueError, "beta is 1, which needs an out"),
        (X, {"alpha": "2"}, TypeError, "alpha must be a number, not of type str"),
        (X, {"alpha": 1j}, TypeError, "alpha has an imaginary part, but the result is float32"),
        (X, {"alpha": 10**400}, ValueError, "alpha is outside the range"),
        (X, {"bias": 1.0}, TypeError, "bias, of type float"),
        (X, {"bias": X[0, :2]}, ValueError, "cannot be broadcast"),
        (X, {"kernel": 3}, TypeError, "kernel must be a string"),
        (X, {"kernel": "\ud800"}, ValueError, "has no kernel"),
        (X, {"kernel": "\0"}, ValueError, "has no kernel"),
        (X, {"device": "cpu\0"}, ValueError, "unknown device"),
        (X, {"device": "tpu"}, ValueError, "unknown device 'tpu'"),
        (X, {"device": "cuda:99"}, RuntimeError, "cuda:99 is not available"),
        (X, {"device": "sim:gfx942", "kernel": "ping_pong_256x256_gfx942"}, ValueError, "it does not take float"),
    ],
)
def test_bad_input_is_named(a, options, error, message):
    with pytest.raises(error, match=message):
        tegula.matmul(a, X, **options)
    assert np.all(X == 1)


class Foreign:
    """An array of some other library."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_any_array_with_dlpack_can_be_an_operand_or_out():
    out = np.full_like(X, np.nan)
    tegula.matmul(Foreign(X), Foreign(X), out=Foreign(out))
    assert np.all(out == 3)
    with pytest.raises(TypeError, match="cannot make a result of type Foreign"):
        tegula.matmul(Foreign(X), X)

    broken = Foreign(X)
    broken.__dlpack__ = lambda **_: "no capsule"
    with pytest.raises(TypeError, match="b gave no tensor"):
        tegula.matmul(X, broken)


def test_other_threads_run_while_the_simulator_works():
    x = np.ones((512, 512), np.float16)
    worker = threading.Thread(target=tegula.matmul, args=(x, x), kwargs={"device": "sim:sm80"})
    times = [time.monotonic()]
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        times.append(time.monotonic())
    assert max(np.diff(times)) < (times[-1] - times[0]) / 2
