import pickle

import ml_dtypes
import numpy as np
import pytest
from blocks import BF16, DEVICES, ELEMENTS, FORMATS, LAYOUTS, assert_is_quantized, decoded, quantized, spread, values_of

import tegula
from tegula import Quantized, dequantize, quantize

TYPES = [np.float32, BF16, np.float16]


def rounded_once(values, dtype):
    """NumPy would go through float32 on its way to bfloat16."""
    if dtype is not BF16:
        with np.errstate(over="ignore"):
            return values.astype(dtype)
    gap = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 8, -133))
    with np.errstate(over="ignore", invalid="ignore"):
        return (np.rint(values / gap) * gap).astype(np.float32).astype(dtype)


def assert_dequantizes(q, dtype, device):
    got = dequantize(q, dtype, device=device)
    assert got.dtype == dtype
    np.testing.assert_array_equal(got.astype(np.float64), rounded_once(values_of(q), dtype).astype(np.float64))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("format", FORMATS)
def test_any_shape_axis_type_rule_and_layout(format, device, rng):
    shapes = [(1,), (33,), (3, 7), (130, 40), (17, 544), (2, 3, 64), (2, 35, 1, 9), (0, 32), (4, 0)]
    for turn, shape in enumerate(shapes * 2, rng.integers(6)):
        x = spread(rng, shape, TYPES[rng.integers(3)])
        axis = -1 if turn % 2 else int(rng.integers(len(shape)))
        rule = "floor" if format == "nvfp4" or rng.random() < 0.5 else "rceil"
        q = quantize(x, format, axis=axis, rule=rule, scale_layout=LAYOUTS[turn % 3], device=device)
        assert_is_quantized(q, x)
        assert_dequantizes(q, TYPES[rng.integers(3)], device)


