"""A small file that claims a terabyte is refused by each command, in 1 GB of memory and a few seconds of work."""

import json
import resource
import struct
from pathlib import Path

import numpy as np
import pytest

from program import files_here

LIMITS = {resource.RLIMIT_AS: 2**30, resource.RLIMIT_CPU: 5}
TERA = 10**12


def npy(descr, shape, data=bytes(8)):
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def safetensors(dtype, shape, claimed, data=bytes(8)):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, claimed]}}).encode()
    return struct.pack("<Q", len(header)) + header + data


def matrix_market(kind, size):
    return f"%%MatrixMarket matrix {kind} real general\n{size}\n1 1 1\n".encode()


MODELS = {
    "header.safetensors": (struct.pack("<Q", TERA) + b"{}", f"claims {TERA} bytes"),
    "offsets.safetensors": (safetensors("F32", [10**6, 250_000], TERA), f"{TERA} bytes are needed"),
    "shape.safetensors": (safetensors("F32", [10**6, 250_000], 8), f"takes {TERA} bytes, but it is given 8"),
    "integers.safetensors": (safetensors("I64", [TERA // 8], 8), f"takes {TERA} bytes, but it is given 8"),
    "axes.safetensors": (safetensors("U8", [10] * 12, 8), f"takes {TERA} bytes, but it is given 8"),
    "empty.safetensors": (safetensors("F32", [0, TERA, TERA], 0, b""), "more than 2^60 elements"),
}
ARRAYS = MODELS | {
    "header.npy": (b"\x93NUMPY\2\0\xff\xff\xff\xff", "the header claims 4294967295 bytes"),
    "shape.npy": (npy("<f8", (10**6, 125_000)), f"{TERA} bytes are needed"),
    "wraps.npy": (npy("<c16", (2**30, 2**30), b""), "takes 2^64 bytes or more"),
    "array.mtx": (matrix_market("array", "1000000 125000"), "125000000000 entries cannot fit"),
    "entries.mtx": (matrix_market("coordinate", f"2 2 {TERA}"), f"{TERA} entries cannot fit"),
    "rows.mtx": (matrix_market("coordinate", f"{TERA} 1 1"), "too little memory"),
}
OF_ARRAYS = [
    "matmul {} ones.npy -o out.npy",
    "matmul ones.npy {} -o out.npy",
    "sum {}",
    "sum {} --axis 0 -o out.npy",
    "spmv {} ones.npy -o out.npy",
    "spmv ones.npy {} -o out.npy",
    "fft {} -o out.npy",
]
OF_MODELS = ["quantize {} -o out.safetensors --format mxfp4", "dequantize {} -o out.safetensors"]


def expect_refusal(tegula, commands, name, cause):
    np.save("ones.npy", np.ones((1, 1)))
    for command in commands:
        line = tegula.error(*command.format(name).split(), "--device", "cpu", limits=LIMITS)
        assert line.startswith(f"tegula: {name}:"), command
        assert cause in line, command
        assert files_here() == sorted([name, "ones.npy"])


@pytest.mark.parametrize("name", ARRAYS)
def test_a_header_that_claims_a_terabyte_is_refused(tegula, name):
    content, cause = ARRAYS[name]
    Path(name).write_bytes(content)
    expect_refusal(tegula, OF_ARRAYS + (OF_MODELS if name in MODELS else []), name, cause)


@pytest.mark.parametrize("name", ["vast.csv", "vast.mtx"])
def test_a_text_that_is_larger_than_memory_is_refused(tegula, name):
    with Path(name).open("wb") as file:
        file.truncate(2**31)
    expect_refusal(tegula, [*OF_ARRAYS, "tune --from {}"], name, "too little memory to read it")
