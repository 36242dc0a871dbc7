"""Fourier transforms of doubles, in integer arithmetic."""

from collections.abc import Sequence
from typing import TypeVar

from . import _native
from ._frameworks import Operation, framework_of, listed

A = TypeVar("A")

FFTN = Operation("fftn", _native.fftn)
IFFTN = Operation("ifftn", _native.ifftn)


def fftn(
    x: A,
    *,
    axes: int | Sequence[int] | None = None,
    norm: str | None = "backward",
    method: str = "auto",
    out: A | None = None,
    kernel: str | None = None,
    device: object = None,
) -> A:
    """`numpy.fft.fftn`, with no FP64 instruction. With a method named, every device gives the same bits.

    Args:
        x: complex128 or float64, of any lengths and strides. The result is complex128.
        axes: One to three; by default all. The others are a batch.
        norm: Which direction is divided by the number of points: "backward" or "forward". "ortho" divides both by its
            root.
        method: "fixed" for butterflies in 64-bit fixed point, "ozaki" for products of residues on the matrix units, or
            "auto" for the faster.
        out: Where the result goes. It may be x itself.

    >>> import numpy as np, tegula
    >>> tegula.fftn(np.array([1.0, 2.0, 3.0, 4.0]))
    array([10.+0.j, -2.+2.j, -2.+0.j, -2.-2.j])
    """
    options = (listed(axes), "backward" if norm is None else norm, method, kernel, device)
    result: A = framework_of(x).call(FFTN, out, (x,), options)
    return result


def ifftn(
    x: A,
    *,
    axes: int | Sequence[int] | None = None,
    norm: str | None = "backward",
    method: str = "auto",
    out: A | None = None,
    kernel: str | None = None,
    device: object = None,
) -> A:
    """`numpy.fft.ifftn`: the inverse of `fftn`, with the same arguments.

    >>> import numpy as np, tegula
    >>> tegula.ifftn(np.array([10, -2 + 2j, -2, -2 - 2j]))
    array([1.+0.j, 2.+0.j, 3.+0.j, 4.+0.j])
    """
    options = (listed(axes), "backward" if norm is None else norm, method, kernel, device)
    result: A = framework_of(x).call(IFFTN, out, (x,), options)
    return result
