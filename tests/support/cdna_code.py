"""What clang has made of a kernel file for AMD."""

import re
from functools import cache

import pytest

from amd_hazards import disassembly, kernels_of
from compiled import BUILD

TARGETS = ["gfx942", "gfx950"]


@cache
def code_objects(target):
    settings = (BUILD / "CMakeCache.txt").read_text()
    found = re.search(r"^TEGULA_OBJDUMP:INTERNAL=(.+)$", settings, re.MULTILINE)
    if not found:
        pytest.skip("this build has no code for AMD GPUs; it needs clang 22")
    return found[1], [*BUILD.glob(f"src/kernels/**/*_{target}.co"), *BUILD.glob(f"tests/*/*_test_{target}.co")]


@cache
def kernels(target, prefix):
    objdump, files = code_objects(target)
    files = [file for file in files if f"Function Name: {prefix}" in file.with_suffix(".co.txt").read_text()]
    found = {name: code for file in files for name, code in kernels_of(disassembly(objdump, file)).items()}
    assert found
    return {name: code for name, code in found.items() if name.startswith(prefix)}


def reports(target):
    text = "".join(file.with_suffix(".co.txt").read_text() for file in code_objects(target)[1])
    parts = (part.partition(" ") for part in text.split("Function Name: ")[1:])
    return {
        name: {key: int(value) for key, value in re.findall(r"remark: +(.+): (\d+) ", rest)} for name, _, rest in parts
    }


def letters(loop):
    kinds = {
        "v_mfma": "m",
        "ds_read": "r",
        "buffer_load": "f",
        "s_barrier": "|",
        "s_setprio 1": "<",
        "s_setprio 0": ">",
    }
    return "".join(next((kinds[kind] for kind in kinds if str(one).startswith(kind)), ".") for one in loop)
