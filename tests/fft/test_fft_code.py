"""What nvcc has made of the transforms."""

import re

import pytest

from compiled import NVIDIA_FP64, sass_of
from project import ROOT

FILES = [path.stem for path in (ROOT / "src/kernels/fft").rglob("*.cu")]
REBUILDING = "bench/tegula_bench_method_rebuilding_sm80"


def code_of(stem):
    return sass_of(f"src/kernels/fft/tegula_{stem}_{'sm90' if 'fp8' in stem else 'sm80'}")


def function_in(code, name):
    """Its addresses and instructions, for sm90."""
    body = code.split("code for sm_90")[1].split(f"Function : {name}\n")[1].split("Function : ")[0]
    return [(int(address, 16), text) for address, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+([^;]+);", body)]


def loops_in(code, name):
    """The instructions of each, the shortest first."""
    function = function_in(code, name)
    jumps = [(address, re.search(r"BRA (?:\S+, )?0x(\w+)", text)) for address, text in function]
    loops = [[text for at, text in function if int(jump[1], 16) <= at <= end] for end, jump in jumps if jump]
    return sorted(filter(None, loops), key=len)


@pytest.mark.parametrize("stem", FILES)
def test_no_kernel_has_an_fp64_instruction(stem):
    code = code_of(stem)
    assert "Function : fft_" in code
    assert NVIDIA_FP64.search(code) is None
    assert ("IMMA" in code) == ("residues" in stem)


def test_the_search_finds_them_in_the_slow_phase_b():
    assert len(FILES) == 3
    assert NVIDIA_FP64.search(str(function_in(sass_of(REBUILDING), "rebuild_in_fp64")))


def test_the_benchmarks_counts_of_instructions_are_the_codes():
    stated = re.findall(r"&(rebuild_\w+), (\d+),", (ROOT / "bench/fft/rebuilding.cu").read_text())
    assert len(stated) == 3
    for name, count in stated:
        loop = len(loops_in(sass_of(REBUILDING), name)[-1])
        # A step of the loop has two outputs. Another release of nvcc differs by a few.
        assert loop / 2 == pytest.approx(int(count), rel=0.1)


@pytest.mark.parametrize("digits", ["int8", "fp8"])
def test_the_models_count_for_a_round_is_the_codes(digits):
    [stated] = re.findall(rf"{digits}_round_instructions = (\d+)", (ROOT / "src/model/tme.cpp").read_text())
    loops = loops_in(code_of(f"{digits}_residues"), f"fft_{digits}_lines")
    pair, tile, *_ = [len(loop) for loop in loops if any("IMMA" in text for text in loop)]
    # A lane has four pairs of points in a tile.
    assert (tile + 3 * pair) / 8 == pytest.approx(int(stated), rel=0.1)
