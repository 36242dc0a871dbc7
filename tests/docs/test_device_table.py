"""The table of docs/devices.md, against small calls on the CPU and on each simulated GPU."""

import re

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
import torch

import tegula
from pages import prose_of

BF16 = ml_dtypes.bfloat16


def small(dtype, *shape):
    """Integers that every type and format holds, and whose products have exact sums."""
    return np.random.default_rng(0).integers(-2, 3, shape or (32, 32)).astype(dtype)


def products(*dtypes, **options):
    return [lambda on, dtype=dtype: tegula.matmul(small(dtype), small(dtype), device=on, **options) for dtype in dtypes]


def attend(dtype, on):
    q, k, v = (torch.tensor(small(np.float32, 1, 1, 8, 64), dtype=dtype, requires_grad=True) for _ in range(3))
    out = tegula.attention(q, k, v, device=on)
    out.sum().backward()
    return torch.cat([out.detach(), v.grad]).float().numpy()


def accumulate(on):
    total = tegula.Accumulator()
    total.add(small(float), device=on)
    return total.value()


def packed():
    return tegula.quantize(small(BF16), "mxfp4")


CALLS = {
    "`matmul` of bfloat16, float16 and float32": products(BF16, np.float16, np.float32),
    "`matmul` of fp8 and int8": products(ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.int8),
    "`matmul` of float64 and complex numbers": products(np.float64, np.complex64, np.complex128),
    "`matmul` by `ozaki` and `exact`": products(float, method="ozaki") + products(float, method="exact"),
    "`matmul` with a quantised operand or result": [
        lambda on: tegula.matmul(small(BF16), packed().T, device=on),
        lambda on: tegula.matmul(small(BF16), small(BF16), out_format="mxfp8", device=on).codes,
    ],
    "`grouped_matmul`": [
        lambda on: tegula.grouped_matmul(small(BF16), small(BF16, 2, 32, 32), np.int32([9, 32]), device=on)
    ],
    "`quantize` and `dequantize`": [
        lambda on: tegula.quantize(small(BF16), "mxfp4", device=on).codes,
        lambda on: tegula.dequantize(packed(), device=on),
    ],
    "`attention` of bfloat16 and float16, and its gradients": [
        lambda on: attend(torch.bfloat16, on),
        lambda on: attend(torch.float16, on),
    ],
    "`attention` of float32": [lambda on: attend(torch.float32, on)],
    "`sum`, `dot`, `spmv`, `stencil` and `Accumulator`": [
        lambda on: tegula.sum(small(float), device=on),
        lambda on: tegula.dot(small(float, 32), small(float, 32), device=on),
        lambda on: tegula.spmv(scipy.sparse.csr_array(small(float)), small(float, 32), device=on),
        lambda on: tegula.stencil(small(float, 8, 8), small(float, 3, 3), device=on),
        accumulate,
    ],
    "`fftn` and `ifftn`": [
        lambda on: tegula.fftn(small(float, 32), device=on),
        lambda on: tegula.ifftn(small(float, 32), device=on),
    ],
}


def table():
    lines = re.search(r"^\| Operation .*?\n\n", prose_of("docs/devices.md"), re.MULTILINE | re.DOTALL)[0].splitlines()
    head, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines[:-1])
    columns = [re.findall(r"`(\w+)`", title) for title in head[1:]]
    return {
        row[0]: {target: cell for targets, cell in zip(columns, row[1:], strict=True) for target in targets}
        for row in rows
    }


TABLE = table()


def test_the_table_has_every_operation_and_every_target():
    assert TABLE.keys() == CALLS.keys()
    with pytest.raises(ValueError, match="they are ") as operations:
        tegula.explain("none")
    assert set(str(operations.value).split("they are ")[1].split(", ")) <= set(re.findall(r"`(\w+)`", "".join(TABLE)))
    with pytest.raises(ValueError, match="sm90") as targets:
        tegula.sum(small(float), device="sim:none")
    assert {"cpu", *re.findall(r" sim:(\w+)", str(targets.value))} == TABLE["`grouped_matmul`"].keys()


@pytest.mark.parametrize("row", TABLE)
def test_an_operation_runs_where_the_table_says_and_elsewhere_names_the_device(row):
    for call in CALLS[row]:
        on_cpu = np.asarray(call("cpu"), complex)
        for target, cell in TABLE[row].items():
            device = target if target == "cpu" else f"sim:{target}"
            if cell == "yes":
                # Attention alone rounds differently on a GPU.
                np.testing.assert_allclose(np.asarray(call(device), complex), on_cpu, atol=0.05, err_msg=device)
            else:
                assert cell == "no"
                with pytest.raises((ValueError, TypeError), match=f"{device}|Metal"):
                    call(device)
