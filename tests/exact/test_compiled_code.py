"""The exact kernels and Ozaki's use no FP64 instruction, so a GPU with few FP64 units runs them as fast."""

import re

import pytest

from amd_hazards import disassembly
from compiled import BUILD, NVIDIA_FP64, sass_of
from project import ROOT

FILES = [path.stem for folder in ("exact", "ozaki") for path in (ROOT / "src/kernels" / folder).rglob("*.cu")]
OWN_TARGETS = {"hopper_fp8_planes": ["sm90"], "persistent_planes": ["sm90", "sm100"]}
AMD_FP64 = re.compile(r"\bv_\w+_f64")


def nvidia_code(stem):
    return "".join(sass_of(f"src/kernels/tegula_{stem}_{target}") for target in OWN_TARGETS.get(stem, ["sm80"]))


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
@pytest.mark.parametrize("stem", [stem for stem in FILES if stem not in OWN_TARGETS])
def test_amds_code_has_none(stem, target):
    code = amd_code(stem, target)
    assert re.search("<(exact|ozaki)_", code)
    assert AMD_FP64.search(code) is None


def test_the_search_finds_them_where_they_are():
    assert len(FILES) > 0
    assert NVIDIA_FP64.search(nvidia_code("last_launch"))
    assert AMD_FP64.search(amd_code("last_launch", "gfx942"))
