"""`tegula fft` and `tegula model fp64`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from program import files_here

CPU = "--device", "cpu"


def test_a_file_goes_there_and_back(tegula, rng):
    x = rng.standard_normal((6, 10))
    np.savetxt("x.csv", x, delimiter=",")
    assert tegula.report("fft", "x.csv", "-o", "y.npy", *CPU)["kernel"] == "cpu_fft_fixed"
    assert_allclose(np.load("y.npy"), np.fft.fftn(x), rtol=0, atol=1e-14)
    options = "--inverse", "--axis", "-1", "--norm", "ortho", "--method", "ozaki", "--device", "sim:sm80"
    assert tegula.report("fft", "y.npy", "-o", "z.npy", *options)["kernel"] == "fft_ozaki"
    assert_allclose(np.load("z.npy"), np.fft.fft(x, axis=0) * np.sqrt(10), rtol=0, atol=1e-14)


def test_what_it_cannot_take_is_refused_with_the_remedy(tegula):
    np.save("x.npy", np.ones(4, np.complex64))
    assert "choose c128 with --dtype (x is x.npy)" in tegula.error("fft", "x.npy", "-o", "y.npy", *CPU)
    assert "--output is required" in tegula.error("fft", "x.npy")
    assert "complex" in tegula.error("fft", "x.npy", "-o", "y.csv", "--dtype", "c128", *CPU)
    assert "auto, fixed, ozaki" in tegula.error("fft", "x.npy", "-o", "y.npy", "--method", "exact")
    assert files_here() == ["x.npy"]
    tegula.report("fft", "x.npy", "-o", "y.npy", "--dtype", "c128", *CPU)
    assert list(np.load("y.npy")) == [4, 0, 0, 0]


def by_name(things):
    return {one["name"]: one for one in things}


def test_the_model_derives_the_papers_figures(tegula):
    [b300] = tegula.report("model", "fp64", "--sheet", "b300")["chips"]
    ways = by_name(b300["ways"])
    rebuilds = [
        ways[f"paper, {name}"]["rebuild_seconds"]
        for name in ("recursive Garner", "Phase B in FP64", "Phase B by Kulisch")
    ]
    found = [b300["roof_seconds"], ways["native"]["work_seconds"], *rebuilds]
    assert [1e3 * seconds for seconds in found] == pytest.approx([12.9, 124, 260, 163, 18], rel=0.005)
    assert [floor["needs"] for floor in b300["floors"]] == pytest.approx([1.56, 2.06, 8.25, 170], rel=0.01)
    assert [floor["met"] for floor in b300["floors"]] == [False, False, True, True]
    assert (ways["native"]["bound"], b300["best"]) == ("fp64", "fixed")


def test_a_fused_way_hides_its_traffic_behind_all_its_work(tegula):
    def ozaki(*rates):
        [chip] = tegula.report("model", "fp64", "--sheet", "rtx4090", *rates)["chips"]
        return by_name(chip["ways"])["ozaki, int8"]

    way = ozaki()
    assert way["rebuild_seconds"] < way["work_seconds"] < way["memory_seconds"]
    assert (way["seconds"], way["bound"]) == (pytest.approx(way["work_seconds"] + way["rebuild_seconds"]), "int8")
    way = ozaki("--memory", "0.5")
    assert (way["seconds"], way["bound"]) == (way["memory_seconds"], "memory")


def test_the_model_sends_a_chip_with_fp64_to_cufft(tegula):
    chips = by_name(tegula.report("model", "fp64")["chips"])
    assert [name for name, chip in chips.items() if chip["use"] == "cuFFT"] == ["h100", "h200", "b200", "rubin"]
    assert [name for name, chip in chips.items() if not chip["floors"][0]["met"]] == ["b300", "rubin", "rtx4090"]
    assert all(rate["source"] for chip in chips.values() for rate in chip["rates"].values())


@pytest.mark.parametrize(
    ("operation", "on_hopper", "on_ada"),
    [
        ("matmul", "ozaki, int8", "ozaki, int8"),
        ("gemv", "native", "native"),
        ("spmv", "native", "native"),
        ("stencil", "native", "native"),
    ],
)
def test_the_model_has_each_operation(tegula, operation, on_hopper, on_ada):
    chips = by_name(tegula.report("model", "fp64", "--operation", operation)["chips"])
    assert (chips["h100"]["best"], chips["rtx4090"]["best"]) == (on_hopper, on_ada)
    assert f"Use {chips['h100']['use']}." in tegula.run("model", "fp64", "--operation", operation).stdout


def test_the_model_takes_a_users_own_rates(tegula):
    [chip] = tegula.report("model", "fp64", "--sheet", "b300", "--fp64", "13", "--side", "512")["chips"]
    assert (chip["use"], chip["rates"]["fp64"]) == ("cuFFT", {"a_second": 13e12, "source": "yours"})
    assert "lacks --fp64" in tegula.error("model", "fp64", "--memory", "2")
    assert "--memory" in tegula.error("model", "fp64", "--sheet", "h100", "--memory", "nan")
    assert "b300" in tegula.error("model", "fp64", "--sheet", "b400")


def test_the_model_is_drawn(tegula):
    Path("model.json").write_text(tegula.run("model", "fp64", "--json").stdout)
    subprocess.run([sys.executable, "-m", "tegula.plot", "model.json", "-o", "model.svg"], check=True)
    assert "<!-- paper, recursive Garner -->" in Path("model.svg").read_text()
    Path("model.json").write_text('{"format": "tegula-model-fp64", "format_version": 1, "chips": [{"name": "x"}]}')
    done = subprocess.run(
        [sys.executable, "-m", "tegula.plot", "model.json"], check=False, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (2, "tegula.plot: model.json: it lacks 'ways'\n")
