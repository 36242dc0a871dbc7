import itertools

import numpy as np
import pytest
from blocks import BF16, BLACKWELLS, DEVICES, FORMATS, LAYOUTS, SIMULATED, assert_is_quantized, spread, values_of

import tegula
from reference import ACTIVATIONS, E4M3, GPU, assert_is_product, needs_gpu
from tegula import Quantized, grouped_matmul, matmul, quantize

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")


def values(operand):
    return values_of(operand) if isinstance(operand, Quantized) else operand.astype(np.float64)


def assert_is_sum_in_float32(result, a, b, *, alpha=1.0, beta=0.0, old=0.0, bias=0.0, activation=None):
    """A float16 beside codes counts as two terms."""
    a, b, added = values(a), values(b), beta * np.asarray(old, float) + np.asarray(bias, float)
    expected = alpha * (a @ b) + added
    drift = (2 * a.shape[-1] + 6) * 2.0**-23 * (abs(alpha) * (abs(a) @ abs(b)) + abs(added))
    if activation:
        drift, expected = 1.13 * drift + 12 * 2.0**-23 * abs(expected), ACTIVATIONS[activation](expected)
    half_place = {"float32": 2.0**-24, "float16": 2.0**-11, "bfloat16": 2.0**-8}[result.dtype.name]
    assert result.shape == expected.shape
    bound = drift + (abs(expected) + drift) * half_place + (2.0**-25 if result.dtype == np.float16 else 2.0**-134)
    assert (abs(result.astype(float) - expected) <= bound).all()


def kernels_for(operation, *operands, **options):
    reasons = tegula.explain(operation, *operands, **options).reasons
    return [kernel for kernel, reason in reasons.items() if reason.startswith("estimated")]


def weights(rng, shape, format, **options):
    return quantize(spread(rng, shape, orders=2) / 8, format, axis=-2, **options)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("format", FORMATS)
def test_activations_by_weights_in_every_kernel(format, device, rng):
    used = set()
    for turn, (m, n, k) in enumerate([(1, 70, 2048), (16, 64, 608), (19, 3, 45), (2, 33, 1)], FORMATS.index(format)):
        dtype = [BF16, np.float16][turn % 2]
        a, b = spread(rng, (m, k), dtype, 2), weights(rng, (k, n), format, scale_layout=LAYOUTS[turn % 3])
        for kernel in kernels_for(matmul, a, b, device=device):
            assert_is_sum_in_float32(matmul(a, b, out_dtype="float32", kernel=kernel, device=device), a, b)
            used.add(kernel)
        turned = matmul(b.T, a.T, device=device)
        assert turned.dtype == dtype
        assert_is_sum_in_float32(turned, b.T, a.T)
    hoppers = {kernel for kernel in used if kernel.startswith("hopper_widening")}
    assert "cpu_generic" in used if device == "cpu" else len(used - hoppers) == 3
    assert device != "sim:sm90" or "hopper_widening_16x128" in hoppers


@pytest.mark.parametrize("format", ["mxfp4", "nvfp4", "mxfp6"])
@pytest.mark.parametrize("m", [1, 9])
def test_the_cpu_widens_from_the_middle_of_a_block_and_needs_no_copy(m, format, rng):
    a, b = quantize(spread(rng, (m, 4171), orders=2), "mxfp4"), weights(rng, (4171, 300), format)
    b = Quantized(np.asfortranarray(b.codes), b.scales, format, shape=b.shape, axis=0, tensor_scale=b.tensor_scale)
    for kernel in kernels_for(matmul, a, b):
        assert_is_sum_in_float32(matmul(a, b, out_dtype="float32", kernel=kernel), a, b)
    assert tegula.explain(matmul, a, b).workspace_bytes < 4171 * 300


