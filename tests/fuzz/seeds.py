"""Where each fuzzer starts, and the words that it may put in. A header is on one line, and the fuzzer frames it."""

import json
import math

REALS = ["1e308", "1e999", "5e-324", "-0.0", "nan", "inf", "1D3"]
TYPE_BYTES = {"U8": 1, "I8": 1, "F8_E4M3": 1, "F16": 2, "BF16": 2, "F32": 4, "I32": 4, "F64": 8, "I64": 8}


def npy(descr: str, shape: tuple[int, ...], size: int, *, fortran: bool = False) -> bytes:
    return f"{ {'descr': descr, 'fortran_order': fortran, 'shape': shape} }\n".encode() + bytes(range(size))


def safetensors(tensors: dict[str, tuple[str, list[int]]], metadata: dict[str, str] | None = None) -> bytes:
    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    end = 0
    for name, (dtype, shape) in tensors.items():
        start, end = end, end + math.prod(shape) * TYPE_BYTES[dtype]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    return json.dumps(header, separators=(",", ":")).encode() + b"\n" + bytes(end)


def quantized(record: str | None, scales: list[int], block_bytes: int = 16) -> bytes:
    """Without a record it is gpt-oss's."""
    parts = {"w_blocks": ("U8", [*scales, block_bytes]), "w_scales": ("U8", scales)}
    if record and record.startswith("nvfp4"):
        parts["w_tensor_scale"] = ("F32", [])
    if not record:
        return safetensors(parts)
    # The last tensor has the file's last bytes.
    return safetensors(parts | {"w_format": ("U8", [48])})[:-48] + f"tegula 1 {record}".ljust(48).encode()


def matrix_market(kind: str, body: str) -> bytes:
    return f"%%MatrixMarket matrix {kind}\n% note\n{body}\n".encode()


SEEDS = {
    "npy": [
        npy("<f4", (2, 3), 24),
        npy(">f8", (2, 2), 32, fortran=True),
        npy("<c16", (0,), 0),
        npy(">c8", (), 8),
        npy("<u8", (1, 0, 2), 0),
        npy(">i2", (3,), 6),
        npy("|b1", (2, 1), 2),
        b"\x93NUMPY\2\0\x37\0\0\0" + npy("<f2", (), 2),
    ],
    "safetensors": [
        safetensors({"w": ("F32", [2, 2])}),
        safetensors({"w": ("F8_E4M3", [0, 3])}),
        safetensors({"é\n": ("BF16", []), "w": ("I8", [3]), "ids": ("I64", [1])}, {"format": "pt"}),
    ],
    "checkpoint": [
        safetensors({"w": ("BF16", [2, 3]), "ids": ("I64", [1]), "none": ("F32", [0, 4])}, {"format": "pt"}),
        quantized("mxfp4 F32 1 32", [2, 1]),
        quantized("mxfp8 F16 0 1", [0, 1], 32),
        quantized("nvfp4 BF16 0 17", [1, 2], 8),
        quantized(None, [1, 1]),
        quantized(None, [0, 1]),
        quantized(None, [0, 1]).replace(b"w_", b"__metadata___"),
    ],
    "matrix_market": [
        matrix_market("array real general", "2 2\n1\n2.5\n-3e1\n4"),
        matrix_market("array integer skew-symmetric", "3 3\n1\n2\n3"),
        matrix_market("coordinate real symmetric", "3 3 3\n1 1 1.5\n3 1 2\n3 1 1D-2"),
        matrix_market("coordinate pattern general", "2 3 1\n1 3"),
    ],
    "csv": [
        b"1,2.5\r\n-3e1,nan\r\n",
        b'Title\n\n;a;b\nx;"1.234,5";2\ny;3;4,5 # note\n',
        b"sep=|\n||a|b\n||1|2\n|||\n||3|4\n",
        b"# note\n1 2\t3\n4  5 6\n",
        b",0,1\n0,0.5,'1,000.5'\n1,2.5,3.5\n",
        "x\n1\u00a0000\n\n\u22122\n".encode("utf-16"),
        "1\t2\n".encode("utf-32"),
    ],
    "tuning": [b"tegula-tuning 1\n# note\nGPU (132)\t0.1.0\tmatmul 8x8x8\tkernel\t25.3\nCPU (2)\t0.1.0\tp\tk\t1e+06\n"],
}

JSON_WORDS = [*TYPE_BYTES, "__metadata__", "\\u0000", "\\u001b", "\\u202e", "null", "[]", "{}", ",0", ",1"]
WORDS = {
    "npy": ["c16", "u8", "i8", "True", "L", ", 1", ", 0"],
    "safetensors": JSON_WORDS,
    "checkpoint": [*JSON_WORDS, "_blocks", ".blocks", "_scales", ".scales", "mxfp6", "_format", "tegula 1 "],
    "matrix_market": [*REALS, "symmetric", "hermitian"],
    "csv": [*REALS, "sep=", "Total", "#N/A", "Unnamed: 0", "2024-01-31", "\u00a0", "\u200b", "\ufeff", '""'],
    "tuning": [*REALS, "1.7976931348623157e308", "\ufeff", "\r\n"],
}