@pytest.mark.parametrize("device", DEVICES[1:])
@pytest.mark.parametrize("format", FORMATS)
def test_one_pass_across_the_lines(format, device, rng):
    for turn, shape in enumerate([(40, 19), (2, 552, 35), (8, 130)], FORMATS.index(format)):
        x = spread(rng, shape, TYPES[turn % 3])
        options = {"axis": -2, "scale_layout": LAYOUTS[turn // 2 % 3], "device": device}
        assert tegula.explain(quantize, x, format, **options).kernel.startswith("runs")
        q = quantize(x, format, **options)
        assert_is_quantized(q, x)
        assert_dequantizes(q, TYPES[turn % 3], device)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("format", FORMATS)
def test_every_code_by_every_scale(format, dtype, device):
    """A byte's bits above the sign count for nothing."""
    codes = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    scales = np.repeat(np.arange(256, dtype=np.uint8)[:, None], {"nvfp4": 32, "mxfp4": 16}.get(format, 8), 1)
    clean = Quantized(codes & 63 if "fp6" in format else codes, scales, format)
    got = dequantize(Quantized(codes, scales, format), dtype, device=device)
    np.testing.assert_array_equal(got.astype(float), rounded_once(values_of(clean), dtype).astype(float))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("format", FORMATS)
def test_the_ends_of_float32_ties_and_what_is_not_finite(format, device, rng):
    values = decoded(np.arange(1 << ml_dtypes.finfo(ELEMENTS[format]).bits), ELEMENTS[format])
    values = np.sort(values[np.isfinite(values)])
    ties = rng.choice((values[:-1] + values[1:]) / 2, (64, 32))
    ties[:, ::16] = values[-1]
    for exponent in (-149, -135, -126, -20, 0, 100, 127 - np.frexp(values[-1])[1] + 1):
        x = np.ldexp(ties, exponent).astype(np.float32)
        x[16:32, 1:] = np.nextafter(x[16:32, 1:], np.float32(np.inf))
        x[32:48, 1:] = np.nextafter(x[32:48, 1:], np.float32(-np.inf))
        x[48:] *= np.ldexp(np.float32(1), -np.arange(16))[:, None]
        x[0, 3], x[1, 31], x[2, 0], x[3], x[4] = np.nan, np.inf, -np.inf, 0, -0.0
        for rule in ["floor"] if format == "nvfp4" else ["floor", "rceil"]:
            q = quantize(x, format, rule=rule, device=device)
            assert_is_quantized(q, x)
            assert q.scales[0, 0] == q.scales[1, -1] == q.scales[2, 0] == 255
        assert_dequantizes(q, TYPES[exponent % 3], device)


@pytest.mark.parametrize("device", DEVICES)
def test_nvfp4_rounds_each_quotient_and_each_product_once(device, rng):
    for tensor_scale in np.float32([0.1, 3.3e-41, 7e30, 1 / 3]):
        scales = rng.choice(decoded(np.arange(1, 127), ELEMENTS["mxfp8"]), (200, 1))
        x = (rng.choice([0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5], (200, 16)) * scales * tensor_scale).astype(np.float32)
        x[:, :1] = 6 * scales * tensor_scale * rng.choice([1, 1 + 1 / 16, 1 - 1 / 32], (200, 1))
        q = quantize(x, "nvfp4", tensor_scale=np.array(tensor_scale), device=device)
        assert_is_quantized(q, x, tensor_scale=tensor_scale)
    # In float32 this product is 265/256, which would then go to the even 264/256.
    nearly_a_tie = np.float32(265 / 256 / 1.5)
    q = Quantized(
        np.array([3], np.uint8), np.array([0x38], np.uint8), "nvfp4", shape=[1], tensor_scale=np.array(nearly_a_tie)
    )
    assert 1.5 * float(nearly_a_tie) > 265 / 256 == np.float32(1.5) * nearly_a_tie
    assert dequantize(q, BF16, device=device)[0] == 266 / 256


def test_faults_that_other_libraries_have_had():
    def value(code, scale):
        return dequantize(Quantized(np.array([code], np.uint8), np.array([scale], np.uint8), "mxfp8"))[0]

    assert value(0x38, 0) == np.float32(2.0**-127)
    assert value(0x38, 134) == 128
    assert np.isnan(value(0x38, 255))
    assert quantize(np.float32([2.7]), "mxfp4").scales[0] == 126
    assert quantize(np.float32([0.5, 1, 4]), "mxfp4").codes[0] == 0x21
    assert dequantize(quantize(np.float32([2.5, 2.500004, 4]), "mxfp4")).tolist() == [2, 3, 4]


def test_views_of_any_strides(rng):
    x = spread(rng, (6, 70, 99))
    for view in (x[1:, 1:, 1:], x[::-1, ::2, ::-3], x.transpose(2, 0, 1), np.broadcast_to(x[0, 0], (3, 2, 99))):
        for axis in range(3):
            q = quantize(view, "nvfp4", axis=axis)
            assert_is_quantized(q, view)
            out = np.full([2 * extent for extent in view.shape], np.nan, np.float32)
            assert dequantize(q, out=out[::2, 1::2, ::-2]) is not None
            np.testing.assert_array_equal(out[::2, 1::2, ::-2], dequantize(q))
            assert np.isfinite(out).sum() == view.size


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_groups(layout, device, rng):
    x = spread(rng, (170, 72))
    for ends in ([0, 5, 5, 135], [170], []):
        q = quantize(x, "mxfp4", scale_layout=layout, group_ends=np.array(ends, np.int32), device=device)
        assert_is_quantized(q, x)
        assert_dequantizes(q, np.float32, device)
        for other in LAYOUTS:
            assert_is_quantized(q.to(scale_layout=other), x)
    faulty = np.array([9, 3], np.int32)
    if layout != "rows":
        assert np.isnan(dequantize(quantize(x, "mxfp4", scale_layout=layout, group_ends=faulty, device=device))).all()
    with pytest.raises(ValueError, match=r"group_ends\[1\] is 3, less than the 9 before it"):
        quantize(x, "mxfp4", scale_layout=layout, group_ends=faulty, validate=True, device=device)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_out_is_written_whole_whatever_it_held(layout, rng):
    x = spread(rng, (2, 33, 5))
    out = quantize(np.ones_like(x), "nvfp4", axis=1, scale_layout=layout)
    out.codes[...] = out.scales[...] = 255
    assert quantize(x, "nvfp4", out=out) is out
    assert_is_quantized(out, x)


def test_out_takes_the_tensor_scale_in_place(rng):
    x = spread(rng, (3, 40))
    out = quantize(x / 8, "nvfp4")
    turned = out.T
    for scale in (None, 0.5):
        quantize(x, "nvfp4", tensor_scale=scale, out=out)
        assert_is_quantized(turned.T, x, tensor_scale=scale)
    with pytest.raises(ValueError, match="out has no tensor scale"):
        quantize(x, "nvfp4", out=Quantized(out.codes, out.scales, "nvfp4"))
    with pytest.raises(ValueError, match="out has its own group_ends"):
        quantize(x, "nvfp4", out=out, group_ends=np.array([3], np.int32))


def test_grouped_scales_must_tell_their_padding(rng):
    ends = np.array([2, 5], np.int32)
    q = quantize(spread(rng, (5, 96)), "mxfp8", scale_layout="blackwell", group_ends=ends)
    with pytest.raises(ValueError, match="do not tell whether a row is padded to 4 blocks or to 8"):
        Quantized(q.codes, q.scales.ravel(), "mxfp8", scale_layout="blackwell", group_ends=ends)


def test_transposes_and_pickles_keep_the_values(rng):
    q = quantize(spread(rng, (3, 5, 33)), "nvfp4", scale_layout="cdna4")
    assert q.mT.shape == (3, 33, 5)
    assert q.mT.codes is q.codes
    np.testing.assert_array_equal(dequantize(q.mT), dequantize(q).mT)
    np.testing.assert_array_equal(dequantize(pickle.loads(pickle.dumps(q.mT))), dequantize(q).mT)
    with pytest.raises(ValueError, match="format 2, and needs a later Tegula"):
        q.__setstate__(q.__getstate__() | {"format_version": 2})


def test_codes_from_elsewhere_are_not_copied(rng):
    x = spread(rng, (2, 128, 128))
    codes, scales, _ = quantized(x, "mxfp4")
    q = Quantized(codes.reshape(2, 128, 4, 16), scales.view(ml_dtypes.float8_e8m0fnu), "mxfp4")
    assert_is_quantized(q, x)
    assert np.shares_memory(q.codes, codes)
    assert np.shares_memory(q.scales, scales)
    tiles = q.to(scale_layout="blackwell").scales
    assert np.shares_memory(Quantized(codes, tiles.reshape(-1), "mxfp4", scale_layout="blackwell").scales, tiles)


def test_explain_names_the_kernel():
    x = np.ones((64, 64), np.float32)
    assert tegula.explain(quantize, x, "nvfp4", device="sim:sm90").kernel == "runs"
    assert tegula.explain(dequantize, quantize(x, "mxfp4"), device="sim:sm90").kernel == "runs"
    plan = tegula.explain("quantize", x[:60], "mxfp8", axis=0, device="sim:sm90")
    assert plan.kernel == "blocks"
    assert "a multiple of 8 long" in plan.reasons["runs"]
    assert tegula.explain(dequantize, quantize(x, "mxfp6")).kernel == "cpu_blocks"


X, BYTES = np.ones((4, 64), np.float32), np.zeros((4, 64), np.uint8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: quantize(X, "fp4"), ValueError, "unknown format 'fp4'; the formats are mxfp8, "),
        (lambda: quantize(X, "mxfp4", rule="up"), ValueError, "unknown rule 'up'"),
        (lambda: quantize(X, "mxfp4", scale_layout="tiles"), ValueError, "unknown scale layout 'tiles'"),
        (lambda: quantize(X, "mxfp4", axis=2), ValueError, "axis 2 of a tensor with 2 axes"),
        (lambda: quantize(X[0, 0], "mxfp4"), ValueError, "axis -1 of a tensor with 0 axes"),
        (lambda: quantize(X.astype(float), "nvfp4"), TypeError, "quantize: x is float64; it must be float32, "),
        (lambda: quantize(X, "mxfp4", tensor_scale=2.0), ValueError, "only nvfp4 has a tensor scale"),
        (lambda: quantize(X, "nvfp4", tensor_scale=-1), ValueError, "must be finite and not negative"),
        (lambda: quantize(X, "nvfp4", rule="rceil"), ValueError, "the rule rceil is for MX"),
        (lambda: quantize(X, "mxfp4", out=quantize(X, "mxfp8")), ValueError, "the format is mxfp4, but out's is mxfp8"),
        (
            lambda: quantize(X, "mxfp4", out=quantize(X[1:], "mxfp4")),
            ValueError,
            "x is 4x64 but the quantised tensor is 3x64",
        ),
        (lambda: quantize(X, "mxfp4", group_ends=np.array([1])), TypeError, "group_ends is int64; it must be int32"),
        (lambda: quantize(X, "mxfp4", device="sim:apple"), ValueError, "Metal has no kernel for quantised"),
        (lambda: dequantize(X), TypeError, "q is of type ndarray"),
        (lambda: dequantize(quantize(X, "mxfp4"), "float64"), TypeError, "out is float64"),
        (lambda: Quantized(BYTES, BYTES[:, :3], "mxfp8"), ValueError, r"needs scales of \(4, 2\), not \(4, 3\)"),
        (lambda: Quantized(BYTES, BYTES, "mxfp8", scale_layout="blackwell"), ValueError, r"scales of \(128, 4\)"),
        (lambda: Quantized(BYTES, BYTES[:, :2], "mxfp4", shape=(4, 64)), ValueError, r"needs codes of \(4, 32\)"),
        (lambda: Quantized(BYTES.view(ml_dtypes.float8_e5m2), BYTES, "mxfp8"), TypeError, "uint8 or float8_e4m3fn"),
        (lambda: quantize(X[None], "mxfp8", axis=0).mT, ValueError, "run along axis -3"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
