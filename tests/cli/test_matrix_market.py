import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from program import ROOT, Array, Program

SHARED_DATA = Path(os.environ.get("TEGULA_SHARED_DATA", ROOT.parent / "shared/data")).resolve()


def write(kind: str, body: str) -> None:
    Path("a.mtx").write_text(f"%%MatrixMarket matrix {kind}\n{body}")


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("field", ["real", "integer"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_matrix])
def test_what_scipy_writes_is_read(
    tegula: Program, rng: np.random.Generator, form: Callable[[Array], object], field: str, symmetry: str
) -> None:
    a = rng.standard_normal((6, 6)) * 100 * (rng.random((6, 6)) < 0.5)
    a = a.astype(int) if field == "integer" else a
    a = {"general": a[:4], "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    scipy.io.mmwrite("a.mtx", form(a), field=field, symmetry=symmetry, precision=17)
    assert_array_equal(tegula.read("a.mtx", 6)[0], a)


@pytest.mark.parametrize("name", ["1138_bus.mtx", "pores_1.mtx"])
def test_real_matrices_match_scipy(tegula: Program, rng: np.random.Generator, name: str) -> None:
    path = SHARED_DATA / "sparse" / name
    if not path.is_file():
        pytest.skip(f"{path} is absent; TEGULA_SHARED_DATA names the folder of shared data")
    a = scipy.io.mmread(path).toarray()
    x = rng.standard_normal((len(a), 4))
    np.save("x.npy", x)
    tegula.report("matmul", str(path), "x.npy", "--device", "cpu", "-o", "y.npy")
    assert np.all(abs(np.load("y.npy") - a @ x) <= 1e-14 * (abs(a) @ abs(x)))


def test_a_pattern_is_ones(tegula: Program) -> None:
    write("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n")
    assert_array_equal(tegula.read("a.mtx", 2)[0], [[1, 1], [1, 0]])


def test_fortran_numbers_comments_and_blank_lines_are_read(tegula: Program) -> None:
    write("Coordinate REAL General\r", "% by hand\r\n\r\n 1\t2  2 \r\n1 1 +1.5D+02 % first\r\n%\r\n1 2 -.25d0")
    assert_array_equal(tegula.read("a.mtx", 2)[0], [[150, -0.25]])


def test_repeated_entries_are_summed_and_noted(tegula: Program) -> None:
    write("coordinate real general", "1 1 2\n1 1 2\n1 1 3\n")
    values, notes = tegula.read("a.mtx", 1)
    assert values == 5
    assert "a.mtx:4: entry (1, 1) comes again" in notes


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("coordinate complex general", "1 1 1\n1 1 2 3\n", ":1: 'complex' is not supported"),
        ("coordinate real general", "2 2 1\n0 1 5\n", ":3: the row is '0'"),
        ("coordinate real general", "2 2 1\n1 3 5\n", ":3: the column is '3'"),
        ("coordinate real general", "2 2 1\n1 1 2,5\n", ":3: '2,5' is not a number"),
        ("array integer general", f"2 1\n{2**53}\n{2**53 + 1}\n", ":4: the integer '9007199254740993' has no exact"),
        ("coordinate real general", "2 2 1\n1 1\n", ":3: the line is '1 1'"),
        ("coordinate real general", "2 2 2\n1 1 5\n", ":3: the file is truncated"),
        ("coordinate real general", "2 2 1\n1 1 5\n2 2 5\n", ":4: there are more entries"),
        ("coordinate real general", "9 9 1000000000000\n1 1 5\n", ":2: the file is truncated"),
        ("coordinate real general", "1000000 1000000 1\n1 1 5\n", ": too little memory"),
        ("coordinate real symmetric", "2 2 2\n2 1 5\n1 2 5\n", ":4: entry (1, 2) and its mirror image"),
        ("coordinate real symmetric", "2 3 0\n", ":2: the matrix is 2x3"),
        ("coordinate real skew-symmetric", "2 2 1\n1 1 5\n", ":3: a skew-symmetric matrix has 5"),
        ("array real general", "1000000 125000\n1\n", ":2: the file is truncated"),
        ("array real general", "1 1\n1\n2\n", ":4: there are more entries"),
        ("array real general", "", ": the file is truncated"),
    ],
)
def test_a_fault_is_named_with_its_line(tegula: Program, kind: str, body: str, cause: str) -> None:
    write(kind, body)
    assert f"a.mtx{cause}" in tegula.read_error("a.mtx")
