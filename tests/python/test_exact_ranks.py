"""The same bits from one, two and three processes on this machine."""

import math
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import scipy.io
import scipy.sparse

import reduced
from loopback import ON_LOOPBACK
from project import ROOT

SHARED_DATA = Path(os.environ.get("TEGULA_SHARED_DATA", ROOT.parent / "shared/data")).resolve()
EXAMPLE = ROOT / "examples/conjugate_gradients.py"


def lines_of(*command):
    done = subprocess.run(command, env=os.environ | ON_LOOPBACK, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout.splitlines()


def mpi(ranks):
    if not shutil.which("mpiexec"):
        pytest.skip("there is no mpiexec")
    return "mpiexec", "-n", str(ranks), sys.executable


def torchrun(ranks):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = "--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"
    return sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *address


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize(("way", "launcher"), [("torch", torchrun), ("mpi", mpi)])
def test_one_all_reduce_merges_the_ranks(way, launcher, ranks):
    assert lines_of(*launcher(ranks), reduced.__file__, way) == [math.fsum(reduced.numbers()).hex()] * ranks


@pytest.fixture(params=["made", "1138_bus.mtx", "pores_1.mtx"])
def matrix_file(request, tmp_path, rng):
    if request.param == "made":
        root = scipy.sparse.random_array((60, 60), density=0.1, rng=rng)
        scipy.io.mmwrite(tmp_path / "made.mtx", root + root.T + 6 * scipy.sparse.eye_array(60))
        return tmp_path / "made.mtx"
    if not (path := SHARED_DATA / "sparse" / request.param).is_file():
        pytest.skip(f"{path} is absent; TEGULA_SHARED_DATA names the folder of shared data")
    return path


def test_conjugate_gradients_has_one_history(matrix_file):
    arguments = EXAMPLE, matrix_file, "--steps=12"
    history = lines_of(sys.executable, *arguments)
    sizes = [float(line.split()[1]) for line in history]
    assert min(sizes) < sizes[0] / 100
    assert lines_of(sys.executable, *arguments, "--device=sim:sm90") == history
    assert lines_of(*mpi(3), *arguments, "--mpi") == history
    assert lines_of(*mpi(3), *arguments, "--mpi", "--ordinary") != lines_of(sys.executable, *arguments, "--ordinary")
