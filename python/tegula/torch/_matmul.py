"""`torch.ops.tegula.matmul`: its shape, its gradients, and its rules for autocast, vmap and DTensor."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._operations import MATMUL
from . import _products
from ._operators import Operator
from ._products import Options


def _result_parts(a: Sequence[int], b: Sequence[int]) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    """The batch, and m and n where there are such axes."""
    if len(a) == 0 or len(b) == 0:
        raise ValueError("matmul: an operand is a scalar; it must have at least one axis")
    torch._check_value(
        a[-1] == b[-2 if len(b) > 1 else 0],
        lambda: f"matmul: a is {tuple(a)} and b is {tuple(b)}; a's columns must equal b's rows",
    )
    try:
        batch = torch.broadcast_shapes(a[:-2], b[:-2])
    except RuntimeError as error:
        raise ValueError(f"matmul: the batches cannot be broadcast: {error}") from None
    return batch, a[-2:-1], b[-1:] if len(b) > 1 else ()


def result_shape(a: Sequence[int], b: Sequence[int]) -> tuple[int, ...]:
    return tuple(extent for part in _result_parts(a, b) for extent in part)


def _fake(a: Tensor, b: Tensor, *given: Any, out: Tensor | None = None) -> Tensor:
    batch, m, n = _result_parts(a.shape, b.shape)
    options = Options(*given)
    _products.check_broadcasts("matmul", options, (*batch, *m, *n), (*batch, *(m or [1]), 1), (*batch, 1, *(n or [1])))
    return _products.fake_result("matmul", (*batch, *m, *n), (a, b), options, out)


def _setup_context(ctx: Any, inputs: list[Any], output: Tensor) -> None:
    a, b, *given = inputs
    _products.save(ctx, "matmul", (a, b), Options(*given), output)


def _stacked(matrices: Tensor) -> Tensor:
    return matrices.reshape(math.prod(matrices.shape[:-1]), matrices.shape[-1])


def _backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
    output, options, (a, b) = _products.restore(ctx)
    a_shape, b_shape, bias_shape = ctx.shapes
    needs_a, needs_b, needs_bias, *needs_scales = ctx.needs_input_grad[:5]

    # The gradients are the products with the adjoints.
    if ctx.dtype.is_complex:
        a, b = (one if one is None else one.conj() for one in (a, b))
        options = options._replace(alpha=options.alpha.conjugate())

    def product(x: Tensor, y: Tensor, how: Options) -> Any:
        return _products.run_in_backward(OPERATOR, incoming, x, y, *how)

    def part(x: Tensor, y: Tensor) -> Any:
        x, y, x_scale, y_scale = _products.operands_of(x, y, ctx.dtype)
        return product(x, y, options.bare()._replace(a_scale=x_scale, b_scale=y_scale)).to(ctx.dtype)

    def as_matrices(result: Tensor) -> Tensor:
        result = result.unsqueeze(-1) if len(b_shape) == 1 else result
        return result.unsqueeze(-2) if len(a_shape) == 1 else result

    grad = _products.before_activation(incoming, output, options, lambda how: product(a, b, how))
    grad_bias = grad.sum_to_size(bias_shape) if needs_bias else None
    grad = as_matrices(grad)
    grad_scales = [
        _products.scale_terms(grad, options, name, lambda how: as_matrices(product(a, b, how))).sum_to_size(scale.shape)
        if needs
        else None
        for name, scale, needs in zip(("a_scale", "b_scale"), options.tensors[1:], needs_scales, strict=True)
    ]

    grad_a = grad_b = None
    if needs_a or needs_b:
        grad = _products.before_scales(grad, ctx.dtype, options.a_scale, options.b_scale)
    # Where one operand has no batch, the sum over the other's becomes part of the product, and is rounded once.
    if needs_a and len(a_shape) <= 2 and b.dim() > 2:
        grad_a = part(_stacked(grad.transpose(-1, -2)).t(), _stacked(b.mT)).reshape(a_shape)
    elif needs_a:
        grad_a = part(grad, b.unsqueeze(0) if b.dim() == 1 else b.mT).sum_to_size(a_shape)
    if needs_b:
        rows = a.unsqueeze(0) if a.dim() == 1 else a
        if len(b_shape) <= 2:
            rows, grad = _stacked(rows), _stacked(grad)
        # A gradient that lies as its weight does is taken over without a copy.
        by_columns = ctx.b_by_columns and len(b_shape) == 2
        grad_b = part(grad.t(), rows).t() if by_columns else part(rows.mT, grad)
        grad_b = grad_b.squeeze(-1) if len(b_shape) == 1 else grad_b.sum_to_size(b_shape)
    return grad_a, grad_b, grad_bias, *grad_scales


def _cast(dtype: torch.dtype, a: Tensor, b: Tensor, *given: Any) -> tuple[object, ...]:
    a, b, options = _products.lowered(dtype, a, b, Options(*given))
    return a, b, *options


def _mapped(axes: tuple[int | None, ...], *given: Any) -> Tensor:
    """The mapped axis becomes the batch's first, once the vectors are matrices and the ranks are equal."""
    tensors: list[Any] = [
        one if one is None else one.unsqueeze(0) if axis is None else one.movedim(axis, 0)
        for one, axis in zip(given[:5], axes, strict=False)
    ]
    a, b, bias, *scales = tensors
    has_m, has_n = a.dim() > 2, b.dim() > 2
    a, b = (a if has_m else a.unsqueeze(1)), (b if has_n else b.unsqueeze(2))
    rank = max(a.dim(), b.dim())

    def raised(tensor: Any, to: int = rank) -> Any:
        return None if tensor is None else tensor[(slice(None), *[None] * (to - tensor.dim()))]

    if bias is not None:
        bias = raised(bias, rank - 2 + has_m + has_n)
        bias = bias if has_n else bias.unsqueeze(-1)
        bias = bias if has_m else bias.unsqueeze(-2)
    if axes[0] is None and axes[1] is None:
        count = next(one.shape[0] for one, axis in zip(tensors, axes, strict=False) if axis is not None)
        a = a.expand(count, *a.shape[1:])
    result: Tensor = OPERATOR.functional(raised(a), raised(b), bias, *map(raised, scales), *given[5:])
    result = result if has_m else result.squeeze(-2)
    return result if has_n else result.squeeze(-1)


def _shardings(a: Any, b: Any, *given: Any) -> list[tuple[list[Any], list[Any]]]:
    batch = range(2 - max(a.ndim, b.ndim), 0)
    out_axes = [*batch, *("m" * (a.ndim > 1)), *("n" * (b.ndim > 1))]
    operands: list[tuple[Any, _products.Axes]] = [(a, [*batch, *"mk"]), (b, [*batch, *"kn"] if b.ndim > 1 else ["k"])]
    return _products.shardings(operands, Options(*given), (out_axes, [*batch, *"mn"], [*batch, *"mn"]), out_axes)


OPERATOR = Operator(MATMUL, f"Tensor a, Tensor b, {_products.SCHEMA}", _fake)
OPERATOR.differentiate(_setup_context, _backward)
OPERATOR.autocast(_cast)
OPERATOR.vectorise(_mapped)
OPERATOR.shard(_shardings)
