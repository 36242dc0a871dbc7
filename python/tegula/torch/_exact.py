"""`torch.ops.tegula.sum`, `dot`, `spmv` and `stencil`: their shapes and their gradients. Autocast leaves them alone."""

import itertools
from typing import Any

import torch
from torch import Tensor

from .. import _exact
from ._operators import Operator

_PLACEMENT = "str? kernel_name=None, str? device_name=None"


def _result(name: str, shape: Any, first: Tensor, *others: Tensor) -> Tensor:
    if first.dtype not in (torch.float32, torch.float64) or any(one.dtype != first.dtype for one in others):
        raise TypeError(f"{name}: the tensors must all be float32, or all float64")
    if any(one.device != first.device for one in others):
        raise ValueError(f"{name}: the tensors must be on one device")
    return first.new_empty(shape)


def _kept(shape: torch.Size, axes: list[int] | None) -> list[int | None]:
    """None for each axis that is summed."""
    if axes is not None and any(not -len(shape) <= axis < len(shape) for axis in axes):
        raise ValueError(f"sum: x is {tuple(shape)}, so it has no axes {tuple(axes)}")
    return [None if axes is None or i in axes or i - len(shape) in axes else extent for i, extent in enumerate(shape)]


def _fake_sum(x: Tensor, axes: list[int] | None, keepdims: bool, *_: Any, out: Tensor | None = None) -> Tensor:
    return _result("sum", [1 if one is None else one for one in _kept(x.shape, axes) if keepdims or one is not None], x)


def _save_shape(ctx: Any, inputs: list[Any], output: Tensor) -> None:
    ctx.shape, ctx.axes = inputs[0].shape, inputs[1]


def _sum_backward(ctx: Any, grad: Tensor) -> tuple[Tensor]:
    return (grad.reshape([1 if one is None else one for one in _kept(ctx.shape, ctx.axes)]).expand(ctx.shape),)


def _fake_dot(x: Tensor, y: Tensor, *_: Any, out: Tensor | None = None) -> Tensor:
    torch._check_value(x.dim() == 1 and x.shape == y.shape, lambda: "dot: x and y must be vectors of one length")
    return _result("dot", (), x, y)


def _save_all(ctx: Any, inputs: list[Any], output: Tensor) -> None:
    ctx.save_for_backward(*(one for one in inputs if isinstance(one, Tensor)))
    ctx.options = [one for one in inputs if not isinstance(one, Tensor)]


def _dot_backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
    x, y = ctx.saved_tensors
    return grad * y, grad * x


def _fake_spmv(
    x: Tensor,
    values: Tensor,
    _starts: Tensor,
    _col_indices: Tensor,
    rows: int,
    cols: int,
    *_: Any,
    out: Tensor | None = None,
) -> Tensor:
    torch._check_value(x.shape == (cols,), lambda: f"spmv: x must be a vector of {cols}")
    return _result("spmv", (rows,), x, values)


def _spmv_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
    x, values, starts, columns = ctx.saved_tensors
    rows, cols, alpha = ctx.options[:3]
    row_of = torch.repeat_interleave(starts.diff(), output_size=values.shape[0])
    grad_x = None
    if ctx.needs_input_grad[0]:
        # The transpose, so that this gradient is exact too.
        ordered, order = columns.sort()
        column_starts = torch.searchsorted(ordered, torch.arange(cols + 1, dtype=columns.dtype, device=columns.device))
        transpose = values[order], column_starts, row_of[order], cols, rows
        grad_x = SPMV.call_plainly((grad, *transpose, alpha, 0, False, None, ctx.options[-1]))
    return grad_x, alpha * grad[row_of] * x[columns] if ctx.needs_input_grad[1] else None


def _fake_stencil(grid: Tensor, weights: Tensor, *_: Any, out: Tensor | None = None) -> Tensor:
    if not 1 <= grid.dim() == weights.dim() <= 3:
        raise ValueError("stencil: the grid and the weights must both have one, two or three axes")
    return _result("stencil", grid.shape, grid, weights)


def _stencil_backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
    grid, weights = ctx.saved_tensors
    boundary, _, device = ctx.options
    axes = list(range(grid.dim()))
    grad_grid = (
        _exact.stencil(grad, weights.flip(axes), boundary=boundary, device=device) if ctx.needs_input_grad[0] else None
    )
    if not ctx.needs_input_grad[1]:
        return grad_grid, None

    def seen_by(steps: tuple[int, ...]) -> Tensor:
        if boundary == "periodic":
            return grid.roll([-step for step in steps], axes)
        return torch.nn.functional.pad(grid, [2, 2] * grid.dim())[
            tuple(slice(2 + step, 2 + step + extent) for step, extent in zip(steps, grid.shape, strict=True))
        ]

    all_steps = itertools.product(*(range(-(width // 2), width // 2 + 1) for width in weights.shape))
    sums = [_exact.dot(grad.flatten(), seen_by(steps).flatten(), device=device) for steps in all_steps]
    return grad_grid, torch.stack(sums).reshape(weights.shape)


SUM = Operator(_exact.SUM, f"Tensor x, int[]? axis=None, bool keepdims=False, {_PLACEMENT}", _fake_sum)
SUM.differentiate(_save_shape, _sum_backward)
DOT = Operator(_exact.DOT, f"Tensor x, Tensor y, {_PLACEMENT}", _fake_dot)
DOT.differentiate(_save_all, _dot_backward)
SPMV = Operator(
    _exact.SPMV,
    "Tensor x, Tensor values, Tensor row_starts, Tensor col_indices, SymInt rows, SymInt cols, Scalar alpha=1, "
    f"Scalar beta=0, bool validate=False, {_PLACEMENT}",
    _fake_spmv,
)
SPMV.differentiate(_save_all, _spmv_backward)
STENCIL = Operator(_exact.STENCIL, f'Tensor grid, Tensor weights, str boundary="zero", {_PLACEMENT}', _fake_stencil)
STENCIL.differentiate(_save_all, _stencil_backward)
