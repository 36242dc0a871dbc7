"""The block formats by their definitions, in float64, with ml_dtypes' tables of codes."""

import ml_dtypes
import numpy as np
import pytest

from reference import GPU, needs_gpu

BF16 = ml_dtypes.bfloat16
ELEMENTS = {
    "mxfp8": ml_dtypes.float8_e4m3fn,
    "mxfp8_e5m2": ml_dtypes.float8_e5m2,
    "mxfp6": ml_dtypes.float6_e2m3fn,
    "mxfp6_e3m2": ml_dtypes.float6_e3m2fn,
    "mxfp4": ml_dtypes.float4_e2m1fn,
    "nvfp4": ml_dtypes.float4_e2m1fn,
}
FORMATS = list(ELEMENTS)
LAYOUTS = ["rows", "blackwell", "cdna4"]
SIMULATED = ["sim:sm80", "sim:sm90", "sim:gfx942", "sim:gfx950"]
BLACKWELLS = ["sim:sm100", "sim:sm120"]
DEVICES = ["cpu", *SIMULATED, pytest.param(GPU, marks=needs_gpu)]


def block_length(format):
    return 16 if format == "nvfp4" else 32


def decoded(codes, element):
    return np.asarray(codes, np.uint8).view(element).astype(np.float64)


def encoded(x, element):
    """To nearest, with ties to the even code, and saturating."""
    sign = 1 << (ml_dtypes.finfo(element).bits - 1)
    values = decoded(np.arange(sign), element)
    values = values[np.isfinite(values)]
    ties = (values[:-1] + values[1:]) / 2
    low, high = np.searchsorted(ties, abs(x), "left"), np.searchsorted(ties, abs(x), "right")
    return (np.where(low % 2 == 0, low, high) + sign * np.signbit(x)).astype(np.uint8)


def packed(codes, format):
    if "fp4" not in format:
        return codes
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, codes.shape[-1] % 2)])
    return codes[..., ::2] | codes[..., 1::2] << 4


def unpacked(codes, format, length):
    if "fp4" not in format:
        return codes
    return np.stack([codes & 15, codes >> 4], -1).reshape(*codes.shape[:-1], 2 * codes.shape[-1])[..., :length]


def quantized(x, format, *, axis=-1, rule="floor", tensor_scale=None):
    """The codes, the scales in rows, and the tensor scale."""
    element, size = ELEMENTS[format], block_length(format)
    x = np.moveaxis(np.asarray(x).astype(np.float64), axis, -1)
    length = x.shape[-1]
    x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -length % size)])
    x = x.reshape(*x.shape[:-1], x.shape[-1] // size, size)
    is_finite = np.isfinite(x).all(-1)
    x = np.nan_to_num(x, posinf=0, neginf=0)
    largest, limit = abs(x).max(-1), float(ml_dtypes.finfo(element).max)
    if format == "nvfp4":
        if tensor_scale is None:
            tensor_scale = np.float32(largest.max(initial=0)) / np.float32(2688)
        scales = encoded(largest / (6 * float(tensor_scale) or np.inf), ELEMENTS["mxfp8"])
        factors = decoded(scales, ELEMENTS["mxfp8"]) * float(tensor_scale)
    else:
        exponents = np.frexp(largest)[1] - np.frexp(limit)[1]
        exponents += (rule == "rceil") & (largest > np.ldexp(limit, exponents))
        scales = np.where(largest == 0, 0, np.maximum(exponents + 127, 0))
        factors = np.ldexp(1.0, scales - 127)
    has_codes = (is_finite & (factors != 0))[..., None]
    codes = encoded(x / np.where(has_codes, factors[..., None], 1), element) * has_codes
    codes = codes.reshape(*codes.shape[:-2], codes.shape[-2] * size)[..., :length]
    return packed(codes, format), np.where(is_finite, scales, 255).astype(np.uint8), tensor_scale


def offsets(layout, slots, blocks, width):
    """Of each slot's scales in a tiled layout that is `width` blocks wide."""
    r, c = np.asarray(slots)[:, None], np.arange(blocks)
    if layout == "blackwell":
        return (r // 128 * (width // 4) + c // 4) * 512 + r % 32 * 16 + r % 128 // 32 * 4 + c % 4
    return (r // 32 * (width // 8) + c // 8) * 256 + c % 4 * 64 + r % 16 * 4 + c % 8 // 4 * 2 + r % 32 // 16


def slots_of(layout, rows, ends):
    tile, slots, first = 128 if layout == "blackwell" else 32, [], 0
    for size in np.diff([0, *([] if ends is None else ends), rows]):
        slots += range(first, first + size)
        first += -(-size // tile) * tile
    return np.array(slots, int)


def scales_in_rows(q):
    """Of a `Quantized` of NumPy's arrays. All its padding must be zero."""
    if q.scale_layout == "rows":
        return q.scales
    rows, blocks = q.codes.shape[-2] if q.ndim > 1 else 1, -(-q.shape[q.axis] // block_length(q.format))
    places = offsets(q.scale_layout, slots_of(q.scale_layout, rows, q.group_ends), blocks, q.scales.shape[-1])
    flat = q.scales.reshape(*q.scales.shape[:-2], q.scales.shape[-2] * q.scales.shape[-1])
    assert not np.delete(flat, places.ravel(), -1).any(), "the padding is not zero"
    return flat[..., places].reshape(*q.codes.shape[:-1], blocks)


def values_of(q):
    length = q.shape[q.axis]
    scales = decoded(scales_in_rows(q), ELEMENTS["mxfp8"] if q.format == "nvfp4" else ml_dtypes.float8_e8m0fnu)
    scales = np.repeat(scales, block_length(q.format), -1)[..., :length]
    with np.errstate(invalid="ignore"):
        values = decoded(unpacked(q.codes, q.format, length), ELEMENTS[q.format]) * scales
    return np.moveaxis(values * (1 if q.tensor_scale is None else float(q.tensor_scale)), -1, q.axis)


def assert_is_quantized(q, x, **options):
    codes, scales, tensor_scale = quantized(x, q.format, axis=q.axis, rule=q.rule, **options)
    assert q.shape == x.shape
    np.testing.assert_array_equal(scales_in_rows(q), scales, strict=True)
    np.testing.assert_array_equal(q.codes, codes, strict=True)
    assert q.tensor_scale == tensor_scale


def spread(rng, shape, dtype=np.float32, orders=4):
    """Normal numbers, each times a power of two of its own."""
    return np.ldexp(rng.standard_normal(shape), rng.integers(-orders, orders + 1, shape)).astype(dtype)
