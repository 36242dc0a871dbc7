"""What an earlier Tegula stored still opens. A file in files/ is named for its format's version, and never changes."""

import json
import os
import pickle
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from numpy.testing import assert_array_equal

import tegula
import tegula.torch
from compiled import BUILD
from project import ROOT

FILES = Path(__file__).with_name("files")
FORMATS = ("mxfp8", "mxfp8_e5m2", "mxfp6", "mxfp6_e3m2", "mxfp4", "nvfp4")


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEGULA_TUNING_FILE", "tuning.txt")


def run(program, *arguments, status=0):
    command = [sys.executable, "-m", "tegula.plot"] if program == "plot" else [BUILD / "bin" / program]
    done = subprocess.run([*command, *arguments], env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True)
    assert done.returncode == status, done.stderr
    return (done.stdout if status == 0 else done.stderr).decode()


def report(*arguments):
    return json.loads(run("tegula", *arguments, "--device", "cpu", "--json"))


def weights(format):
    """3x41, so a line's last block is short and FP4's last byte half empty. The format holds each of them exactly."""
    line = np.resize(np.float32([6, -0.5, 1, -1.5, 2, -3, 4, 0]), 41)
    return np.float32([[1], [-0.25], [0.125]]) * line * np.float32(448 / 64 if format == "nvfp4" else 1)


def test_a_tuning_file_is_kept_whole_and_its_winner_is_taken():
    stored = (FILES / "tuning-1.txt").read_text()
    shown = re.search(r"```\n(tegula-tuning.*?)```", (ROOT / "docs/command-line.md").read_text(), re.DOTALL)[1]
    Path("tuning.txt").write_text(stored + shown.split("\n", 1)[1])
    assert report("tune", "8x8x8", "--dtype", "f32")["notes"] == []
    lines = Path("tuning.txt").read_text().splitlines()
    [added] = set(lines) - {*stored.splitlines(), *shown.splitlines()}
    assert set(lines) == {*stored.splitlines(), *shown.splitlines(), added}

    # A winner is for one device and one version of the library.
    Path("tuning.txt").write_text(stored.replace("A processor (1)\t0.1.0", "\t".join(added.split("\t")[:2])))
    np.save("a.npy", np.ones((24, 32), np.float32))
    np.save("b.npy", np.ones((16, 32), np.float32))
    assert "* cpu_generic: " in (
        said := run("tegula", "matmul", "a.npy", "b.npy", "--transpose-b", "--explain", "--device=cpu")
    )
    assert "tuned" in said


def test_a_checkpoint_gives_back_every_tensor_in_its_own_type():
    assert report("dequantize", FILES / "checkpoint-1.safetensors", "-o", "back.safetensors")["notes"] == []
    wanted = {format: torch.tensor(weights(format)) for format in FORMATS}
    wanted |= {"by_columns": wanted["mxfp4"].T.bfloat16(), "layer.bias": torch.tensor([1.0, 2.0, 3.0]).half()}
    torch.testing.assert_close(safetensors.torch.load_file("back.safetensors"), wanted, rtol=0, atol=0)
    with safetensors.safe_open("back.safetensors", "numpy") as file:
        assert file.metadata() == {"author": "someone"}


def test_a_state_dict_loads_into_quantised_layers():
    def layer(format):
        return tegula.torch.accelerate(torch.nn.Linear(41, 3), weights=format)

    model = torch.nn.ModuleDict({format: layer(format) for format in FORMATS})
    model.load_state_dict(safetensors.torch.load_file(FILES / "state-dict-1.safetensors"))
    for format in FORMATS:
        assert_array_equal(model[format].weight, weights(format))
        assert_array_equal(model[format](torch.eye(41)).detach(), weights(format).T + np.float32([1, 2, 3]))


def test_a_pickled_model_finds_the_classes_of_its_layers():
    model = torch.load(FILES / "model-1.pt", weights_only=False)
    assert [type(layer).__name__ for layer in model.values()] == ["Linear", "Conv1D", "QuantizedLinear"]
    for layer in model.values():
        assert type(layer).__module__.startswith("tegula.torch")
        assert_array_equal(layer(torch.eye(41)).detach(), weights("mxfp4").T + np.float32([1, 2, 3]))


def test_pickled_quantised_tensors_open_in_each_format_and_layout():
    stored = pickle.loads((FILES / "quantized-1.pickle").read_bytes())
    assert [(one.format, one.scale_layout, one.rule, one.axis) for one in stored] == [
        *((format, "rows", "floor", -1) for format in FORMATS),
        ("mxfp4", "blackwell", "rceil", -1),
        ("mxfp4", "cdna4", "floor", -2),
    ]
    assert stored[-2].group_ends.tolist() == [1, 3]
    for one in stored:
        assert_array_equal(tegula.dequantize(one if one.axis == -1 else one.T), weights(one.format), strict=True)


