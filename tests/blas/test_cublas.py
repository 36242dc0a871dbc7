"""cuBLAS's entry points, with a stand-in for all that needs a GPU."""

import sys
import sysconfig
from pathlib import Path

import pytest

from drop_in import LIBRARIES, run, taken


def log_of(calls, *more, method="exact", library="libtegula_blas_on_host.so", env=None):
    script = Path(__file__).with_name("cublas_calls.py")
    stand_in = LIBRARIES / "libtegula_blas_stand_in.so"
    return run(sys.executable, script, stand_in, calls, *more, method=method, library=library, env=env)[1]


@pytest.mark.parametrize("method", ["ozaki", "native"])
def test_each_takes_every_order(method):
    # A batch of pointers is one product for each.
    assert len(taken(log_of("every_entry_point", method=method), "cublas")) == 2 * 2 * 9 * (6 + 2)


def test_what_is_not_ours_reaches_cublas_and_what_we_cannot_do_is_an_error():
    log = "\n".join(log_of("what_is_not_taken"))
    assert "cannot be read during a capture" in log
    assert "passed on, as it has a bad argument" in log
    assert log_of("under_auto", method="auto")[-1].endswith("5x4x3: passed on, as it is small")


def test_a_forced_method_says_what_it_leaves_even_with_no_log():
    assert sum(line.endswith("as it is pedantic") for line in log_of("what_is_not_taken", env={"TEGULA_LOG": "0"})) == 2


def test_auto_passes_a_call_on_if_it_cannot_reach_the_gpu():
    log = log_of("with_no_gpu", method="auto", library="libtegula_blas.so", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "passed on, as cuda:0 is not available" in log[-1]


def test_a_layer_with_a_bias_is_taken_from_cublaslt():
    real = next(Path(sysconfig.get_path("purelib")).glob("nvidia/*/lib/libcublasLt.so.*"), None)
    if real is None:
        pytest.skip("this PyTorch came without cuBLASLt")
    log = log_of("with_descriptors", real)
    assert len(taken(log, "cublasLtMatmul")) == 1
    assert log[-1].endswith("more than one product and a bias")
