"""The tests run the real program, each in a folder of its own."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TEGULA_PROGRAM", ROOT / "build/dev/bin/tegula")).resolve()
SHARED_DATA = Path(os.environ.get("TEGULA_SHARED_DATA", ROOT.parent / "shared/data")).resolve()


class Program:
    """Runs `tegula`. On a GPU machine each start of the driver is slow, so tests of files name the CPU."""

    root = ROOT

    def run(self, *args, limits=None, env=None, stdout=subprocess.PIPE):
        def set_limits():
            for name, value in limits.items():
                resource.setrlimit(name, (value, value))

        return subprocess.run(
            [PROGRAM, *args],
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | (env or {}),
            preexec_fn=set_limits if limits else None,
            timeout=120,
            check=False,
        )

    def report(self, *args, **options):
        """The JSON of a run that must succeed."""
        done = self.run(*args, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def error(self, *args, **options):
        """The one line of a run that must be refused."""
        done = self.run(*args, **options)
        assert done.returncode == 2, (done.stdout, done.stderr)
        assert not done.stdout
        assert done.stderr.startswith("tegula: ")
        assert done.stderr.endswith("\n")
        assert done.stderr[:-1].isprintable()
        return done.stderr

    def read(self, name, columns):
        """What the program reads from a file, seen through a product with the identity, and its notes."""
        np.save("identity.npy", np.eye(columns))
        report = self.report("matmul", name, "identity.npy", "--dtype", "f64", "--device", "cpu", "-o", "read.npy")
        return np.load("read.npy"), "\n".join(report["notes"])

    def read_error(self, name):
        """Why the program refuses a file, which it must do in 1 GB of memory."""
        line = self.error("matmul", name, name, "--device", "cpu", "-o", "no.npy", limits={resource.RLIMIT_AS: 2**30})
        assert not Path("no.npy").exists()
        return line


@pytest.fixture
def tegula(tmp_path, monkeypatch):
    assert PROGRAM.is_file(), f"{PROGRAM} is missing: build it, or set TEGULA_PROGRAM"
    monkeypatch.chdir(tmp_path)
    return Program()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shared_file():
    def find(name):
        if not (SHARED_DATA / name).is_file():
            pytest.skip(f"{SHARED_DATA / name} is absent; TEGULA_SHARED_DATA names its folder")
        return SHARED_DATA / name

    return find
