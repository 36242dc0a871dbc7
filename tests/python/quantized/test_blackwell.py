import numpy as np
import pytest
from blocks import assert_is_quantized, spread
from test_products import assert_is_sum_in_float32, dirty_like, kernels_for, values, weights, whole_numbers

import tegula
from tegula import Quantized, matmul, quantize

pytestmark = pytest.mark.filterwarnings("ignore:invalid value")

SCALED = [("sim:sm100", "scaled_128x256_sm100"), ("sim:sm120", "scaled_128x128_sm120")]


@pytest.mark.parametrize(("device", "kernel"), SCALED)
def test_two_layers_through_a_buffer_that_was_all_nan(device, kernel, rng):
    """47 blocks leave one of padding in the last word of each row's scales."""
    how, tiled = {"kernel": kernel, "device": device}, {"scale_layout": "blackwell"}
    x = quantize(whole_numbers(rng, (70, 64)), "mxfp8", **tiled)
    first = quantize(whole_numbers(rng, (64, 1504)), "mxfp8", axis=0, **tiled)
    second = weights(rng, (1504, 256), "mxfp8", **tiled)

    hidden = matmul(x, first, out=dirty_like((70, 1504), "mxfp8", **tiled), **how)
    assert_is_quantized(hidden, values(x) @ values(first) + 0)
    on_cpu = matmul(x, first, out=dirty_like((70, 1504), "mxfp8", **tiled))
    assert (hidden.scales == on_cpu.scales).all()
    assert tegula.explain(matmul, hidden, second, **how).workspace_bytes == 0
    assert_is_sum_in_float32(matmul(hidden, second, out_dtype="float32", **how), on_cpu, second)

    # As the producer would have left it, had it not zeroed the padding.
    hidden.scales[quantize(np.ones((70, 1504), np.float32), "mxfp8", **tiled).scales == 0] = 255
    assert np.isnan(matmul(hidden, second, out_dtype="float32", **how)).all()


@pytest.mark.parametrize(("device", "kernel"), SCALED)
@pytest.mark.parametrize("format", ["mxfp8", "mxfp4", "nvfp4"])
def test_random_scales_in_batches_and_with_options(format, device, kernel, rng):
    a = quantize(spread(rng, (2, 1, 131, 288), orders=2), format, scale_layout="blackwell")
    for b in (weights(rng, (2, 288, 70), format, scale_layout="blackwell"), weights(rng, (288, 260), format)):
        old, bias = spread(rng, (2, b.ndim - 1, 131, b.shape[-1])), spread(rng, b.shape[-1:])
        options = {"alpha": 0.5, "beta": -2, "bias": bias}
        out = matmul(a, b, out=old.copy(), kernel=kernel, device=device, **options)
        assert_is_sum_in_float32(out, a, b, old=old, **options)


@pytest.mark.parametrize(("device", "kernel"), SCALED)
def test_the_planner_takes_it_where_it_can(device, kernel):
    def codes(format, k=4096):
        return Quantized(np.zeros((1024, k), np.uint8), np.zeros((1024, k // 32), np.uint8), format)

    assert tegula.explain(matmul, codes("mxfp8"), codes("mxfp8").T, device=device).kernel == kernel
    assert kernels_for(matmul, codes("mxfp8"), codes("mxfp6").T, device=device) == ["widened"]
    odd = quantize(np.ones((4, 63), np.float32), "mxfp4")
    assert kernels_for(matmul, odd, odd.T, device=device) == ["widened"]
