"""What the compilers have made of attention's main loops."""

import re
from collections import defaultdict

import pytest

from cdna_code import TARGETS, kernels, letters, reports
from compiled import sass_of


def reached(steps, first):
    found, waiting = set(), list(steps[first])
    while waiting:
        if (index := waiting.pop()) not in found:
            found.add(index)
            waiting += steps[index]
    return found


def loop_of(code):
    """All that lies on a cycle through a matrix instruction, the rare branches too."""
    ahead, behind = defaultdict(list), defaultdict(list)
    for index in range(len(code.instructions)):
        for after in code.after(index):
            ahead[index].append(after)
            behind[after].append(index)
    inside = next(i for i, one in enumerate(code.instructions) if one.is_matrix and i in reached(ahead, i))
    return [code.instructions[i] for i in sorted(reached(ahead, inside) & reached(behind, inside))]


def copies_in(code):
    """Between the two files of registers, or within the accumulators'."""
    return sum(one.name.startswith("v_accvgpr") for one in loop_of(code))


@pytest.mark.parametrize("target", TARGETS)
def test_the_ping_pongs_clusters_are_unbroken_and_two_waves_fit(target):
    found = kernels(target, "attention_ping_pong")
    assert len(found) == 4
    for name, code in found.items():
        loop = loop_of(code)
        assert re.sub(r"m+", "m", re.sub(r"[rf]", ".", letters(loop))).strip(".").count("|<m>|") == 2, name
        assert letters(loop).count("|") == 4, name
        # Two tiles stay in flight.
        waits = [int(count) for one in loop for count in re.findall(r"vmcnt\((\d+)\)", one.operands)]
        assert waits == [letters(loop).count("f")] * 2, name
        assert reports(target)[name]["Occupancy [waves/SIMD]"] >= 2


def test_the_pinned_backward_pass_copies_no_register_and_the_unpinned_one_does():
    (unpinned,) = map(copies_in, kernels("gfx950", "unpinned_attention").values())
    pinned = {target: [*map(copies_in, kernels(target, "attention_pinned").values())] for target in TARGETS}
    print("copies in the loops without pins:", unpinned, "and with them:", pinned)
    assert pinned["gfx950"] == [0] * 8
    assert unpinned > 100
    # CDNA3 keeps a few addresses among the accumulators.
    assert max(pinned["gfx942"]) < 32


def test_hoppers_usual_softmax_only_weighs():
    functions = sass_of("src/kernels/attention/tegula_attend_sm90").split("Function : ")[1:]
    assert len(functions) == 6
    for function in functions:
        # Some branch-free run has a step's exponentials, and neither looks for the largest score nor scales the sums.
        runs = [run for run in re.split(r"BRA|BSYNC", function) if run.count("MUFU.EX2") >= 32]
        assert len(runs) == 1, function.split()[0]
        assert runs[0].count("FMNMX") + runs[0].count("FMUL") < 16, function.split()[0]


@pytest.mark.parametrize(
    "image", ["attend_sm90", "differentiate_sm90", "prefill_sm80", "decode_sm80", "gradients_sm80"]
)
def test_results_leave_in_whole_chunks(image):
    # Where nvcc loses sight of a pointer's origin, it splits a chunk into four generic stores.
    sass = sass_of(f"src/kernels/attention/tegula_{image}")
    assert "STG.E.128" in sass
    assert " ST.E" not in sass
