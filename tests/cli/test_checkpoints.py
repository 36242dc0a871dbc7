import json
import os
import pty
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from program import PROGRAM, files_here
from tegula import Quantized, dequantize, quantize
from tegula.torch import accelerate

CPU = ("--device", "cpu")
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


@pytest.fixture
def model(tegula):
    torch.manual_seed(0)
    tensors = {
        "up.weight": torch.randn(6, 70).bfloat16(),
        "experts.weight": torch.randn(2, 33, 64).half(),
        "embed.weight": torch.randn(40, 33),
        "experts.bias": torch.randn(2, 64),
        "up.weight_scale_inv": torch.randn(2, 64),
        "norm.weight": torch.randn(65).bfloat16(),
        "positions": torch.arange(3).view(1, 3),
        "mask": torch.tensor([True]),
        "empty": torch.empty(0, 64),
    }
    save_file(tensors, "in.safetensors", {"format": "pt"})
    return tensors


def metadata_of(path):
    with safe_open(path, "pt") as file:
        return file.metadata()


def convert(tegula, command, source, target, *options, **limits):
    report = tegula.report(command, f"{source}.safetensors", "-o", f"{target}.safetensors", *CPU, *options, **limits)
    return {one["name"]: one for one in report["tensors"]}, load_file(f"{target}.safetensors"), report["notes"]


@pytest.mark.parametrize(("format", "axis"), [("mxfp4", -1), ("nvfp4", -1), ("mxfp8", -2), ("mxfp6_e3m2", 1)])
def test_there_and_back(tegula, model, format, axis):
    lines, stored, _ = convert(tegula, "quantize", "in", "q", "--format", format, f"--axis={axis}")
    _, back, _ = convert(tegula, "dequantize", "q", "back")

    converted = {name for name, line in lines.items() if not line["kept"]}
    assert converted == {"experts.weight", "embed.weight"} | ({"up.weight"} if axis != -2 else set())
    assert metadata_of("q.safetensors") == {"format": "pt"}
    assert metadata_of("back.safetensors") == {"format": "pt"}
    assert back.keys() == model.keys()
    for name, tensor in model.items():
        if name not in converted:
            assert torch.equal(stored[name], tensor)
            assert torch.equal(back[name], tensor)
            continue
        q = quantize(tensor, format, axis=axis)
        parts = stored[f"{name}_blocks"], stored[f"{name}_scales"]
        read = Quantized(*parts, format, shape=tensor.shape, axis=axis, tensor_scale=stored.get(f"{name}_tensor_scale"))
        assert torch.equal(read.codes, q.codes)
        words = bytes(stored[f"{name}_format"]).decode().split()
        assert words[:3] + words[4:] == ["tegula", "1", format, str(axis % tensor.ndim), str(tensor.shape[axis])]
        assert not parts[0].flatten(-2)[..., q.codes.shape[-1] :].any()
        assert torch.equal(dequantize(read), dequantize(q))
        assert torch.equal(back[name], dequantize(q, tensor.dtype))
        errors = dequantize(q).double() - tensor
        assert lines[name]["relative_error"] == pytest.approx(errors.norm() / tensor.double().norm())
        assert lines[name]["largest_error"] == errors.abs().max()