@pytest.mark.parametrize("device", DEVICES)
def test_codes_by_codes_in_every_pair_of_formats(device, rng):
    for turn, (left, right) in enumerate(itertools.product(FORMATS, FORMATS)):
        m, n, k = (35, 70, 288) if turn % 5 else (130, 5, 64)
        a = quantize(spread(rng, (m, k), orders=2), left, scale_layout=LAYOUTS[turn % 3])
        b = weights(rng, (k, n), right, scale_layout=LAYOUTS[turn // 3 % 3])
        kernel = kernels_for(matmul, a, b, device=device)[-1]
        scales_itself = device == "sim:gfx950" and {left, right} <= {"mxfp8", "mxfp8_e5m2", "mxfp4"}
        assert kernel.startswith("scaled") == scales_itself or not device.startswith("sim")
        dtype = [None, "float16", "float32"][turn // 2 % 3]
        result = matmul(a, b, out_dtype=dtype, kernel=kernel, device=device)
        assert result.dtype == (dtype or BF16)
        assert_is_sum_in_float32(result, a, b)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [BF16, np.float16])
@pytest.mark.parametrize("format", FORMATS)
def test_every_code_and_scale_is_widened_exactly(format, dtype, device, rng):
    """Each column has one code among zeros, so its result is one product. That includes infinities and NaNs."""
    count = {"8": 256, "6": 64, "4": 16}[format[4]]
    picks = np.concatenate([np.arange(count), rng.integers(count, size=512 - count)])
    scales = np.concatenate([np.full(256, 0x38 if format == "nvfp4" else 120), np.arange(256)])
    codes = np.zeros((512, 16 if count == 16 else 32), np.uint8)
    codes[np.arange(512), rng.integers(codes.shape[1], size=512)] = picks << (
        4 * rng.integers(2, size=512) * (count == 16)
    )
    b = Quantized(codes, np.repeat(scales.astype(np.uint8)[:, None], 2 if format == "nvfp4" else 1, 1), format, axis=0)
    a = rng.choice([1, -1 - 2**-7, 0.75 + 2**-8 if dtype is BF16 else 0.75 + 2**-11], (3, 32)).astype(dtype)
    with np.errstate(over="ignore"):
        widened = values(b).astype(np.float32).astype(float)
        expected = (values(a)[:, :, None] * widened).sum(1).astype(np.float32)
    # A matrix unit may flush what is subnormal in float32.
    for kernel in kernels_for(matmul, a, b, device=device):
        got = matmul(a, b, out_dtype="float32", kernel=kernel, device=device)
        np.testing.assert_allclose(got, expected, rtol=0, atol=2.0**-126, err_msg=kernel)


@pytest.mark.parametrize("device", DEVICES)
def test_options_batches_and_vectors(device, rng):
    b = weights(rng, (2, 96, 40), "mxfp4", scale_layout="cdna4")
    shared = weights(rng, (96, 40), "nvfp4")
    for dtype in (BF16, np.float16):
        a = spread(rng, (3, 1, 5, 96), dtype, 2)
        old, bias = spread(rng, (3, 2, 5, 40), dtype), spread(rng, (40,), dtype)
        options = {"alpha": 0.5, "beta": -2, "bias": bias, "activation": "silu"}
        for kernel in kernels_for(matmul, a, b, device=device):
            out = matmul(a, b, out=old.copy(), kernel=kernel, device=device, **options)
            assert_is_sum_in_float32(out, a, b, old=old, **options)
    codes = quantize(a, "mxfp8")
    vector = quantize(a[0, 0, 0], "mxfp6", scale_layout="blackwell")
    for x, y in [(a, shared), (codes, shared), (codes, b), (a[0, 0, 0], b), (vector, b), (a, vector), (vector, vector)]:
        for kernel in kernels_for(matmul, x, y, device=device):
            assert_is_sum_in_float32(matmul(x, y, kernel=kernel, device=device), x, y)
    assert_is_sum_in_float32(matmul(a, b, a_scale=2.0, b_scale=0.25, device=device), a, b, alpha=0.5)
    assert (matmul(a, shared, alpha=0, bias=bias, device=device) == bias).all()
    assert not matmul(a[..., :0], weights(rng, (0, 7), "mxfp8"), device=device).any()
    assert matmul(a[:0], shared, device=device).shape == (0, 1, 5, 40)


def dirty_like(shape, format, **options):
    out = quantize(np.zeros(shape, np.float32), format, **options)
    out.codes[...] = out.scales[...] = 255
    return out


def whole_numbers(rng, shape, dtype=BF16):
    """Their sums are exact in any order, and in MXFP8 they are exact too."""
    return rng.integers(-7, 8, shape).astype(dtype)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("format", FORMATS)
def test_the_result_is_quantised_from_float32_with_zeroed_padding(format, device, rng):
    cases = [((130, 40), 300), ((2, 3, 64), 45), ((17, 32), 512), ((64,), 7)]
    for turn, (shape, n) in enumerate(cases, FORMATS.index(format)):
        a, b = whole_numbers(rng, shape), whole_numbers(rng, (n, shape[-1])).T
        bias = whole_numbers(rng, n, [BF16, np.float16, np.float32][turn % 3])
        how = {"tensor_scale": 0.125} if format == "nvfp4" else {"rule": ["floor", "rceil"][turn % 2]}
        exact = values(a) @ values(b)
        for y, options in [(b, {}), (quantize(b, "mxfp8", axis=0), {"bias": bias, "activation": "relu"})]:
            expected = np.maximum(exact + values(bias), 0) if options else exact
            for kernel in kernels_for(
                matmul, a, y, out=dirty_like(exact.shape, format, **how), device=device, **options
            ):
                out = dirty_like(exact.shape, format, scale_layout=LAYOUTS[turn % 3], **how)
                assert matmul(a, y, out=out, kernel=kernel, device=device, **options) is out
                assert_is_quantized(out, expected + 0, tensor_scale=how.get("tensor_scale"))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [BF16, np.float16, np.float32, np.int8, E4M3])
def test_out_format_takes_every_type_and_order(dtype, device, rng):
    a, b = whole_numbers(rng, (20, 32), dtype), whole_numbers(rng, (32, 257), dtype)
    for x in (a, np.asfortranarray(a)):
        for kernel in kernels_for(matmul, x, b, out_format="mxfp4", device=device):
            result = matmul(
                x, b, out_format="mxfp4", alpha=-0.5, a_scale=4.0, bias=np.float32(1), kernel=kernel, device=device
            )
            assert_is_quantized(result, 1 - 2 * values(a) @ values(b))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layer_feeds_the_next_through_a_buffer_that_was_all_nan(layout, device, rng):
    x, first = whole_numbers(rng, (5, 32)), quantize(whole_numbers(rng, (32, 1504)), "mxfp8", axis=0)
    second = weights(rng, (1504, 256), "mxfp8", scale_layout=layout)
    hidden = matmul(x, first, out=dirty_like((5, 1504), "mxfp8", scale_layout=layout), device=device)
    assert_is_quantized(hidden, values(x) @ values(first) + 0)
    for kernel in kernels_for(matmul, hidden, second, device=device):
        assert_is_sum_in_float32(matmul(hidden, second, kernel=kernel, device=device), hidden, second)


def test_the_scaled_instruction_meets_the_padding_unmasked(rng):
    a, b = quantize(spread(rng, (5, 1504)), "mxfp8", scale_layout="cdna4"), weights(rng, (1504, 8), "mxfp8")
    a.scales[a.scales == 0] = 255
    assert np.isnan(matmul(a, b, kernel="scaled_128x128_gfx950", device="sim:gfx950").astype(float)).all()


@pytest.mark.parametrize(
    ("layout", "device"),
    [
        *itertools.product(LAYOUTS, ["cpu", "sim:gfx950"]),
        *zip(["rows", "blackwell", "cdna4", "blackwell", "blackwell"], [*SIMULATED[:3], *BLACKWELLS], strict=True),
        *(pytest.param(layout, GPU, marks=needs_gpu) for layout in LAYOUTS),
    ],
)
def test_groups(layout, device, rng):
    ends = np.array([0, 5, 5, 41], np.int32)
    a, b, bias = whole_numbers(rng, (45, 64)), whole_numbers(rng, (4, 40, 64)).mT, whole_numbers(rng, (4, 40))
    group = np.searchsorted(ends, np.arange(41), "right")
    exact = np.zeros((45, 40))
    exact[:41] = np.einsum("ik,ikj->ij", values(a[:41]), values(b)[group]) + values(bias)[group]
    experts = quantize(b, "mxfp8", axis=1, scale_layout=layout)
    tokens = quantize(a, "mxfp8", scale_layout=layout, group_ends=ends)
    for x, y in [(a, experts), (tokens, experts), (tokens, b), (a, b)]:
        options = {"bias": bias, "device": device}
        for kernel in [] if y is b and x is a else kernels_for(grouped_matmul, x, y, ends, **options):
            np.testing.assert_array_equal(grouped_matmul(x, y, ends, kernel=kernel, **options), exact.astype(BF16))
            assert np.isnan(grouped_matmul(x, y, ends[::-1].copy(), kernel=kernel, **options).astype(float)).all()
        for own in (ends, None):
            out = dirty_like((45, 40), "mxfp4", scale_layout=layout, group_ends=own)
            for kernel in kernels_for(grouped_matmul, x, y, ends, out=out, **options):
                assert_is_quantized(grouped_matmul(x, y, ends, out=out, kernel=kernel, **options), exact + 0)
                grouped_matmul(x, y, ends[::-1].copy(), out=out, kernel=kernel, **options)
                assert np.isnan(values(out)).all()


@pytest.mark.parametrize("device", SIMULATED[:2])
def test_a_small_workspace_makes_slabs(device, rng):
    a, b = whole_numbers(rng, (2, 200, 128), np.float16), whole_numbers(rng, (2, 128, 150))
    x, y = quantize(a, "mxfp8", scale_layout="blackwell"), quantize(b, "mxfp8", axis=1, scale_layout="cdna4")
    exact, ends = values(a) @ values(b) + 0, np.array([90, 200], np.int32)
    before = tegula.configure(workspace_limit=1 << 17)
    try:
        for left in (a.astype(BF16), x):
            out = dirty_like(exact.shape, "mxfp6", scale_layout="blackwell")
            for kernel in ("through_floats", None):
                assert_is_quantized(matmul(left, y, out=out, kernel=kernel, device=device), exact)
        options = {"out_dtype": "float32", "kernel": "widened", "device": device}
        assert (matmul(a[:, :40], y, **options) == exact[:, :40]).all()
        grouped = grouped_matmul(a[0].astype(BF16), y, ends, **options)
    finally:
        tegula.configure(**before)
    assert (grouped == np.concatenate([exact[0, :90], values(a[0, 90:]) @ values(b[1])])).all()


@pytest.mark.parametrize("device", ["cpu", *SIMULATED])
def test_batch_invariant_gives_a_row_the_same_bits_alone(device, rng):
    a, b = spread(rng, (70, 160), BF16), weights(rng, (160, 24), "mxfp4")
    alone, among = (matmul(x, b, out_dtype="float32", batch_invariant=True, device=device) for x in (a[:1], a))
    assert_is_product(among, a, values(b).astype(BF16))
    assert (alone == among[:1]).all()


def test_the_planner_widens_in_the_kernel_only_for_few_rows():
    def kernel(m, **options):
        b = Quantized(np.zeros((14336, 2048), np.uint8), np.zeros((14336, 128), np.uint8), "mxfp4", axis=0)
        return tegula.explain(matmul, np.zeros((m, 4096), BF16), b, device="sim:sm90", **options).kernel

    assert kernel(1).startswith("hopper_widening_8x")
    assert kernel(64).startswith("hopper_widening_64x")
    assert kernel(4096) == "widened"
    square = np.zeros((4096, 4096), BF16)
    assert (
        tegula.explain(matmul, square, square, out_format="mxfp8", device="sim:sm90").kernel
        == "hopper_128x256_quantizing"
    )


A = np.ones((4, 64), BF16)
Q = quantize(A, "mxfp8")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: matmul(A, quantize(A.T, "mxfp8")),
            ValueError,
            "b is 64x4 with its blocks along axis -1; they must run along k",
        ),
        (lambda: matmul(A, Q), ValueError, "a is 4x64 and b is 4x64"),
        (lambda: matmul(A.astype(np.float32), Q.T), TypeError, "a is float32; beside a quantised operand it must be"),
        (lambda: matmul(A, Q.T, out_dtype="float16"), TypeError, "give bfloat16 or float32, but out is float16"),
        (
            lambda: matmul(Q, Q.T, out_dtype="float64"),
            TypeError,
            "quantised operands give bfloat16, float16 or float32",
        ),
        (lambda: matmul(A, Q.T, method="exact"), TypeError, "the exact method takes and gives no quantised"),
        (lambda: matmul(A, A.T, out_format="nvfp4"), ValueError, "needs its tensor scale beforehand"),
        (lambda: matmul(A, A.T, out_format="mxfp8", out_dtype="float32"), ValueError, "has no out_dtype"),
        (lambda: matmul(A, A.T, out_format="mxfp8", out=A[:, :4].copy()), TypeError, "it must be a Quantized"),
        (lambda: matmul(A, A[0], out_format="mxfp8"), ValueError, "b is a vector"),
        (lambda: matmul(A, A.T, out=quantize(A[:, :4], "mxfp8"), beta=1), ValueError, "takes no beta"),
        (lambda: matmul(Q, np.ones((64, 64), BF16), out=Q), ValueError, "out.codes overlaps a.codes"),
        (
            lambda: matmul(A, quantize(A, "nvfp4").T, b_scale=2.0),
            ValueError,
            "has a tensor scale, so it takes no b_scale",
        ),
        (lambda: matmul(A.astype(float), A.T.astype(float), out_format="mxfp8"), TypeError, "float64 operands give no"),
        (lambda: matmul(Q.codes, Q.codes.T), TypeError, "a is uint8; the only integer operands are int8"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