@pytest.mark.parametrize(("index", "dtype", "unit"), [(0, np.float64, -2148), (1, np.float32, -298)])
def test_pickled_accumulators_have_their_limbs_as_documented(index, dtype, unit):
    """The five sums are of big + 1.5 + tiny², where big is 2^100; of -0; of NaN; of +Inf; and of -Inf."""
    total = pickle.loads((FILES / "accumulator-1.pickle").read_bytes())[index]
    digits, counts = total.limbs[:, :-5], total.limbs[:, -5:] != 0
    exact = sum(int(digit) * Fraction(2) ** (32 * place + unit) for place, digit in enumerate(digits[0]))
    assert exact == 2**100 + Fraction(3, 2) + Fraction(2) ** unit
    assert_array_equal(counts[:, :3], np.eye(5, 3, -2))
    assert_array_equal(counts[:2, 3:], [[1, 1], [0, 1]])
    total.add(dtype([-(2.0**100), -0.0, 0, 0, 0]))
    assert_array_equal(total.value(), dtype([1.5, 0, np.nan, np.inf, -np.inf]), strict=True)
    assert np.signbit(total.value()[1])


def test_the_benchmarks_results_are_drawn():
    run("plot", FILES / "bench-1.json", "-o", "picture.svg")
    picture = Path("picture.svg").read_text()
    assert all(words in picture for words in ("96x64x32 f32", "against OpenBLAS", "(VOID)", "0.63   0.0551 TFLOP/s"))


def test_a_projection_of_fp64_is_drawn():
    run("plot", FILES / "model-fp64-1.json", "-o", "picture.svg")
    picture = Path("picture.svg").read_text()
    assert all(words in picture for words in ("gemv with a side of 16384", "h100", "native", "exact", " 0.712 "))


def test_the_times_of_candidates_are_judged():
    """They are made up. The model picks the tile that is twice as slow in them."""
    said = run("tegula-bench", "fit", FILES / "candidates-1.json", "--all")
    assert re.search(r"named shapes +1 +2 .* 0\.500 +0\.500\n", said)


def with_next_version(name, old, new):
    stored = (FILES / name).read_bytes()
    assert old in stored
    Path(name).write_bytes(stored.replace(old, new))
    return name


@pytest.mark.parametrize("name", ["accumulator-1.pickle", "quantized-1.pickle"])
def test_a_pickle_of_a_later_version_is_refused(name):
    later = Path(with_next_version(name, b"format_version\x94K\x01", b"format_version\x94K\x02"))
    with pytest.raises(ValueError, match="stored in format 2, and needs a later Tegula"):
        pickle.loads(later.read_bytes())


def test_a_pickled_layer_of_a_later_version_is_refused():
    layer = torch.load(FILES / "model-1.pt", weights_only=False)["quantized"]
    with pytest.raises(ValueError, match="stored in format 2, and needs a later Tegula"):
        layer.__setstate__(layer.__getstate__() | {"format_version": 2})


def test_a_state_dict_of_a_later_version_is_refused():
    later = safetensors.torch.load_file(with_next_version("state-dict-1.safetensors", b"tegula 1", b"tegula 2"))
    model = torch.nn.ModuleDict({"mxfp4": torch.nn.Linear(41, 3)})
    with pytest.raises(RuntimeError, match="stored as 'tegula 2 mxfp4"):
        tegula.torch.accelerate(model, weights="mxfp4").load_state_dict(later, strict=False)


@pytest.mark.parametrize(
    ("name", "version", "command"),
    [
        ("tuning-1.txt", b"tegula-tuning 1", "tegula tune 8x8x8 --device cpu"),
        ("checkpoint-1.safetensors", b"tegula 1", "tegula dequantize {} -o back.safetensors"),
        ("bench-1.json", b'"format_version": 1', "plot {}"),
        ("model-fp64-1.json", b'"format_version": 1', "plot {}"),
        ("candidates-1.json", b'"format_version": 1', "tegula-bench fit {}"),
    ],
)
def test_a_file_of_a_later_version_is_refused(name, version, command):
    later = with_next_version(name, version, version[:-1] + b"2")
    if name.startswith("tuning"):
        Path(later).rename("tuning.txt")
    assert "version" in run(*command.format(later).split(), status=2)
