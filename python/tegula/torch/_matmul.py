"""`torch.ops.tegula.matmul`: its shape, its gradients, and its rules for autocast, vmap and DTensor."""

import math
from typing import Any

import torch
from torch import Tensor

from .._operations import MATMUL, matmul
from ._operators import Operator


def _fake(
    a: Tensor, b: Tensor, bias: Tensor | None, out_dtype: torch.dtype | None, *_: object, out: Tensor | None = None
) -> Tensor:
    if a.dim() == 0 or b.dim() == 0:
        raise ValueError("matmul: an operand is a scalar; it must have at least one axis")
    torch._check_value(
        a.shape[-1] == b.shape[-2 if b.dim() > 1 else 0],
        lambda: f"matmul: a is {tuple(a.shape)} and b is {tuple(b.shape)}; a's columns must equal b's rows",
    )
    if a.dtype != b.dtype:
        raise TypeError(f"matmul: a is {a.dtype} and b is {b.dtype}; they must have one type")
    # A tensor with no memory among real ones brings the call here too.
    if any(other is not None and other.device != a.device for other in (b, bias)):
        raise ValueError("matmul: the tensors must be on one device")
    try:
        shape = (
            *torch.broadcast_shapes(a.shape[:-2], b.shape[:-2]),
            *a.shape[-2:-1],
            *(b.shape[-1:] if b.dim() > 1 else ()),
        )
        if bias is not None:
            bias.expand(shape)
    except RuntimeError as error:
        raise ValueError(f"matmul: the batches or the bias cannot be broadcast: {error}") from None
    return a.new_empty(shape, dtype=out_dtype or (a if out is None else out).dtype)


def _setup_context(ctx: Any, inputs: list[Any], output: Tensor) -> None:
    a, b, bias, _, ctx.alpha, _, ctx.kernel, ctx.device = inputs
    ctx.shapes = a.shape, b.shape, None if bias is None else bias.shape
    ctx.dtype = a.dtype
    ctx.save_for_backward(a if b.requires_grad else None, b if a.requires_grad else None)
    ctx.b_by_columns = b.dim() == 2 and not b.is_contiguous()


def _stacked(matrices: Tensor) -> Tensor:
    return matrices.reshape(math.prod(matrices.shape[:-1]), matrices.shape[-1])


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    # Autograd has two kinds of tensor of its own, which only the dispatcher can take.
    is_odd = grad._is_zerotensor() or torch._C._functorch.is_legacy_batchedtensor(grad)

    def product(x: Tensor, y: Tensor) -> Tensor:
        if is_odd:
            return OPERATOR.functional(x, y, None, None, ctx.alpha, 0.0, ctx.kernel, ctx.device)
        return matmul(x, y, alpha=ctx.alpha, kernel=ctx.kernel, device=ctx.device)

    a, b = ctx.saved_tensors
    a_shape, b_shape, bias_shape = ctx.shapes
    grad_a = grad_b = grad_bias = None
    if bias_shape is not None and ctx.needs_input_grad[2]:
        grad_bias = grad.sum_to_size(bias_shape)

    grad = grad.to(ctx.dtype)
    if len(b_shape) == 1:
        grad = grad.unsqueeze(-1)
    if len(a_shape) == 1:
        grad = grad.unsqueeze(-2)
    # Where one operand has no batch, the sum over the other's becomes part of the product, and is rounded once.
    if b is not None and len(a_shape) <= 2 and b.dim() > 2:
        grad_a = product(_stacked(grad.transpose(-1, -2)).t(), _stacked(b.mT)).reshape(a_shape)
    elif b is not None:
        grad_a = product(grad, b.unsqueeze(0) if b.dim() == 1 else b.mT).sum_to_size(a_shape)
    if a is not None:
        a = a.unsqueeze(0) if a.dim() == 1 else a
        if len(b_shape) <= 2:
            a, grad = _stacked(a), _stacked(grad)
        # A gradient that lies as its weight does is taken over without a copy.
        grad_b = product(grad.t(), a).t() if ctx.b_by_columns else product(a.mT, grad)
        grad_b = grad_b.squeeze(-1) if len(b_shape) == 1 else grad_b.sum_to_size(b_shape)
    return grad_a, grad_b, grad_bias