def test_it_prints_each_tensor_and_keeps_those_that_are_named(tegula, model):
    done = tegula.run(
        "quantize",
        "in.safetensors",
        "-o",
        "q.safetensors",
        "--format",
        "mxfp8",
        "--keep",
        "embed*",
        "--rule",
        "rceil",
        *CPU,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "embed.weight: kept as float32; --keep names it\n" in done.stdout
    assert "positions: kept as I64; " in done.stdout
    assert "up.weight: 6x70 bfloat16 to mxfp8; relative error 0.02" in done.stdout
    assert torch.equal(
        load_file("q.safetensors")["up.weight_scales"], quantize(model["up.weight"], "mxfp8", rule="rceil").scales
    )


def test_an_accelerated_model_loads_it(tegula):
    saved, other = (torch.nn.Sequential(torch.nn.Linear(70, 6), torch.nn.Linear(6, 2)) for _ in range(2))
    save_file(saved.state_dict(), "in.safetensors")
    stored = convert(tegula, "quantize", "in", "q", "--format", "nvfp4")[1]
    accelerate(other, weights="nvfp4").load_state_dict(stored)
    x = torch.randn(2, 70)
    assert torch.equal(other(x), accelerate(saved, weights="nvfp4")(x))


@pytest.mark.parametrize(("format", "axis"), [("mxfp8", 0), ("mxfp6", 1)])
def test_an_accelerated_model_refuses_another_axis_or_format_of_the_same_shape(tegula, format, axis):
    save_file(torch.nn.Linear(64, 64).state_dict(), "in.safetensors")
    stored = convert(tegula, "quantize", "in", "q", "--format", format, f"--axis={axis}")[1]
    with pytest.raises(RuntimeError, match=f"stored as 'tegula 1 {format} F32 {axis} 64', and this layer is"):
        accelerate(torch.nn.Linear(64, 64), weights="mxfp8").load_state_dict(stored)


@pytest.mark.parametrize("format", ["mxfp4", "mxfp8", "nvfp4"])
def test_it_reads_an_accelerated_models_state_dict(tegula, format):
    layer = accelerate(torch.nn.Linear(40, 8).half(), weights=format)
    save_file(layer.state_dict(), "in.safetensors")
    _, back, notes = convert(tegula, "dequantize", "in", "back")
    torch.testing.assert_close(back, {"weight": layer.weight, "bias": layer.bias}, rtol=0, atol=0)
    assert notes == []


@pytest.mark.parametrize("mark", "_.")
def test_both_read_gpt_oss(tegula, mark):
    blocks, scales = (
        torch.randint(256, (2, 5, 3, 16), dtype=torch.uint8),
        torch.randint(118, 135, (2, 5, 3), dtype=torch.uint8),
    )
    save_file({f"mlp{mark}blocks": blocks, f"mlp{mark}scales": scales, "other": torch.ones(2, 32)}, "oss.safetensors")
    codes = torch.stack([blocks & 15, blocks >> 4], -1).flatten(-2).long()
    values = (E2M1[codes] * 2.0 ** (scales[..., None] - 127.0)).flatten(-2)

    assert torch.equal(convert(tegula, "dequantize", "oss", "a")[1]["mlp"], values.bfloat16())
    lines, same, notes = convert(tegula, "quantize", "oss", "b", "--format", "mxfp4")
    assert "they are read as gpt-oss's, in mxfp4" in notes[0]
    assert lines["mlp"]["kept"] == "it has this format"
    assert torch.equal(same[f"mlp{mark}blocks"], blocks)
    assert "mlp_format" not in same
    assert convert(tegula, "quantize", "b", "c", "--format", "mxfp8")[0]["mlp"]["largest_error"] == 0
    assert torch.equal(convert(tegula, "dequantize", "c", "d", "--dtype", "f32")[1]["mlp"], values)


@pytest.mark.parametrize(("shape", "axis"), [((2, (1 << 22) + 40), -1), ((2100, 2090), 0)])
def test_a_tensor_of_many_boxes(tegula, shape, axis):
    tensor = torch.randn(shape).bfloat16()
    save_file({"w": tensor}, "in.safetensors")
    convert(tegula, "quantize", "in", "q", "--format", "nvfp4", f"--axis={axis}")
    assert torch.equal(
        convert(tegula, "dequantize", "q", "back")[1]["w"], dequantize(quantize(tensor, "nvfp4", axis=axis), "bf16")
    )


def write_header(path, header, data_bytes):
    text = json.dumps(header).encode()
    with Path(path).open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(8 + len(text) + data_bytes)


def test_it_needs_less_memory_than_one_tensor_and_shows_a_terminal_its_progress(tegula):
    size = 1 << 28
    write_header("in.safetensors", {"w": {"dtype": "F32", "shape": [64, size // 256], "data_offsets": [0, size]}}, size)
    ours, terminal = pty.openpty()
    subprocess.run(
        [PROGRAM, "quantize", "in.safetensors", "-o", "q.safetensors", "--format", "mxfp4", *CPU],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (size // 2, size // 2)),
        check=True,
    )
    shown = os.read(ours, 1 << 16).decode()
    for descriptor in (ours, terminal):
        os.close(descriptor)
    assert f"\r[{'#' * 21}{'.' * 29}] 43%" in shown
    assert shown.endswith("\r\x1b[K")
    assert load_file("q.safetensors")["w_blocks"].shape == (64, size // 256 // 32, 16)


def test_it_warns_of_values_that_a_nan_takes_with_it(tegula):
    tensor = torch.ones(2, 32)
    tensor[0, 0] = -np.inf
    save_file({"mask\x1b[2J": tensor}, "in.safetensors")
    done = tegula.run("quantize", "in.safetensors", "-o", "q.safetensors", "--format", "mxfp4", *CPU)
    assert "mask\\x1b[2J: warning: 31 finite values shared a block with NaN or an infinity" in done.stderr.replace(
        "x1B", "x1b"
    )
    assert "\x1b" not in done.stdout + done.stderr


SCALES = {"w_scales": torch.zeros(2, 1, dtype=torch.uint8)}
PARTS = SCALES | {"w_blocks": torch.zeros(2, 1, 16, dtype=torch.uint8)}


@pytest.mark.parametrize(
    ("tensors", "record", "message"),
    [
        (PARTS, "2 anything", "in format version '2', and this Tegula reads 1"),
        (PARTS, "1 mxfp4 F32", "the record of 'w' is '1 mxfp4 F32'"),
        (PARTS, "1 mxfp4 F32 1 -5", "the record of 'w'"),
        (PARTS, "1 fp2 F32 1 32", "unknown format 'fp2'"),
        (
            PARTS,
            "1 mxfp4 F32 1 1000000000000",
            "'w_blocks' is 'U8' [2, 1, 16] in 32 bytes, and should be",
        ),
        (SCALES, "1 mxfp4 F32 1 32", "the tensor 'w_blocks' is missing"),
        (
            PARTS | {"w_scales": torch.zeros(3, 1, dtype=torch.uint8)},
            None,
            "the header is wrong: the tensor 'w_blocks'",
        ),
        (PARTS | {"w": torch.zeros(1)}, None, "two tensors would be named 'w'"),
        (
            {"__metadata__" + name[1:]: part for name, part in PARTS.items()},
            None,
            "'__metadata__' cannot name a tensor",
        ),
        (PARTS, f"1 mxfp4 F32 1 {2**62}", "more than 2^60 elements"),
    ],
)
def test_a_faulty_file_is_named_and_nothing_is_written(tegula, tensors, record, message):
    records = {"w_format": torch.tensor(list(f"tegula {record}".encode()), dtype=torch.uint8)} if record else {}
    save_file(tensors | records, "in.safetensors")
    assert message in tegula.error("dequantize", "in.safetensors", "-o", "out.safetensors", *CPU)
    assert files_here() == ["in.safetensors"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "q.safetensors"], "--format is required"),
        (["-o", "q.safetensors", "--format", "int4"], "unknown format 'int4'"),
        (["-o", "./in.safetensors", "--format", "mxfp4"], "this is the input"),
        (["-o", "q.npy", "--format", "mxfp4"], "must end in .safetensors"),
        (["-o", "q.safetensors", "--format", "mxfp4", "--keep", "embed"], "no tensor's whole name matches 'embed'"),
        (["-o", "q.safetensors", "--format", "nvfp4", "--rule", "rceil"], "the rules are for MX"),
    ],
)
def test_bad_arguments_are_named(tegula, model, arguments, message):
    assert message in tegula.error("quantize", "in.safetensors", *arguments, *CPU)
    assert files_here() == ["in.safetensors"]


def test_any_name_is_plain_text_in_each_report_and_is_stored_as_it_was(tegula):
    names = ["\x1b]0;title\x07", "a\nb\r", '=1+1,"x"\\', "\x7f\x9b\u202e\u2028", "nul\0", "{}%s"]
    tensors = {name: torch.ones(1, 32) for name in names} | {name + "ids": torch.arange(2) for name in names}
    save_file(tensors, "in.safetensors")
    there = "quantize", "in.safetensors", "-o", "q.safetensors", "--format", "mxfp4", *CPU
    back = "dequantize", "q.safetensors", "-o", "back.safetensors", *CPU
    for arguments in (there, back):
        lines = tegula.run(*arguments).stdout.split("\n")
        assert len(lines) == len(tensors) + 2
        assert all(line.isprintable() for line in lines)
        text = tegula.run(*arguments, "--json").stdout
        assert text.isascii()
        assert text.replace("\n", "").isprintable()
        assert {tensor["name"] for tensor in json.loads(text)["tensors"]} == set(tensors)
    assert load_file("back.safetensors").keys() == tensors.keys()
