import json
import re
import resource
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from program import ROOT, Array, Program, files_here

MATMUL = ("matmul", "a.npy", "b.npy", "-o", "c.npy")
ON_CPU = (*MATMUL, "--device", "cpu")


def save(a: Array, b: Array) -> tuple[Array, Array]:
    np.save("a.npy", a)
    np.save("b.npy", b)
    return a, b


@pytest.fixture
def operands(tegula: Program, rng: np.random.Generator) -> tuple[Array, Array]:
    return save(rng.standard_normal((70, 96), np.float32), rng.standard_normal((96, 40), np.float32))


@pytest.mark.parametrize(
    ("dtype", "out"),
    [
        (np.float16, np.float16),
        (np.float16, np.float32),
        (ml_dtypes.bfloat16, ml_dtypes.bfloat16),
        (ml_dtypes.bfloat16, np.float32),
        (np.float32, np.float32),
    ],
)
def test_the_product_and_its_check_agree_with_numpy(
    tegula: Program, operands: tuple[Array, Array], dtype: type[np.floating], out: type[np.floating]
) -> None:
    report = tegula.report(*MATMUL, "--dtype", np.dtype(dtype).name, "--out-dtype", np.dtype(out).name, "--check")
    a, b = (x.astype(dtype).astype(float) for x in operands)
    error = np.load("c.npy") - a @ b
    assert np.all(abs(error) <= float(ml_dtypes.finfo(out).eps) * abs(a @ b) + 96 * 2.0**-23 * (abs(a) @ abs(b)))
    assert report["out"] == {"file": "c.npy", "shape": [70, 40], "dtype": np.dtype(out).name}
    assert report["check"]["passed"]
    assert report["check"]["elements"] == 70 * 40
    assert_allclose(report["check"]["largest_error"], abs(error).max(), rtol=1e-6)
    assert_allclose(report["check"]["relative_error"], np.linalg.norm(error) / np.linalg.norm(a @ b), rtol=1e-6)
    assert_allclose(report["flops_per_second"] * report["seconds"], 2 * 70 * 96 * 40)


@pytest.mark.parametrize("flags", [["--transpose-a"], ["--transpose-b"], ["--transpose-a", "--transpose-b"]])
def test_operands_are_transposed_on_request(tegula: Program, rng: np.random.Generator, flags: list[str]) -> None:
    a, b = rng.integers(-4, 5, (24, 40)), rng.integers(-4, 5, (40, 16))
    save(a.T.copy() if "--transpose-a" in flags else a, b.T if "--transpose-b" in flags else b)
    tegula.report(*MATMUL, "--dtype", "f16", *flags)
    assert_array_equal(np.load("c.npy"), a @ b)


@pytest.mark.parametrize("shapes", [[(5,), (5, 3)], [(3, 5), (5,)], [(5,), (5,)], [(0, 5), (5, 3)], [(2, 0), (0, 3)]])
def test_vectors_and_empty_operands_follow_numpy(
    tegula: Program, rng: np.random.Generator, shapes: list[tuple[int, ...]]
) -> None:
    a, b = save(*(rng.integers(-9, 9, shape).astype(float) for shape in shapes))
    assert tegula.report(*ON_CPU, "--check")["check"]["passed"]
    assert_array_equal(np.load("c.npy"), a @ b, strict=True)


def test_the_text_gives_the_kernel_device_time_rate_and_error(tegula: Program, operands: tuple[Array, Array]) -> None:
    done = tegula.run(*ON_CPU, "--check", "--method", "native")
    assert (done.returncode, done.stderr) == (0, "")
    for line in [r"device +cpu, ", r"kernel +\w", r"time +[\d.]+ [um]?s$", r"rate +[\d.]+ .?FLOP/s$", "check +passed"]:
        assert re.search(f"^{line}", done.stdout, re.MULTILINE)


def test_each_device_before_the_default_has_a_reason(tegula: Program, operands: tuple[Array, Array]) -> None:
    order = [device["device"] for device in tegula.report("devices")["devices"]]
    report = tegula.report(*MATMUL)
    assert [refusal["device"] for refusal in report["passed_over"]] == order[: order.index(report["device"])]


def test_a_kernel_that_explain_lists_can_be_forced(tegula: Program, operands: tuple[Array, Array]) -> None:
    report = tegula.report(*ON_CPU, "--explain")
    assert report["kernel"] in [reason["kernel"] for reason in report["explain"]["reasons"]]
    forced = tegula.report(*MATMUL, "--kernel", report["kernel"])
    assert (forced["kernel"], forced["device"]) == (report["kernel"], "cpu")


def test_a_check_needs_no_output(tegula: Program, operands: tuple[Array, Array]) -> None:
    assert tegula.report("matmul", "a.npy", "b.npy", "--check", "--device", "cpu")["out"]["file"] is None
    assert files_here() == ["a.npy", "b.npy"]


