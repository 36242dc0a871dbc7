"""Whatever stops a command while it writes, the old file stays and nothing is left beside it."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from program import files_here

# Preloaded, it stops the program at a known point, where a signal from outside would race with it.
MISHAP = """
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
extern "C" int fsync(int) {
  if (getenv("KILL")) raise(SIGKILL);
  errno = ENOSPC;
  return -1;
}
"""

WRITERS = {
    "out.npy": "matmul a.npy a.npy -o out.npy",
    "out.csv": "sum a.npy --axis 0 -o out.csv",
    "out.safetensors": "spmv a.npy x.npy -o out.safetensors",
    "spectrum.npy": "fft x.npy -o spectrum.npy",
    "small.safetensors": "quantize m.safetensors --format nvfp4 -o small.safetensors",
    "back.safetensors": "dequantize m.safetensors -o back.safetensors",
    "tuning.txt": "tune 8x8x8 --dtype f32",
}
OLD = "tegula-tuning 1\nanother\t0\tproblem\tkernel\t1\n"


@pytest.fixture(scope="module")
def mishap(tmp_path_factory):
    library = tmp_path_factory.mktemp("mishap") / "mishap.so"
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, "-shared", "-fPIC", "-xc++", "-", "-o", library], input=MISHAP, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


@pytest.fixture(params=WRITERS)
def writer(request, tegula, rng):
    """The arguments of a command whose output is there already."""
    np.save("a.npy", rng.standard_normal((32, 32)))
    np.save("x.npy", rng.standard_normal(32))
    save_file({"w": np.ones((32, 32), np.float32)}, "m.safetensors")
    Path("tuning.txt.lock").touch()
    Path(request.param).write_text(OLD)
    return [*WRITERS[request.param].split(), "--device", "cpu"]


def contents():
    return {name: Path(name).read_bytes() for name in files_here()}


def test_a_disk_that_fills_part_way(tegula, writer):
    before = contents()
    assert "cannot write" in tegula.error(*writer, limits={resource.RLIMIT_FSIZE: 64})
    assert contents() == before


def test_a_full_disk_that_shows_only_at_the_flush(tegula, writer, mishap):
    before = contents()
    done = tegula.run(*writer, env=mishap)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot write: No space left on device" in done.stderr
    assert contents() == before


def test_a_kill_and_the_run_after_it(tegula, writer, mishap):
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no nameless files, so a kill may leave one beside the output")
    before = contents()
    assert tegula.run(*writer, env=mishap | {"KILL": "1"}).returncode == -signal.SIGKILL
    assert contents() == before
    tegula.report(*writer)
    assert contents().keys() == before.keys()
    assert contents() != before
