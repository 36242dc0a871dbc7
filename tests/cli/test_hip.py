"""The programs on `hip:N`: with no runtime, with the real one and no GPU, and with the stand-in of tests/hip."""

import ctypes.util
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from program import PROGRAM

STAND_IN = PROGRAM.parents[1] / "stand_in"
REAL = Path(os.environ.get("TEGULA_VENV", sys.prefix), "rocm/lib")
HAS_ROCM = ctypes.util.find_library("amdhip64") or Path("/opt/rocm").exists()

needs_no_rocm = pytest.mark.skipif(bool(HAS_ROCM), reason="this machine's own ROCm would be found")


@pytest.fixture(autouse=True)
def _no_other_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("ROCM_PATH", raising=False)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)


@pytest.fixture
def stand_in(monkeypatch):
    if not STAND_IN.is_dir():
        pytest.skip("the program is not from a build with the tests, which has the stand-in")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(STAND_IN / "lib"))


@pytest.fixture
def kernels(tegula, stand_in):
    np.save("one.npy", np.ones((1, 1), np.float32))
    done = tegula.run("matmul", "one.npy", "one.npy", "--device", "hip", "--check")
    if "built for the simulator only" in done.stderr:
        pytest.skip("this build has no code for AMD's GPUs")
    assert done.returncode == 0, done.stderr


def why_absent(tegula):
    assert [one["device"] for one in tegula.report("devices")["devices"]] == ["cpu"]
    assert tegula.run("devices").stderr == ""
    return tegula.error("devices", "--device", "hip:0").removeprefix("tegula: hip:0 is not available: ").strip()


def bench(*args):
    program = PROGRAM.with_name("tegula-bench")
    if not program.is_file():
        pytest.skip("this build has no tegula-bench")
    return subprocess.run([program, *args], capture_output=True, text=True, timeout=120, check=False)


@needs_no_rocm
def test_without_a_runtime_it_says_what_to_install(tegula):
    assert why_absent(tegula) == "no HIP runtime was found; install ROCm, or set ROCM_PATH to its folder"


@needs_no_rocm
def test_the_real_runtime_has_every_function_and_finds_no_gpu(tegula, monkeypatch):
    if not REAL.is_dir():
        pytest.skip("there is no real HIP runtime; scripts/setup.sh test installs one where there is micromamba")
    if Path("/dev/kfd").exists():
        pytest.skip("this machine has an AMD GPU")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(REAL))
    why = why_absent(tegula)
    assert why.startswith("the HIP runtime of ROCm ")
    assert why.endswith(" finds no AMD GPU")


def test_a_runtime_that_lacks_a_function_is_named(tegula, monkeypatch, tmp_path):
    (tmp_path / "libamdhip64.so.7").symlink_to(next(PROGRAM.parents[1].glob("lib*/libtegula.so")))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert why_absent(tegula) == "libamdhip64.so.7 has no hipRuntimeGetVersion"


@needs_no_rocm
def test_a_runtime_that_does_not_load_is_named(tegula, monkeypatch, tmp_path):
    (tmp_path / "libamdhip64.so.6").write_text("damaged")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert why_absent(tegula).startswith(f"the HIP runtime does not load: {tmp_path}/libamdhip64.so.6: ")


def test_an_old_runtime_is_refused(tegula, stand_in, monkeypatch):
    monkeypatch.setenv("STAND_IN_ROCM", "5")
    assert why_absent(tegula) == f"{STAND_IN}/lib/libamdhip64.so.7 is of ROCm 5.2; install ROCm 6 or later"


@needs_no_rocm
def test_devices_lists_the_gpus_of_the_runtime_in_rocm_path(tegula, stand_in, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH")
    monkeypatch.setenv("ROCM_PATH", str(STAND_IN))
    found = [(one["device"], one["architecture"]) for one in tegula.report("devices")["devices"]]
    assert found[:-1] == [("hip:0", "gfx942"), ("hip:1", "gfx950"), ("hip:2", "gfx1100")]


def test_a_product_goes_to_the_first_gpu_that_has_kernels(tegula, kernels, monkeypatch, rng):
    monkeypatch.setenv("STAND_IN_GPUS", "gfx1100,gfx942")
    a, b = rng.integers(-4, 5, (33, 50)).astype(np.float16), rng.integers(-4, 5, (50, 21)).astype(np.float16)
    np.save("a.npy", a)
    np.save("b.npy", b)
    report = tegula.report("matmul", "a.npy", "b.npy", "-o", "c.npy", "--check")
    assert report["device"] == "hip:1"
    assert [one["device"] for one in report["passed_over"]] == ["hip:0"]
    assert np.array_equal(np.load("c.npy"), a @ b)


def test_the_check_opens_the_gpu_in_its_child(tegula, stand_in):
    # A whole check of a GPU would take many minutes to simulate.
    assert "because there is none for gfx1100" in tegula.error("check", "--device", "hip:2")


def test_tune_times_each_kernel(tegula, kernels, monkeypatch):
    # The product that keeps the GPU busy is far too large to simulate, and nobody reads it.
    monkeypatch.setenv("STAND_IN_PATIENCE", "3")
    report = tegula.report("tune", "16x16x32", "--device", "hip:1")
    assert (report["device"], report["notes"]) == ("hip:1", [])
    assert report["shapes"][0]["kernel"] in Path("tuning.txt").read_text()


@pytest.mark.parametrize(
    ("rocm", "device", "dtype"), [("6", "hip:0", "bf16"), ("7", "hip:1", "int8"), ("7", "hip:1", "f64")]
)
def test_the_benchmark_checks_and_times_hipblas(tegula, kernels, monkeypatch, rocm, device, dtype):
    monkeypatch.setenv("STAND_IN_ROCM", rocm)
    done = bench("16x24x32", "--dtype", dtype, "--device", device, "--quick", "--json", "out.json")
    assert done.returncode == 0, done.stdout + done.stderr
    (suite,) = json.loads(Path("out.json").read_text())["suites"]
    assert suite["peer"] == f"hipBLAS of ROCm {rocm}.2"
    assert suite["figures"][0]["peer_seconds"] == pytest.approx(90e-6, rel=1e-3)


def test_the_benchmark_skips_what_hipblas_cannot_do(tegula, stand_in):
    done = bench("fused", "8bit-fp8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": hipBLAS has no epilogue with a bias or an activation\n") == 3
    assert done.stdout.count(": hipBLAS has no product of float8_e4m3fn\n") == 2


@pytest.mark.parametrize("name", ["pyramid", "ladder", "pipeline"])
def test_the_benchmark_names_what_is_nvidias_alone(tegula, stand_in, name):
    done = bench(name)
    assert done.returncode == 2
    assert f"'{name}' is for NVIDIA's GPUs alone, and does not run on hip:0" in done.stderr
