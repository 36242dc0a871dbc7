import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

CPU = "--device", "cpu"


def test_sum_prints_the_nearest_number(tegula):
    Path("x.csv").write_text("1e100,0.1\n-1e100,0.2\n")
    assert tegula.run("sum", "x.csv", *CPU).stdout.splitlines()[-1] == f"sum     {math.fsum([0.1, 0.2])!r}"
    assert tegula.report("sum", "x.csv", "--device", "sim:sm90")["sum"] == math.fsum([0.1, 0.2])
    tegula.report("sum", "--axis", "0", "x.csv", "-o", "y.npy", *CPU)
    assert_array_equal(np.load("y.npy"), [0, 0.1 + 0.2])


def test_an_overflow_is_told_of_and_stays_in_the_json(tegula):
    np.save("x.npy", np.full(2, -3e38, np.float32))
    report = tegula.report("sum", "x.npy", *CPU)
    assert report["sum"] == "-inf"
    assert report["notes"] == ["warning: the result overflows float32 in 1 element"]


@pytest.mark.parametrize("name", ["general.mtx", "symmetric.mtx", "dense.npy"])
def test_spmv_is_exact_from_any_file(tegula, rng, name):
    a = np.ldexp(rng.standard_normal((7, 7)), rng.integers(-30, 30, (7, 7))) * (rng.random((7, 7)) < 0.4)
    a, x = a + a.T, rng.standard_normal(7)
    for symmetry in ("general", "symmetric"):
        scipy.io.mmwrite(f"{symmetry}.mtx", scipy.sparse.coo_array(a), symmetry=symmetry, precision=17)
    np.save("dense.npy", np.asfortranarray(a))
    np.savetxt("x.txt", x)
    assert tegula.report("spmv", name, "x.txt", "-o", "y.npy", *CPU)["a"]["shape"] == [7, 7]
    wanted = [float(sum(Fraction(one) * Fraction(other) for one, other in zip(row, x, strict=True))) for row in a]
    assert_array_equal(np.load("y.npy"), wanted)
    tegula.report("matmul", name, "x.txt", "-o", "z.npy", "--method", "exact", *CPU)
    assert_array_equal(np.load("z.npy").ravel(), wanted)


def test_a_vast_sparse_matrix_is_never_dense_and_its_repeats_are_exact(tegula):
    Path("a.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n1000000 1000000 3\n9 7 1e30\n9 7 2\n9 7 -1e30\n"
    )
    np.save("x.npy", np.arange(1e6))
    assert "comes again" in tegula.report("spmv", "a.mtx", "x.npy", "-o", "y.npy", *CPU)["notes"][0]
    assert np.load("y.npy")[8] == 12
    report = tegula.report("sum", "a.mtx", *CPU)
    assert (report["sum"], report["x"]["shape"]) == (2, [1000000, 1000000])


def test_repeats_that_are_made_dense_are_rounded_once(tegula):
    Path("a.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n2 1 4\n1 1 1e30\n2 1 5\n1 1 2\n1 1 -1e30\n"
    )
    tegula.report("sum", "a.mtx", "--axis", "1", "-o", "y.npy", "--kernel", "cpu_exact")
    assert_array_equal(np.load("y.npy"), [2, 5])
    assert "only for indices" in tegula.error("sum", "a.mtx", "--dtype", "i64")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["sum", "half.npy"],
            "x is float16; exact results are for float32 and float64; choose f32 or f64 with --dtype",
        ),
        (["sum", "a.npy", "--axis", "2"], "x is 2x3, so it has no axis 2 (x is a.npy)"),
        (["sum", "a.npy", "--axis", "1"], "the result has the shape 2; name a file for it with -o FILE"),
        (["sum", "a.npy", "--dtype", "i64"], "int64 is only for indices"),
        (["spmv", "a.npy", "a.npy"], "name the output with -o FILE"),
        (["spmv", "a.npy", "a.npy", "-o", "y.npy"], "x must be a vector of 3, but it is 2x3 (a is a.npy; x is a.npy)"),
        (["spmv", "half.npy", "a.npy", "-o", "y.npy"], "half.npy: it is 3, and not a matrix"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(tegula, arguments, message):
    np.save("a.npy", np.ones((2, 3)))
    np.save("half.npy", np.ones(3, np.float16))
    assert message in tegula.error(*arguments, *CPU)
    assert not Path("y.npy").exists()