def _cast(
    dtype: torch.dtype, a: Tensor, b: Tensor, bias: Tensor | None, out_dtype: torch.dtype | None, *others: object
) -> tuple[object, ...]:
    def lowered(tensor: Tensor | None, to: torch.dtype) -> Tensor | None:
        is_eligible = tensor is not None and tensor.is_floating_point() and tensor.dtype != torch.float64
        return tensor.to(to) if tensor is not None and is_eligible else tensor

    return lowered(a, dtype), lowered(b, dtype), lowered(bias, out_dtype or dtype), out_dtype, *others


def _mapped(axes: tuple[int | None, ...], a: Tensor, b: Tensor, bias: Tensor | None, *options: object) -> Tensor:
    """The mapped axis becomes the batch's first, once the vectors are matrices and the ranks are equal."""
    a, b, bias = (
        one if one is None else one.unsqueeze(0) if axis is None else one.movedim(axis, 0)
        for one, axis in zip((a, b, bias), axes, strict=False)
    )
    has_m, has_n = a.dim() > 2, b.dim() > 2
    a, b = (a if has_m else a.unsqueeze(1)), (b if has_n else b.unsqueeze(2))
    rank = max(a.dim(), b.dim())

    def raised(tensor: Tensor, to: int) -> Tensor:
        return tensor[(slice(None), *[None] * (to - tensor.dim()))]

    if bias is not None:
        bias = raised(bias, rank - 2 + has_m + has_n)
        bias = bias if has_n else bias.unsqueeze(-1)
        bias = bias if has_m else bias.unsqueeze(-2)
        if axes[0] is None and axes[1] is None:
            a = a.expand(bias.shape[0], *a.shape[1:])
    result = OPERATOR.functional(raised(a, rank), raised(b, rank), bias, *options)
    result = result if has_m else result.squeeze(-2)
    return result if has_n else result.squeeze(-1)


def _shardings(a: Any, b: Any, bias: Any = None, *options: object) -> list[tuple[list[Any], list[Any]]]:
    """The ways to split the work over one axis of a mesh: the result's placement, and the tensors'."""
    from torch.distributed.tensor import Partial, Replicate, Shard

    # Each axis gets a name, counted from the end so that broadcasting lines them up.
    def axes_of(shape: torch.Size, own: str) -> list[object]:
        return [*range(2 - len(shape), 0), *own] if len(shape) > 1 else ["k"]

    a_axes, b_axes = axes_of(a.shape, "mk"), axes_of(b.shape, "kn")
    out_axes = [*range(2 - max(a.ndim, b.ndim), 0), *("m" * (a.ndim > 1)), *("n" * (b.ndim > 1))]
    tensors = [(a.shape, a_axes), (b.shape, b_axes)]
    if bias is not None:
        tensors.append((bias.shape, out_axes[len(out_axes) - bias.ndim :]))

    def split(axis: object) -> list[Any]:
        return [
            Shard(axes.index(axis)) if axis in axes and shape[axes.index(axis)] != 1 else Replicate()
            for shape, axes in tensors
        ]

    ways = [([Replicate()], split(None))]
    for index, axis in enumerate(out_axes):
        if any(one.is_shard() for one in split(axis)):
            ways.append(([Shard(index)], split(axis)))
    if a.shape[-1] > 1:
        # Each rank adds only its share of the bias.
        ways.append(([Partial()], split("k")[:2] + [Partial()] * (bias is not None)))
    return ways


OPERATOR = Operator(
    MATMUL,
    "Tensor a, Tensor b, Tensor? bias=None, ScalarType? out_dtype=None, Scalar alpha=1, Scalar beta=0, "
    # Inductor takes the keywords `kernel` and `device` for its own.
    "str? kernel_name=None, str? device_name=None",
    _fake,
)
OPERATOR.differentiate(_setup_context, _backward)
OPERATOR.autocast(_cast)
OPERATOR.vectorise(_mapped)
OPERATOR.shard(_shardings)
