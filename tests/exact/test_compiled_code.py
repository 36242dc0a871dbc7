"""The exact kernels and Ozaki's use no FP64 instruction, so a GPU with few FP64 units runs them as fast."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from amd_hazards import disassembly
from project import ROOT

BUILD = Path(os.environ.get("TEGULA_PROGRAM", ROOT / "build/dev/bin/tegula")).parents[1]
FILES = [path.stem for folder in ("exact", "ozaki") for path in (ROOT / "src/kernels" / folder).rglob("*.cu")]
NVIDIA_FP64 = re.compile(r"\b(DADD|DMUL|DFMA|DSETP|DMNMX|DMMA)\b|\.F64\b|64H\b")
AMD_FP64 = re.compile(r"\bv_\w+_f64")


def nvidia_code(stem):
    image = BUILD / f"src/kernels/tegula_{stem}_{'sm90' if 'hopper' in stem else 'sm80'}.fatbin"
    if not (BUILD / "src/kernels/tegula_float64_sm80.fatbin").is_file():
        pytest.skip("this build has no code for NVIDIA's GPUs")
    path = os.pathsep.join([f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin", os.environ["PATH"]])
    if not (program := shutil.which("cuobjdump", path=path)):
        pytest.skip("there is no cuobjdump")
    return subprocess.check_output([program, "-sass", image], env=os.environ | {"PATH": path}, text=True)


def amd_code(stem, target):
    found = re.search(r"^TEGULA_OBJDUMP:INTERNAL=(.+)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    if not found:
        pytest.skip("this build has no code for AMD GPUs; it needs clang 22")
    return disassembly(found[1], BUILD / f"src/kernels/tegula_{stem}_{target}.co")


@pytest.mark.parametrize("stem", FILES)
def test_nvidias_code_has_none(stem):
    code = nvidia_code(stem)
    assert re.search("Function : (exact|ozaki)_", code)
    assert NVIDIA_FP64.search(code) is None


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
@pytest.mark.parametrize("stem", [stem for stem in FILES if "hopper" not in stem])
def test_amds_code_has_none(stem, target):
    code = amd_code(stem, target)
    assert re.search("<(exact|ozaki)_", code)
    assert AMD_FP64.search(code) is None


def test_the_search_finds_them_where_they_are():
    assert len(FILES) > 0
    assert NVIDIA_FP64.search(nvidia_code("last_launch"))
    assert AMD_FP64.search(amd_code("last_launch", "gfx942"))
