"""What nvcc has made of a kernel file."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from project import ROOT

BUILD = Path(os.environ.get("TEGULA_PROGRAM", ROOT / "build/dev/bin/tegula")).parents[1]
NVIDIA_FP64 = re.compile(r"\b(DADD|DMUL|DFMA|DSETP|DMNMX|DMMA)\b|\.F64\b|64H\b")


def sass_of(image):
    """`image` is from the build's folder, such as src/kernels/tegula_float64_sm80."""
    if not (BUILD / "src/kernels/tegula_float64_sm80.fatbin").is_file():
        pytest.skip("this build has no code for NVIDIA's GPUs")
    if image.endswith(("sm100", "sm120")) and not any(BUILD.glob("src/kernels/*_sm100.fatbin")):
        pytest.skip("this build has no code for Blackwell; it needs nvcc 12.8")
    path = os.pathsep.join([f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin", os.environ["PATH"]])
    if not (program := shutil.which("cuobjdump", path=path)):
        pytest.skip("there is no cuobjdump")
    command = [program, "-sass", BUILD / f"{image}.fatbin"]
    return subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True)
