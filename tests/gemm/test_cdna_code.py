"""What clang has made of AMD's kernels. With no AMD GPU, this is all that is known of them beside the simulator."""

import re
import subprocess
from collections import Counter

import pytest

from amd_hazards import Code, Instruction, hazards_of
from cdna_code import TARGETS, code_objects, kernels, letters, reports
from compiled import BUILD


def main_loop(code):
    """It must be one straight block, with all the matrix instructions."""
    matrix = [index for index, one in enumerate(code.instructions) if one.is_matrix]
    end = next(index for index in range(matrix[0], len(code.instructions)) if code.instructions[index].target)
    begin = code.index_of[code.instructions[end].target]
    assert begin <= matrix[0]
    assert matrix[-1] < end
    assert not any(one.target for one in code.instructions[begin:end])
    return code.instructions[begin:end]


def copies_in(loop):
    return sum(one.name.startswith(("v_accvgpr", "v_mov", "v_pk_mov")) for one in loop)


@pytest.mark.parametrize("target", TARGETS)
def test_no_kernel_spills_or_uses_scratch(target):
    found = reports(target)
    assert {"repack_operands", "pyramid_64x64_fp64_mn", "ping_pong_int8", "interleave_bf16_kk"} <= set(found)
    for name, report in found.items():
        assert (report["SGPRs Spill"], report["VGPRs Spill"], report["ScratchSize [bytes/lane]"]) == (0, 0, 0), name


@pytest.mark.parametrize("target", TARGETS)
def test_the_ping_pongs_clusters_are_unbroken_and_two_waves_fit(target):
    for name, code in kernels(target, "ping_pong").items():
        # Loads, a barrier, 16 matrix instructions at a raised priority with nothing else among them, a barrier.
        assert re.fullmatch(r"([.rf]*r[.rf]*f\.*\|\.*<m{16}>\.*\|){4}\.*", letters(main_loop(code))), name
        assert reports(target)[name]["Occupancy [waves/SIMD]"] == 2


@pytest.mark.parametrize("target", TARGETS)
def test_the_interleave_has_its_loads_one_by_one(target):
    for name, code in kernels(target, "interleave").items():
        assert re.fullmatch(r"((m+r)+(m+f)+m+\|){4}", letters(main_loop(code)).replace(".", "")), name


@pytest.mark.parametrize(("target", "loads"), [("gfx942", (24, 48)), ("gfx950", (12, 24))])
def test_six_halves_stay_in_flight(target, loads):
    for prefix, wanted in zip(("ping_pong", "interleave"), loads, strict=True):
        for name, code in kernels(target, prefix).items():
            waits = Counter(count for one in main_loop(code) for count in re.findall(r"vmcnt\((\d+)\)", one.operands))
            assert waits == {str(wanted): 4}, name


@pytest.mark.parametrize("target", TARGETS)
def test_the_pinned_loop_copies_no_register(target):
    for name, code in kernels(target, "interleave").items():
        loop = main_loop(code)
        assert copies_in(loop) == 0, name
        assert set().union(*(one.of_operands(0, 1) for one in loop if one.is_matrix)) == {f"a{i}" for i in range(256)}


def test_the_unpinned_loop_does():
    (code,) = kernels("gfx950", "unpinned_interleave").values()
    print("copies in the unpinned loop:", copies := copies_in(main_loop(code)))
    assert copies > 0


def test_the_check_for_hazards_sees_a_real_kernel_lose_its_waits():
    code = kernels("gfx950", "interleave")["interleave_bf16_kk"]
    assert not list(hazards_of(code, is_cdna4=True))
    edited = [Instruction(one.address, "s_nop", "0") if "lgkmcnt" in one.operands else one for one in code.instructions]
    assert any("v_mfma" in hazard and "ds_read_b128" in hazard for hazard in hazards_of(Code(edited), is_cdna4=True))


PINNED_LOOP = """
#include "tegula/tile.hpp"
using namespace tegula;
struct Loop {
  struct Arguments { GlobalView<float> out; int steps; };
  using Shared = OperandTile<bf16, 16, 32>;
  static constexpr int threads = 512;
  static TEGULA_DEVICE void run(const Arguments& in, Shared shared) {
    WaveTiles<WaveTile<float, 16, 16, Pin{RegisterFile::accumulator, 0}>,
              WaveTile<bf16, 16, 32, Pin{RegisterFile::vector, FIRST}>> tiles;
    auto& [sum, a] = tiles;
    for (int step = 0; step < in.steps; ++step) {
      issue(reads(a, shared));
      WAIT;
      issue(products(sum, a, a));
    }
    store(in.out, result_of(sum), {});
  }
};
TEGULA_KERNEL(loop, Loop);
"""


@pytest.mark.parametrize(
    ("first", "wait", "cause"),
    [
        (64, "wait_for_reads(a)", None),
        (64, "", "comes too soon after ds_read"),
        (252, "wait_for_reads(a)", "leave no room"),
    ],
)
def test_the_build_refuses_what_would_fail_on_the_chip(tmp_path, first, wait, cause):
    code_objects("gfx950")
    image = "tests/gemm/tegula_tests_cdna_test_gfx950.co"
    command = subprocess.check_output(["ninja", "-C", BUILD, "-t", "commands", "-s", image], text=True)
    (source := tmp_path / "loop.cu").write_text(PINNED_LOOP.replace("FIRST", str(first)).replace("WAIT", wait))
    command = command.replace(str(BUILD / image), str(tmp_path / "loop.co")).split(" && ")[1].replace(" -Werror", "")
    done = subprocess.run(
        re.sub(r"-DSOURCE=\S+", f"-DSOURCE={source}", command), shell=True, capture_output=True, text=True
    )
    assert (done.returncode == 0) == (cause is None), done.stderr
    assert (cause or "") in " ".join(done.stderr.split())
