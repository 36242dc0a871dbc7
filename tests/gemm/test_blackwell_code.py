"""What nvcc has made of Blackwell's kernels. With no such GPU, only the simulator tells more of them."""

import re
from functools import cache

import pytest

from compiled import BUILD, sass_of
from project import ROOT

# A plain product has four operands between the brackets, and a scaled one has its scales' address too.
SCALED_IN_TENSOR_MEMORY = re.compile(r"UTC[QO]MMA.* idesc\[\w+\], tmem\[")
MOVES_REGISTERS = re.compile(r"\b(LDS|LDG|LD|LDSM|STTM)\b")


@cache
def kernels(image):
    """Each kernel's instructions, by address."""
    parts = (part.partition("\n") for part in sass_of(image).split("Function : ")[1:])
    return {
        name: {int(at, 16): text for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?) *;", code)}
        for name, _, code in parts
    }


def loop_around(code, pattern):
    """The innermost that has the first such instruction."""
    first = min(at for at, text in code.items() if re.search(pattern, text))
    jumps = ((int(to[1], 16), at) for at, text in code.items() if (to := re.search(r"\bBRA\b.*0x([0-9a-f]+)$", text)))
    begin, end = min(((to, at) for to, at in jumps if to <= first <= at), key=lambda span: span[1])
    return [text for at, text in code.items() if begin <= at <= end]


def count(loop, pattern):
    return sum(bool(re.search(pattern, text)) for text in loop)


def test_nothing_spills_or_uses_local_memory():
    sass_of("src/kernels/quantized/tegula_tensor_memory_sm100")
    reports = [
        path.read_text() for target in ("sm100", "sm120") for path in BUILD.glob(f"src/kernels/**/*_{target}.*.txt")
    ]
    sizes = re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", "".join(reports))
    assert len(sizes) >= 3 * 25
    assert set(sizes) == {"0"}


@pytest.mark.parametrize(("format", "copies"), [("mxfp8", 3), ("mxfp4", 6), ("nvfp4", 12)])
def test_on_sm100_no_scale_passes_through_a_register(format, copies):
    code = kernels("src/kernels/quantized/tegula_tensor_memory_sm100")[f"scaled_128x256_{format}"]
    loop = loop_around(code, SCALED_IN_TENSOR_MEMORY)
    assert (count(loop, SCALED_IN_TENSOR_MEMORY), count(loop, "UTCCP")) == (4, copies)
    assert count(loop, MOVES_REGISTERS) == 0
    # They reach shared memory by the copy engine, as the codes do, and nothing else writes tensor memory.
    feeding = loop_around(code, "UTMALDG")
    assert (count(feeding, "UTMALDG"), count(feeding, MOVES_REGISTERS)) == (4, 0)
    assert count(code.values(), "STTM") == 0


def test_the_search_tells_a_plain_product_from_a_scaled_one():
    code = kernels("src/kernels/tegula_tile_128x256_sm100")["blackwell_128x256_e4m3"].values()
    assert (count(code, "UTCQMMA"), count(code, SCALED_IN_TENSOR_MEMORY)) == (4, 0)


@pytest.mark.parametrize(
    ("format", "instruction", "instructions"),
    [
        ("mxfp8", "QMMA.SF.16832.F32.E4M3.E4M3.E8", 128),
        ("mxfp8_e5m2", "QMMA.SF.16832.F32.E5M2.E4M3.E8", 128),
        ("mxfp4", "OMMA.SF.16864.F32.E2M1.E2M1.E8", 64),
        ("nvfp4", "OMMA.SF.16864.F32.E2M1.E2M1.UE4M3.4X", 64),
    ],
)
def test_on_sm120_a_step_is_all_scaled_instructions(format, instruction, instructions):
    loop = loop_around(kernels("src/kernels/quantized/tegula_pyramid_sm120")[f"scaled_128x128_{format}"], "MMA")
    assert count(loop, "MMA") == count(loop, instruction) == instructions


def test_a_mask_on_the_scales_costs_what_the_docs_say():
    both = kernels("tests/gemm/tegula_tests_masked_scales_test_sm100")
    plain, masked = (loop_around(both[f"scales_{how}"], SCALED_IN_TENSOR_MEMORY) for how in ("as_they_are", "masked"))
    assert [count(plain, one) for one in ("UTCCP", r"\bLDS", "STTM", r"\bBAR")] == [3, 0, 0, 0]
    assert [count(masked, one) for one in ("UTCCP", r"\bLDS", "STTM", r"\bBAR")] == [0, 3, 3, 1]
    stated = re.search(r"\| Instructions in a step \| (\d+) \| (\d+) \|", (ROOT / "docs/blackwell.md").read_text())
    # Another nvcc may differ a little.
    assert [len(plain), len(masked)] == pytest.approx([int(one) for one in stated.groups()], rel=0.25)
    assert len(masked) > len(plain)
