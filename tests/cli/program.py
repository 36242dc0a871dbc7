"""The program under test."""

import json
import os
import resource
import subprocess
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TEGULA_PROGRAM", ROOT / "build/dev/bin/tegula")).resolve()

Array = NDArray[Any]


class Program:
    """Runs `tegula`. On a GPU machine each start of the driver is slow, so tests of files name the CPU."""

    def run(
        self,
        *args: str,
        limits: dict[int, int] | None = None,
        env: dict[str, str] | None = None,
        stdout: int | IO[str] = subprocess.PIPE,
    ) -> subprocess.CompletedProcess[str]:
        def set_limits() -> None:
            for name, value in (limits or {}).items():
                resource.setrlimit(name, (value, value))

        return subprocess.run(
            [PROGRAM, *args],
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            # Each thread's stack would count against a limit on memory.
            env=os.environ | ({"OMP_NUM_THREADS": "1"} if limits else {}) | (env or {}),
            preexec_fn=set_limits if limits else None,
            timeout=120,
            check=False,
        )

    def report(self, *args: str, limits: dict[int, int] | None = None) -> dict[str, Any]:
        """The JSON of a run that must succeed."""
        done = self.run(*args, "--json", limits=limits)
        assert done.returncode == 0, done.stderr
        return dict(json.loads(done.stdout))

    def error(self, *args: str, limits: dict[int, int] | None = None, stdout: int | IO[str] = subprocess.PIPE) -> str:
        """The one line of a run that must be refused."""
        done = self.run(*args, limits=limits, stdout=stdout)
        assert done.returncode == 2, (done.stdout, done.stderr)
        assert not done.stdout
        assert done.stderr.startswith("tegula: ")
        assert done.stderr.endswith("\n")
        assert done.stderr[:-1].isprintable()
        return done.stderr

    def read(self, name: str, columns: int) -> tuple[Array, str]:
        """What the program reads from a file, seen through a product with the identity, and its notes."""
        np.save("identity.npy", np.eye(columns))
        report = self.report("matmul", name, "identity.npy", "--dtype", "f64", "--device", "cpu", "-o", "read.npy")
        return np.load("read.npy"), "\n".join(report["notes"])

    def read_error(self, name: str) -> str:
        """Why the program refuses a file, which it must do in 1 GB of memory."""
        line = self.error("matmul", name, name, "--device", "cpu", "-o", "no.npy", limits={resource.RLIMIT_AS: 2**30})
        assert not Path("no.npy").exists()
        return line


def files_here() -> list[str]:
    return sorted(path.name for path in Path().iterdir())
