"""Reference vectors from ml_dtypes, gfloat and torchao, bit for bit."""

import csv
import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from blocks import DEVICES, packed, unpacked

import tegula

FOLDER = Path(os.environ.get("TEGULA_SHARED_DATA", Path(__file__).resolve().parents[4] / "shared/data")) / "mx"
FORMATS = {"e4m3": "mxfp8", "e5m2": "mxfp8_e5m2", "e2m3": "mxfp6", "e3m2": "mxfp6_e3m2", "e2m1": "mxfp4"}
LARGEST = {"e4m3": 448, "e5m2": 57344, "e2m3": 7.5, "e3m2": 28, "e2m1": 6}

pytestmark = pytest.mark.parametrize("device", DEVICES)


def table(name):
    if not FOLDER.is_dir():
        pytest.skip(f"{FOLDER} is absent; TEGULA_SHARED_DATA names the folder of shared data")
    with (
        FOLDER / f"{name.replace('e4m3', 'e4m3fn') if name.startswith(('decode', 'round')) else name}.csv"
    ).open() as file:
        return list(csv.DictReader(file))


def floats(rows, column="f32"):
    words = [[0x7FC00000 if word == "nan" else int(word, 16) for word in row[column].split()] for row in rows]
    return np.array(words, np.uint32).view(np.float32)


def octets(rows, column):
    return np.array([list(bytes.fromhex(row[column])) for row in rows], np.uint8)


def assert_same_floats(got, expected):
    np.testing.assert_array_equal(np.isnan(got), np.isnan(expected))
    np.testing.assert_array_equal(*(np.where(np.isnan(one), 0, one).view(np.uint32) for one in (got, expected)))


def dequantized(codes, scales, format, device):
    return tegula.dequantize(tegula.Quantized(codes, scales, format, shape=codes.shape), device=device)


@pytest.mark.parametrize("element", FORMATS)
def test_every_code_has_its_value(element, device):
    rows = table(f"decode_{element}")
    codes = octets(rows, "code")
    assert_same_floats(dequantized(codes, np.full_like(codes, 127), FORMATS[element], device), floats(rows))


def test_every_scale_has_its_value(device):
    rows = table("decode_e8m0")
    scales = octets(rows, "code")
    assert_same_floats(dequantized(np.full_like(scales, 0x38), scales, "mxfp8", device), floats(rows))


@pytest.mark.parametrize("element", FORMATS)
def test_a_code_times_a_scale(element, device):
    rows = [row for row in table("dequantise") if row["format"].endswith(element)]
    assert_same_floats(dequantized(octets(rows, "code"), octets(rows, "scale"), FORMATS[element], device), floats(rows))


@pytest.mark.parametrize("element", FORMATS)
def test_elements_round_and_saturate(element, device):
    """Beside the largest value, an element gets the scale 1, unless it is in a higher binade."""
    rows = table(f"round_{element}")
    x = floats(rows)[:, 0]
    fits = abs(x) < 2.0 ** np.frexp(LARGEST[element])[1]
    blocks = np.zeros((fits.sum(), 32), np.float32)
    blocks[:, 0], blocks[:, 1] = x[fits], LARGEST[element]
    q = tegula.quantize(blocks, FORMATS[element], device=device)
    assert (q.scales == 127).all()
    assert (abs(x[fits]) > LARGEST[element]).any()
    expected = octets(list(itertools.compress(rows, fits)), "saturating")[:, 0]
    np.testing.assert_array_equal(unpacked(q.codes, q.format, 32)[:, 0], expected)


@pytest.mark.parametrize("element", FORMATS)
@pytest.mark.parametrize(("rule", "column"), [("floor", "floor"), ("rceil", "ceil")])
@pytest.mark.parametrize("order", ["C", "F"])
def test_blocks(element, rule, column, order, device):
    rows = table(f"blocks_{FORMATS[element][:5]}_{element}")
    q = tegula.quantize(np.asarray(floats(rows), order=order), FORMATS[element], rule=rule, device=device)
    np.testing.assert_array_equal(q.scales, octets(rows, f"{column}_scale"))
    np.testing.assert_array_equal(q.codes, packed(octets(rows, f"{column}_codes"), q.format))


def test_nvfp4_blocks(device):
    for _, group in itertools.groupby(table("blocks_nvfp4"), lambda row: row["tensor"]):
        rows = list(group)
        q = tegula.quantize(floats(rows), "nvfp4", device=device)
        assert q.tensor_scale == floats(rows, "tensor_scale_f32")[0, 0]
        np.testing.assert_array_equal(q.scales, octets(rows, "scale"))
        np.testing.assert_array_equal(q.codes, octets(rows, "packed"))


@pytest.mark.parametrize("name", ["128x4", "128x4_segments", "128x4_pad8", "cdna4"])
def test_layouts(name, device, rng):
    layout = "cdna4" if name == "cdna4" else "blackwell"
    for (sizes, blocks, total), group in itertools.groupby(table(f"layout_{name}"), lambda row: list(row.values())[:3]):
        sizes, listed = [int(size) for size in sizes.split()], list(group)
        rows = [int(row["row"]) for row in listed]
        places = np.array([row["offsets"].split() for row in listed], int)
        ends = np.cumsum(sizes, dtype=np.int32) if "segments" in name else None
        scales = rng.integers(1, 240, (sum(sizes), int(blocks)), np.uint8)
        x = np.repeat(np.ldexp(np.float32(256), scales.astype(int) - 127), 32, 1)
        q = tegula.quantize(x, "mxfp8", scale_layout=layout, group_ends=ends, device=device)
        if "pad8" not in name:
            np.testing.assert_array_equal(q.scales.ravel()[places], scales[rows])
            assert np.count_nonzero(q.scales.ravel()[: int(total)]) == np.count_nonzero(q.scales) == scales.size
            assert ends is not None or q.scales.size == int(total)

        theirs = np.full(int(total), 255, np.uint8)
        theirs[places] = scales[rows]
        imported = tegula.Quantized(q.codes, theirs, "mxfp8", scale_layout=layout, group_ends=ends)
        np.testing.assert_array_equal(imported.to(scale_layout="rows").scales[rows], scales[rows])
        assert np.count_nonzero(imported.scales) == scales.size
