import struct
from pathlib import Path
from typing import Literal

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import DTypeLike

from program import Program


def write_npy(header: str, data: bytes = b"") -> None:
    Path("a.npy").write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"])
def test_floats_are_read_in_either_order_and_byte_order(
    tegula: Program, rng: np.random.Generator, dtype: str, order: Literal["C", "F"]
) -> None:
    a = rng.standard_normal((5, 3)).astype(dtype, order=order)
    np.save("a.npy", a)
    assert_array_equal(tegula.read("a.npy", 3)[0], a)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_is_read(tegula: Program, rng: np.random.Generator, version: tuple[int, int]) -> None:
    a = rng.standard_normal((2, 3))
    with Path("a.npy").open("wb") as file:
        np.lib.format.write_array(file, a, version)
    assert_array_equal(tegula.read("a.npy", 3)[0], a)


@pytest.mark.parametrize("dtype", ["u1", ">i2", "<u2", "<i4", ">u4", ">i8", "<u8", "?"])
def test_integers_are_read_exactly_and_noted(tegula: Program, rng: np.random.Generator, dtype: str) -> None:
    a = rng.integers(-(2**63), 2**63, (6000, 3)).astype(dtype)
    if a.itemsize == 8:
        a = (a >> 11 << 11).astype(dtype)
    np.save("a.npy", a)
    values, notes = tegula.read("a.npy", 3)
    assert_array_equal(values, a.astype(float))
    assert "exactly as float64" in notes


@pytest.mark.parametrize("value", [2**53 + 1, -(2**63) + 1, 2**64 - 1])
def test_an_integer_that_float64_would_round_is_refused(tegula: Program, value: int) -> None:
    np.save("a.npy", np.array([value]))
    assert f"a.npy: the integer {value} has no exact float64" in tegula.read_error("a.npy")


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_complex_numbers_are_multiplied(tegula: Program, dtype: str) -> None:
    a = np.asfortranarray([[1 + 2j, 3j, -4], [5, 6 - 1j, 7j]], dtype)
    np.save("a.npy", a)
    command = "matmul", "a.npy", "a.npy", "--transpose-b", "--device", "cpu"
    assert "ozaki" in tegula.report(*command, "--method", "ozaki", "-o", "c.npy")["kernel"]
    assert_array_equal(np.load("c.npy"), a @ a.T, strict=True)
    assert "only .npy can hold complex" in tegula.error(*command, "-o", "c.safetensors")
    assert "takes no complex numbers" in tegula.error(*command, "--check")
    assert "--dtype float64 would lose its" in tegula.error(*command, "--dtype", "f64", "-o", "c.npy")


def test_a_header_from_python_2_is_read(tegula: Program) -> None:
    write_npy('{"shape":(1L,2L),"fortran_order":False,"descr":"<f8"}\n', struct.pack("<2d", 3, 4))
    assert_array_equal(tegula.read("a.npy", 2)[0], [[3, 4]])


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        (np.clongdouble, "complex128"),
        (object, "pickled"),
        ("U3", "strings"),
        ("f4,f4", "records"),
        (ml_dtypes.bfloat16, "bfloat16"),
    ],
)
def test_other_types_are_refused_by_name(tegula: Program, dtype: DTypeLike, cause: str) -> None:
    np.save("a.npy", np.zeros((2, 2), dtype))
    assert cause in tegula.read_error("a.npy")


def test_a_file_cut_at_any_byte_is_refused(tegula: Program) -> None:
    np.save("a.npy", np.ones((2, 2), "f2"))
    whole = Path("a.npy").read_bytes()
    for length in [*range(1, 14), 64, *range(126, len(whole))]:
        Path("a.npy").write_bytes(whole[:length])
        assert "a.npy: the file is truncated" in tegula.read_error("a.npy")


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("(1000000, 125000)", "1000000000000 bytes are needed"),
        ("(4294967296, 4294967296)", "more than 2^60 elements"),
        ("(99999999999999999999,)", "malformed"),
        ("(-1, -2)", "negative"),
        ("(1,)", "8 bytes follow"),
        ("(1,1,1,1,1,1,1,1,2)", "the limit is 8"),
        pytest.param("(" * 5000, "malformed", id="nested"),
        ("(2,), 'shape': (2,)", "twice"),
    ],
)
def test_a_lying_header_is_refused(tegula: Program, shape: str, cause: str) -> None:
    write_npy(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}", bytes(16))
    line = tegula.read_error("a.npy")
    assert line.startswith("tegula: a.npy: ")
    assert cause in line


def test_an_archive_is_told_from_an_array(tegula: Program) -> None:
    with Path("a.npy").open("wb") as file:
        np.savez(file, a=np.ones(2))
    assert "unzip" in tegula.read_error("a.npy")
