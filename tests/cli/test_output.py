import os
import resource
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

from program import Array, Program, files_here

COPY = ("matmul", "a.npy", "identity.npy", "--device", "cpu")
DTYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


@pytest.fixture
def a(tegula: Program, rng: np.random.Generator) -> Array:
    values = rng.standard_normal((300, 7))
    np.save("a.npy", values.astype(np.float32))
    np.save("identity.npy", np.eye(7, dtype=np.float32))
    return np.load("a.npy")


def write(tegula: Program, name: str, dtype: type[np.floating] = np.float32) -> dict[str, Any]:
    return tegula.report(*COPY, "--dtype", np.dtype(dtype).name, "-o", name)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_npy_is_what_numpy_would_write(tegula: Program, a: Array, dtype: type[np.floating]) -> None:
    write(tegula, "c.npy", dtype)
    np.save("expected.npy", a.astype(dtype))
    assert Path("c.npy").read_bytes() == Path("expected.npy").read_bytes()


def test_bfloat16_is_widened_for_npy_with_a_note(tegula: Program, a: Array) -> None:
    assert "widened exactly to float32" in write(tegula, "c.npy", ml_dtypes.bfloat16)["notes"][0]
    assert_array_equal(np.load("c.npy"), a.astype(ml_dtypes.bfloat16).astype(np.float32), strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_safetensors_keeps_the_type_and_the_name(tegula: Program, a: Array, dtype: type[np.floating]) -> None:
    write(tegula, 'c.safetensors:é "x"\\', dtype)
    assert_array_equal(load_file("c.safetensors")['é "x"\\'], a.astype(dtype), strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "separator"), [("c.csv", ","), ("c.tsv", "\t")])
def test_text_reads_back_exactly(
    tegula: Program, a: Array, dtype: type[np.floating], name: str, separator: str
) -> None:
    write(tegula, name, dtype)
    assert_array_equal(np.loadtxt(name, delimiter=separator), a.astype(dtype).astype(float))
    assert_array_equal(tegula.read(name, 7)[0], a.astype(dtype).astype(float))


def test_text_has_the_fewest_digits(tegula: Program) -> None:
    np.save("a.npy", [[0.1], [3], [1e300], [np.nan], [-np.inf]])
    np.save("identity.npy", [1.0])
    write(tegula, "c.csv", np.float64)
    assert Path("c.csv").read_text() == "0.1\n3.0\n1e+300\nnan\n-inf\n"


@pytest.mark.parametrize("name", ["c.npy", "c.csv", "c.safetensors"])
def test_a_write_that_fails_leaves_the_old_file_and_no_other(tegula: Program, a: Array, name: str) -> None:
    Path(name).write_text("old")
    before = files_here()
    assert f"{name}: cannot write" in tegula.error(*COPY, "-o", name, limits={resource.RLIMIT_FSIZE: 4096})
    assert Path(name).read_text() == "old"
    assert files_here() == before


def test_a_replaced_file_keeps_its_link_and_its_permissions(tegula: Program, a: Array) -> None:
    Path("real.npy").write_bytes(bytes(100_000))
    Path("real.npy").chmod(0o600)
    Path("c.npy").symlink_to("real.npy")
    write(tegula, "c.npy")
    assert Path("real.npy").read_bytes() == Path("a.npy").read_bytes()
    assert Path("real.npy").stat().st_mode & 0o777 == 0o600
    assert files_here() == ["a.npy", "c.npy", "identity.npy", "real.npy"]


def test_the_output_may_be_an_operand(tegula: Program, a: Array) -> None:
    write(tegula, "a.npy", np.float16)
    assert_array_equal(np.load("a.npy"), a.astype(np.float16), strict=True)


def test_a_models_other_tensors_are_never_overwritten(tegula: Program, a: Array) -> None:
    save_file({"u": a, "v": a}, "m.safetensors")
    assert "writing replaces the whole file, which holds 'u', 'v'" in tegula.error(*COPY, "-o", "m.safetensors:u")
    save_file({"u": a[:1]}, "m.safetensors")
    assert "which holds 'u'" in tegula.error(*COPY, "-o", "m.safetensors:new")
    write(tegula, "m.safetensors:u")
    assert_array_equal(load_file("m.safetensors")["u"], a)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("c.mtx", "must end in one of .npy, .safetensors, .csv, .tsv"),
        ("absent/c.npy", "No such file"),
        ("folder.npy", "a folder"),
        ("pipe.npy", "a pipe"),
        ("c.safetensors:__metadata__", "cannot name a tensor"),
    ],
)
def test_a_bad_output_is_found_before_the_operands_are_read(tegula: Program, name: str, cause: str) -> None:
    Path("folder.npy").mkdir()
    os.mkfifo("pipe.npy")
    assert cause in tegula.error("matmul", "absent.npy", "absent.npy", "-o", name)
    assert files_here() == ["folder.npy", "pipe.npy"]
