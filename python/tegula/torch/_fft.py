"""`torch.ops.tegula.fftn` and `ifftn`: their shapes and their gradients."""

from typing import Any

import torch
from torch import Tensor

from .. import _fft
from ._operators import Operator

_PARAMETERS = (
    'Tensor x, int[]? axes=None, str norm="backward", str method="auto", str? kernel_name=None, str? device_name=None'
)
_MIRRORED = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _fake(x: Tensor, *_: Any, out: Tensor | None = None) -> Tensor:
    if x.dtype not in (torch.complex128, torch.float64):
        raise TypeError(f"x is {x.dtype}; a transform takes complex128 or float64")
    return x.new_empty(x.shape, dtype=torch.complex128)


def _save(ctx: Any, inputs: list[Any], output: Tensor) -> None:
    ctx.is_real, ctx.options = not inputs[0].is_complex(), inputs[1:]


def _adjoint_by(opposite: Operator) -> Any:
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor]:
        axes, norm, *rest = ctx.options
        whole = opposite.call_plainly((grad, axes, _MIRRORED[norm], *rest))
        return (whole.real if ctx.is_real else whole,)

    return backward


def _mapped_by(operator: Operator) -> Any:
    def rule(mapped: tuple[int, ...], x: Tensor, axes: list[int] | None, *rest: Any) -> Any:
        rank = x.dim() - 1
        if axes is not None and any(not -rank <= axis < rank for axis in axes):
            raise ValueError(f"{operator.name}: x has {rank} axes, so not the axes {tuple(axes)}")
        moved = [1 + axis % rank for axis in (range(rank) if axes is None else axes)]
        return operator.functional(x.movedim(mapped[0], 0), moved, *rest)

    return rule


FFTN = Operator(_fft.FFTN, _PARAMETERS, _fake)
IFFTN = Operator(_fft.IFFTN, _PARAMETERS, _fake)
FFTN.differentiate(_save, _adjoint_by(IFFTN))
IFFTN.differentiate(_save, _adjoint_by(FFTN))
FFTN.vectorise(_mapped_by(FFTN))
IFFTN.vectorise(_mapped_by(IFFTN))