def test_a_wrong_product_fails_the_check_with_status_1(tegula: Program, operands: tuple[Array, Array]) -> None:
    compiler = shutil.which("c++") or pytest.skip("a wrong matmul is built with c++, which is absent")
    source = """
        #include <cstring>
        #include "tegula/tegula.hpp"
        void tegula::matmul(const TensorView&, const TensorView&, const MutableTensorView& out, const MatmulOptions&) {
          std::memset(out.data, 0, element_count(out.shape) * size_of(out.dtype));
        }"""
    build = [compiler, "-std=c++20", "-shared", "-fPIC", f"-I{ROOT}/include", "-xc++", "-", "-o", "wrong.so"]
    subprocess.run(build, input=source, text=True, check=True)
    done = tegula.run(*ON_CPU, "--check", "--json", env={"LD_PRELOAD": "./wrong.so"})
    assert done.returncode == 1
    assert "the check failed" in done.stderr
    assert not json.loads(done.stdout)["check"]["passed"]


def test_overflow_in_rounding_is_warned_of(tegula: Program) -> None:
    save(np.array([1e5, -1e5, np.inf, 1]), np.ones(4))
    assert "a.npy: warning: rounding to float16 overflows 2 finite values" in tegula.run(*ON_CPU, "--dtype=f16").stderr


def test_overflow_in_the_product_is_warned_of_and_passes_the_check(tegula: Program) -> None:
    save(np.float16([[300], [2]]), np.float16([[300]]))
    report = tegula.report(*ON_CPU, "--check")
    assert report["notes"] == ["warning: the product overflows float16 in 1 element"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (
            ["--transpose-b"],
            "a is 70x96 and b is 40x96; a's columns must equal b's rows (a is a.npy; b is b.npy, trans",
        ),
        (["--dtype", "int3"], "--dtype: unknown type 'int3'"),
        (["--out-dtype", "f16"], "float32 operands give float32"),
        (["--method", "ozaki", "--dtype", "f16"], "the ozaki method is for float32, float64 and complex numbers"),
        (["--method", "exact", "--dtype", "bf16"], "the exact method is for float32, float64 and complex numbers"),
        (["--method", "fast"], "unknown method 'fast'"),
        (["--kernel", "best"], "has no kernel 'best'"),
        (["--device", "gpu\n"], r"unknown device 'gpu\x0a'"),
        (["--device", "cuda:99"], "cuda:99"),
        (["--fast"], "--fast; see 'tegula matmul --help'"),
    ],
)
def test_a_bad_option_is_one_line_and_leaves_the_output(
    tegula: Program, operands: tuple[Array, Array], flags: list[str], cause: str
) -> None:
    Path("c.npy").write_text("old")
    assert cause in tegula.error(*MATMUL, *flags)
    assert Path("c.npy").read_text() == "old"


def test_mixed_types_are_refused_without_the_notes(tegula: Program) -> None:
    save(np.ones(2, int), np.ones(2, np.float32))
    assert "a is float64 and b is float32; choose one type with --dtype" in tegula.error(*MATMUL)


def test_a_result_too_large_for_memory_is_refused(tegula: Program) -> None:
    save(np.ones((20_000, 1)), np.ones((1, 20_000)))
    assert "too little memory" in tegula.error(*ON_CPU, limits={resource.RLIMIT_AS: 2**30})


def test_int8_files_give_an_exact_int32_file(tegula: Program, rng: np.random.Generator) -> None:
    a, b = save(*(rng.integers(-128, 128, shape, np.int8) for shape in [(20, 300), (300, 9)]))
    assert tegula.report(*MATMUL, "--check")["check"]["largest_error"] == 0
    assert_array_equal(np.load("c.npy"), a.astype(np.int32) @ b.astype(np.int32), strict=True)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_fp8_gives_bfloat16(tegula: Program, operands: tuple[Array, Array], dtype: type[np.floating]) -> None:
    report = tegula.report(*ON_CPU, "--dtype", np.dtype(dtype).name, "--check")
    assert report["out"]["dtype"] == "bfloat16"
    a, b = (x.astype(dtype).astype(float) for x in operands)
    assert np.all(abs(np.load("c.npy") - a @ b) <= 2.0**-8 * abs(a @ b) + 96 * 2.0**-23 * (abs(a) @ abs(b)))


def test_what_eight_bits_cannot_hold_is_warned_of(tegula: Program) -> None:
    save(np.array([127.4, -128.5, 128, 500]), np.ones(4))
    assert "rounding to int8 clamps 2 values to its range" in tegula.run(*ON_CPU, "--dtype=i8").stderr
    assert np.load("c.npy") == 127 - 128 + 127 + 127
    assert "overflows 1 finite value to NaN" in tegula.run(*ON_CPU, "--dtype=e4m3").stderr
