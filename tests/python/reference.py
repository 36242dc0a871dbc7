"""NumPy's product in a higher precision, and the bound on the error of ours."""

import ml_dtypes
import numpy as np
import pytest

import tegula

DTYPES = [np.dtype(one) for one in (ml_dtypes.bfloat16, np.float16, np.float32, np.float64)]

needs_gpu = pytest.mark.skipif(len(tegula.devices()) == 1, reason="there is no NVIDIA GPU")


def as_numpy(array):
    """Of any framework's array, exactly."""
    if hasattr(array, "detach"):
        dtype = str(array.dtype).removeprefix("torch.")
        return array.detach().cpu().double().numpy().astype(dtype)
    return array.get() if hasattr(array, "get") else np.asarray(array)


def assert_is_product(result, a, b, *, alpha=1.0, beta=0.0, old=None, bias=None):
    result, a, b = as_numpy(result), as_numpy(a), as_numpy(b)

    def wide(array):
        return as_numpy(array).astype(np.float64).astype(np.longdouble)

    expected = alpha * (wide(a) @ wide(b))
    size = abs(alpha) * (abs(wide(a)) @ abs(wide(b)))
    for scale, term in ((beta, old), (1, bias)):
        if scale != 0 and term is not None:
            expected = expected + scale * wide(term)
            size = size + abs(scale * wide(term))
    assert result.shape == np.shape(expected)

    # Each of the k additions and of the few steps after them may be off by a last place, since matrix units truncate.
    drift = (a.shape[-1] + 4) * (2.0**-52 if a.dtype == np.float64 else 2.0**-23) * size
    limits = ml_dtypes.finfo(result.dtype)
    bound = drift + (abs(expected) + drift) * float(limits.eps) / 2 + float(limits.smallest_subnormal)
    error = abs(wide(result) - expected)
    assert np.all(error <= bound), f"an error is {np.max(error / bound)} times its bound"
