"""Programs under the drop-in."""

import os
import subprocess
from pathlib import Path

from project import ROOT

LIBRARIES = Path(os.environ.get("TEGULA_PROGRAM", ROOT / "build/dev/bin/tegula")).resolve().parents[1] / "lib"


def run(*command, method="auto", library="libtegula_blas.so", env=None, **options):
    """Gives what it prints, and the drop-in's lines."""
    assert (LIBRARIES / library).is_file()
    wishes = {
        "LD_PRELOAD": str(LIBRARIES / library),
        "TEGULA_METHOD": method,
        "TEGULA_DEVICE": "cpu",
        "TEGULA_LOG": "1",
    }
    done = subprocess.run(
        command, env=os.environ | wishes | (env or {}), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout, [line for line in done.stderr.splitlines() if line.startswith("tegula: ")]


def taken(log, name=""):
    """The kernel of each call that was."""
    return [line.split("taken, by ")[1].split()[0] for line in log if "taken, by" in line and f" {name}" in line]
