"""Times the block formats: python bench/python/formats.py [PART OF A CASE'S NAME]

Each result is first checked against PyTorch's arithmetic on the codes. Exit status: 0; 1 for a wrong result or a void
run; 2 for bad input.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from method import Sample, replayed_sample_of, report, sample_of

import tegula

E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]


class Trial(NamedTuple):
    is_right: bool
    kernel: str
    ours: Sample
    peer: Sample


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def values_of(q: tegula.Quantized) -> torch.Tensor:
    """In float32, of MXFP8 or MXFP4 along the last axis."""
    scales = q.to(scale_layout="rows").scales.view(torch.float8_e8m0fnu).float().repeat_interleave(32, -1)
    if q.format == "mxfp8":
        return q.codes.view(torch.float8_e4m3fn).float() * scales
    nibbles = torch.stack([q.codes & 15, q.codes >> 4], -1).flatten(-2)
    return torch.tensor(E2M1, device="cuda")[nibbles.int()] * scales


def is_product(result: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> bool:
    """Of bfloat16, on the first rows."""
    a, b = a[:256].double(), b.double()
    exact = a @ b.T
    return bool(
        ((result[:256] - exact).abs() <= 2**-8 * exact.abs() + a.shape[1] * 2**-23 * (a.abs() @ b.abs().T)).all()
    )


def is_mxfp8_of(q: tegula.Quantized, x: torch.Tensor) -> bool:
    blocks = x.float().unflatten(-1, (-1, 32))
    scales = 2.0 ** (blocks.abs().amax(-1, keepdim=True).frexp().exponent - 9)
    rounded = (blocks / scales).clamp(-448, 448).to(torch.float8_e4m3fn).float() * scales
    return bool(torch.equal(values_of(q), rounded.flatten(-2)))


def copy_of(x: torch.Tensor, q: tegula.Quantized) -> Sample:
    """It moves as many bytes as a conversion between the two: it copies half of them."""
    count = (x.nbytes + q.codes.nbytes + q.scales.nbytes) // 4
    # In a graph `copy_` is left to the copy engine, which is slower than a kernel.
    return replayed_sample_of(partial(torch.neg, normal(count), out=normal(count)))


def quantizing(side: int, axis: int) -> Trial:
    x = normal(side, side)
    q = tegula.quantize(x, "mxfp8", axis=axis, scale_layout="blackwell")
    kernel = tegula.explain(tegula.quantize, x, "mxfp8", out=q).kernel
    ours = replayed_sample_of(partial(tegula.quantize, x, "mxfp8", out=q))
    return Trial(is_mxfp8_of(q, x.movedim(axis, -1)), kernel, ours, copy_of(x, q))


def quantizing_to_fp4(side: int, format: str) -> Trial:
    """It is checked against the CPU's. NVFP4's time has the pass that finds its tensor scale."""
    x = normal(side, side)
    q = tegula.quantize(x, format, scale_layout="blackwell")
    is_right = torch.equal(tegula.dequantize(q).cpu(), tegula.dequantize(tegula.quantize(x.cpu(), format)))
    kernel = tegula.explain(tegula.quantize, x, format, out=q).kernel
    return Trial(is_right, kernel, replayed_sample_of(partial(tegula.quantize, x, format, out=q)), copy_of(x, q))


def dequantizing(side: int, axis: int = 1, dtype: str = "bfloat16") -> Trial:
    q = tegula.quantize(normal(side, side), "mxfp8", axis=axis, scale_layout="blackwell")
    x = tegula.dequantize(q, dtype)
    kernel = tegula.explain(tegula.dequantize, q, out=x).kernel
    ours = replayed_sample_of(partial(tegula.dequantize, q, out=x))
    return Trial(torch.equal(x.float().movedim(axis, -1), values_of(q)), kernel, ours, copy_of(x, q))


def in_turn(launches: list[Callable[[], object]]) -> Sample:
    turns = itertools.cycle(launches)
    return replayed_sample_of(lambda: next(turns)())


def decode(m: int, format: str, n: int = 14336, k: int = 4096) -> Trial:
    """Twenty sets of weights take turns, so that none is still in L2."""
    a, weights = normal(m, k), [normal(n, k) for _ in range(20)]
    codes = [tegula.quantize(one, format) for one in weights]
    out = tegula.matmul(a, codes[0].T)
    is_right = is_product(out, a, values_of(codes[0]))
    ours = in_turn([partial(tegula.matmul, a, one.T, out=out) for one in codes])
    peer = in_turn([partial(torch.mm, a, one.T, out=out) for one in weights])
    return Trial(is_right, tegula.explain(tegula.matmul, a, codes[0].T).kernel, ours, peer)


def codes_by_codes(side: int) -> Trial:
    a, b = normal(side, side), normal(side, side)
    x, y = tegula.quantize(a, "mxfp8"), tegula.quantize(b, "mxfp8")
    out = tegula.matmul(x, y.T)
    is_right = is_product(out, values_of(x), values_of(y))
    ours, peer = partial(tegula.matmul, x, y.T, out=out), partial(torch.mm, a, b.T, out=out)
    return Trial(is_right, tegula.explain(tegula.matmul, x, y.T).kernel, sample_of(ours), sample_of(peer))


def epilogue(side: int, activation: str | None) -> Trial:
    a, b = normal(side, side), normal(side, side).T
    bias = normal(side) if activation else None
    layer = partial(tegula.matmul, a, b, bias=bias, activation=activation)
    plain, q = layer(), tegula.quantize(a, "mxfp8", scale_layout="blackwell")
    exact = layer(out_dtype=torch.float32, bias=None if bias is None else bias.float(), batch_invariant=True)
    kernel = tegula.explain(tegula.matmul, a, b, out=q, bias=bias, activation=activation).kernel
    return Trial(
        is_mxfp8_of(layer(out=q), exact), kernel, sample_of(partial(layer, out=q)), sample_of(partial(layer, out=plain))
    )


def cases() -> Iterator[tuple[str, Callable[[], Trial]]]:
    yield "quantize 8192x8192 to mxfp8, against a copy", partial(quantizing, 8192, 1)
    yield "quantize 8192x8192 to mxfp8 down its columns, against a copy", partial(quantizing, 8192, 0)
    yield "dequantize 8192x8192 from mxfp8, against a copy", partial(dequantizing, 8192)
    yield "dequantize 8192x8192 from mxfp8 down its columns, against a copy", partial(dequantizing, 8192, 0)
    yield "dequantize 8192x8192 from mxfp8 to float32, against a copy", partial(dequantizing, 8192, 1, "float32")
    for format in ("mxfp4", "nvfp4"):
        yield f"quantize 8192x8192 to {format}, against a copy", partial(quantizing_to_fp4, 8192, format)
    for format, m in itertools.product(("mxfp4", "mxfp8"), (1, 2, 4, 8, 16)):
        yield f"decode {m}x14336x4096 by {format}, against cuBLAS in bf16", partial(decode, m, format)
    for m, n, k in ((64, 14336, 4096), (256, 14336, 4096), (1, 4096, 14336), (1, 4096, 4096)):
        yield f"decode {m}x{n}x{k} by mxfp4, against cuBLAS in bf16", partial(decode, m, "mxfp4", n, k)
    yield "mxfp8 by mxfp8 8192, against cuBLAS in bf16", partial(codes_by_codes, 8192)
    for activation in (None, "gelu_tanh"):
        yield (
            f"epilogue 4096 with {activation or 'nothing'}, against our plain one",
            partial(epilogue, 4096, activation),
        )


def main() -> int:
    if len(sys.argv) > 2 or not torch.cuda.is_available():
        print(__doc__, file=sys.stderr)
        return 2
    torch.manual_seed(0)
    status = 0
    for name, make in cases():
        if "".join(sys.argv[1:]) not in name:
            continue
        trial = make()
        if not trial.is_right:
            print(f"{name}: the result is WRONG")
        status |= not (trial.is_right and report(f"{name}, by {trial.kernel}", trial.ours, trial.peer))
    return status


if __name__ == "__main__":
    sys.exit(main())
