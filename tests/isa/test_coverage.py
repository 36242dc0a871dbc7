"""Every instruction is compared with its twin."""

import re
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
INSTRUCTIONS = HERE.parents[1] / "include/tegula/isa"
BESIDE_THEIR_TWINS = ["codes", "fp8_mma", "lanes", "streaming", "words"]
# What several instructions share, and hints to the simulator and to AMD's compiler.
NOT_INSTRUCTIONS = {"reinterpret", "chain_words", "allow_unwritten", "afresh"}


def names(pattern: str, files: Iterable[Path]) -> set[str]:
    return {name for file in files for name in re.findall(pattern, re.sub(r"//.*", "", file.read_text()))}


def test_a_probe_calls_every_function() -> None:
    headers = [*INSTRUCTIONS.glob("nvidia/*.hpp"), *(INSTRUCTIONS / f"{stem}.hpp" for stem in BESIDE_THEIR_TWINS)]
    # No chip of ours has these, so a probe would compare the twin with itself. docs/blackwell.md says what stands in.
    headers.remove(INSTRUCTIONS / "nvidia/tensor_memory.hpp")
    defined = names(r"TEGULA_(?:DEVICE|ANYWHERE)\s[^(;{]*?(\w+)\(", headers)
    called = names(r"\b(?:isa|detail)::(\w+)[<(]", [*HERE.glob("*.cu"), *HERE.glob("*.hpp")])
    assert defined - called == NOT_INSTRUCTIONS
