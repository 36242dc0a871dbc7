"""Python's libraries under the drop-in, and programs with no other BLAS."""

import os
import subprocess
import sys

import pytest

from drop_in import run, taken

# The exact product is 1 everywhere, and any order of ordinary sums gives something else.
CANCELLING = """
import numpy as np
a = np.tile([2.0**100, 1, 2.0**-100, -(2.0**100), 2.0**100, 2.0**200, -(2.0**200), -(2.0**100)], (300, 40))
a[:, 9::8] = 0
b = np.ones((320, 290))
"""


def python(code, **options):
    return run(sys.executable, "-c", code, **options)


def test_numpy_and_scipy_get_exact_products():
    out, log = python(
        CANCELLING
        + """
from scipy.linalg import blas
for product in (a @ b, (1j * a) @ (-1j * b), blas.dgemm(1, a, b), blas.zgemm(1, 1j * a.T, 1j * b, trans_a=2)):
    print(np.unique(product).tolist() == [1])
""",
        method="exact",
    )
    assert out.split() == ["True"] * 4
    names = [line.split()[1] for line in log if "taken" in line and "x320" in line]
    assert names == ["scipy_cblas_dgemm64_", "scipy_cblas_zgemm64_", "scipy_dgemm_", "scipy_zgemm_"]


def test_pytorchs_own_blas_is_replaced_too():
    code = "import torch; print((torch.tensor(a) @ torch.tensor(b)).unique().tolist())"
    out, log = python(CANCELLING + code, method="exact")
    assert out.strip() == "[1.0]"
    assert len(taken(log, "dgemm_")) == 1


def test_each_module_keeps_the_library_that_it_was_linked_to(tmp_path):
    for number in (1, 2):
        ignored = "char*, char*, int*, int*, int*, double*, double*, int*, double*, int*, double*"
        sources = {
            f"libblas{number}": f'extern "C" void dgemm_({ignored}, double* c, int*) {{ *c = {number}; }}',
            f"module{number}": """extern "C" void dgemm_(...);
                extern "C" int call() { int n = 1; double x = 7, c = 0;
                dgemm_("N", "N", &n, &n, &n, &x, &x, &n, &x, &n, &x, &c, &n); return c; }""",
        }
        for name, source in sources.items():
            needs = [tmp_path / f"libblas{number}.so"] * name.startswith("module")
            command = [
                os.environ.get("CXX", "c++"),
                "-shared",
                "-fPIC",
                "-o",
                tmp_path / f"{name}.so",
                "-xc++",
                "-",
                "-xnone",
            ]
            subprocess.run([*command, *needs], input=source, text=True, check=True)
    code = "from ctypes import CDLL; print(*(CDLL(f'./module{i}.so').call() for i in (1, 2, 1)))"
    assert python(code, cwd=tmp_path)[0].split() == ["1", "2", "1"]


def test_auto_passes_on_what_it_would_not_speed_up():
    out, log = python(CANCELLING + "print((b.T @ abs(a.T)).min() > 2.0**200, (b[:2, :2] @ b[:2, :3]).sum())")
    assert out.split() == ["True", "12.0"]
    assert log[-2].endswith("300x290x320: passed on, as cpu would not be faster")
    assert log[-1].endswith("3x2x2: passed on, as it is small")


def test_host_matrices_go_to_the_device_that_is_named_and_the_log_is_off_by_default():
    code = "import numpy as np; x = np.arange(6.0).reshape(2, 3); print((x @ np.ones((3, 2))).tolist())"
    out, log = python(code, method="ozaki", env={"TEGULA_DEVICE": "sim:sm80"})
    assert out.strip() == "[[3.0, 3.0], [12.0, 12.0]]"
    assert log[-1].endswith("taken, by ozaki on sim:sm80")
    assert python(code, method="ozaki", env={"TEGULA_LOG": ""}) == (out, [])


@pytest.mark.parametrize("variable", ["TEGULA_METHOD", "TEGULA_DEVICE", "TEGULA_LOG"])
def test_a_bad_wish_is_reported_once_and_the_program_goes_on(variable):
    code = "import numpy as np; x = np.ones((9, 9)); print((x @ x @ x).sum())"
    out, log = python(code, method="ozaki", env={variable: "fast"})
    assert float(out) == 9**4
    assert len(log) == 1
    assert variable in log[0]
    assert "'fast'" in log[0]


def test_what_a_method_cannot_do_is_said_and_left_to_the_real_library():
    code = "import numpy as np, scipy.linalg as s; print(s.blas.dgemm(np.inf, np.ones((2, 2)), np.ones((2, 2)))[0, 0])"
    out, log = python(code, method="exact", env={"TEGULA_LOG": "0"})
    assert out.strip() == "inf"
    assert "alpha is inf" in log[0]
    assert log[0].endswith("it goes to the real library")


def test_with_no_other_blas_it_does_all_itself():
    out, log = python(
        """
from ctypes import *
x, y, z = (c_double * 4)(1, 2, 3, 4), (c_double * 4)(5, 6, 7, 8), (c_double * 4)(*[float("nan")] * 4)
for leading in (1, 2):
    two, one, zero = byref(c_int(2)), byref(c_double(1)), byref(c_double(0))
    CDLL(None).dgemm_(b"n", b"T", two, two, two, one, x, byref(c_int(leading)), y, two, zero, z, two)
    print(*z)
"""
    )
    assert out.splitlines() == ["nan nan nan nan", "26.0 38.0 30.0 44.0"]
    assert "parameter number 8 had an illegal value" in log[0]
    assert len(taken(log)) == 1


@pytest.mark.parametrize("package", ["torch", "cupy"])
def test_cuda_programs_get_exact_products(package):
    module = pytest.importorskip(package)
    if not (module.cuda.is_available()):
        pytest.skip("there is no NVIDIA GPU")
    code = {
        "torch": """
import torch
x, y = torch.tensor(a, device="cuda"), torch.tensor(b, device="cuda")
with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda.synchronize()
    products = [x @ y, (1j * x.T).mH @ (1j * y), torch.bmm(torch.stack([x, x]), torch.stack([y, y]))]
    products.append(torch.nn.functional.linear(x, y.T.contiguous(), y[0]) - 1)
    print(*(bool((one == 1).all()) for one in products))
""",
        "cupy": """
import cupy
x, y = cupy.asarray(a), cupy.asarray(b)
products = [x @ y, (1j * x) @ (-1j * y), cupy.stack([x, x]) @ cupy.stack([y, y]), cupy.stack([x, x]) @ y[None]]
print(*(bool((one == 1).all()) for one in products))
""",
    }
    out, log = python(CANCELLING + code[package], method="exact")
    assert out.split() == ["True"] * 4
    assert len(taken(log, "cublas")) >= 4
