"""`torch.ops.tegula.grouped_matmul`: its shape, its gradients, and its rules for autocast and DTensor."""

import itertools
from typing import Any

import torch
from torch import Tensor

from .._operations import GROUPED_MATMUL, grouped_matmul, matmul
from . import _products
from ._operators import Operator, shard
from ._products import Options


def _compute_by_groups(
    x: Tensor, y: Tensor, group_ends: Tensor, dtype: torch.dtype, alpha: float, device_name: str | None
) -> Tensor:
    """alpha·xᵀ@y over the rows of each group, in `dtype`. It waits for the ends, and queues a product for each."""
    result = _fake_by_groups(x, y, group_ends, dtype)
    bounds = [0, *group_ends.tolist()]
    if bounds != sorted(bounds) or bounds[-1] > x.shape[0]:
        return result.fill_(torch.nan)
    for out, (first, end) in zip(result, itertools.pairwise(bounds), strict=True):
        a, a_scale = _products.narrowed(x[first:end].mT, dtype, -1)
        b, b_scale = _products.narrowed(y[first:end], dtype, -2)
        matmul(a, b, out=out, alpha=alpha, a_scale=a_scale, b_scale=b_scale, device=device_name)
    return result


def _fake_by_groups(x: Tensor, y: Tensor, group_ends: Tensor, dtype: torch.dtype, *_: object) -> Tensor:
    return x.new_empty((group_ends.shape[0], x.shape[1], y.shape[1]), dtype=dtype)


def _setup_by_groups(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.alpha, ctx.device = inputs[4:]


def _backward_by_groups(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    x, y, ends = ctx.saved_tensors

    def part(of: Tensor, other: Tensor, weights: Tensor) -> Tensor:
        rows, weights, scale, _ = _products.operands_of(other, weights, grad.dtype)
        wider = torch.promote_types(rows.dtype, of.dtype) if rows.element_size() > 1 else of.dtype
        options: Any = {"out_dtype": wider, "alpha": ctx.alpha, "a_scale": scale, "device": ctx.device}
        return grouped_matmul(rows, weights, ends, **options).to(of.dtype)

    needs_x, needs_y = ctx.needs_input_grad[:2]
    return part(x, y, grad.mT) if needs_x else None, part(y, x, grad) if needs_y else None, None, None, None, None


def _shardings_by_groups(*_: object) -> list[tuple[list[Any], list[Any]]]:
    from torch.distributed.tensor import Replicate, Shard

    return [
        ([Replicate()], [Replicate(), Replicate(), Replicate()]),
        ([Shard(1)], [Shard(1), Replicate(), Replicate()]),
        ([Shard(2)], [Replicate(), Shard(1), Replicate()]),
    ]


_by_groups = torch.library.custom_op(
    "tegula::_grouped_gradient", _compute_by_groups, mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,)
)
_by_groups.register_fake(_fake_by_groups)
_by_groups.register_autograd(_backward_by_groups, setup_context=_setup_by_groups)
shard(torch.ops.tegula._grouped_gradient.default, _shardings_by_groups)


def _fake(a: Tensor, b: Tensor, ends: Tensor, *given: Any, out: Tensor | None = None) -> Tensor:
    def why() -> str:
        shapes = ", ".join(str(tuple(one.shape)) for one in (a, b, ends))
        return f"grouped_matmul: a, b and group_ends are {shapes}; they must be [rows, k], [groups, k, n] and [groups]"

    torch._check_value((a.dim(), b.dim(), ends.dim()) == (2, 3, 1), why)
    torch._check_value(a.shape[1] == b.shape[1], why)
    torch._check_value(ends.shape[0] == b.shape[0], why)
    if ends.dtype != torch.int32:
        raise TypeError(f"grouped_matmul: group_ends is {ends.dtype}; it must be int32")
    rows, (groups, _, n) = a.shape[0], b.shape
    options = Options(*given[:-1])
    _products.check_broadcasts("grouped_matmul", options, (groups, n), (rows, 1), (groups, 1, n))
    return _products.fake_result("grouped_matmul", (rows, n), (a, b, ends), options, out)


def _setup_context(ctx: Any, inputs: list[Any], output: Tensor) -> None:
    _products.save(ctx, "grouped_matmul", tuple(inputs[:3]), Options(*inputs[3:-1]), output)


def _for_each_row(b_scale: Tensor | None, ends: Tensor, rows: int) -> Tensor | None:
    if b_scale is None or b_scale.dim() < 3:
        return b_scale
    groups = torch.searchsorted(ends, torch.arange(rows, dtype=torch.int32, device=ends.device), right=True)
    # The rows past the last end belong to no group.
    return torch.nn.functional.pad(b_scale[:, 0].expand(ends.shape[0], -1), (0, 0, 0, 1))[groups]


def _backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
    output, options, (a, b, ends) = _products.restore(ctx)
    needs_a, needs_b, _, needs_bias, needs_a_scale, needs_b_scale = ctx.needs_input_grad[:6]

    def product(x: Tensor, y: Tensor, how: Options) -> Any:
        return _products.run_in_backward(OPERATOR, incoming, x, y, ends, *how, False)

    def again(how: Options) -> Any:
        return product(a, b, how)

    def sums(terms: Tensor) -> Any:
        return _by_groups(terms.new_ones((terms.shape[0], 1)), terms, ends, terms.dtype, 1.0, options.device)

    grad = _products.before_activation(incoming, output, options, again)
    grad_a = grad_b = grad_bias = grad_a_scale = grad_b_scale = None
    if needs_bias:
        grad_bias = sums(grad).squeeze(1).sum_to_size(ctx.shapes[2])
    if needs_a_scale:
        grad_a_scale = _products.scale_terms(grad, options, "a_scale", again).sum_to_size(options.a_scale.shape)
    if needs_b_scale:
        grad_b_scale = sums(_products.scale_terms(grad, options, "b_scale", again)).sum_to_size(options.b_scale.shape)
    if needs_a or needs_b:
        b_scale = _for_each_row(options.b_scale, ends, grad.shape[0])
        grad = _products.before_scales(grad, ctx.dtype, options.a_scale, b_scale)
    if needs_a:
        rows, weights, scale, _ = _products.operands_of(grad, b.mT, ctx.dtype)
        grad_a = product(rows, weights, options.bare()._replace(a_scale=scale)).to(ctx.dtype)
    if needs_b:
        # A gradient that lies as its weight does is taken over without a copy.
        others = ends, ctx.dtype, options.alpha, options.device
        grad_b = _by_groups(grad, a, *others).mT if ctx.b_by_columns else _by_groups(a, grad, *others)
    return grad_a, grad_b, None, grad_bias, grad_a_scale, grad_b_scale


def _cast(dtype: torch.dtype, a: Tensor, b: Tensor, ends: Tensor, *given: Any) -> tuple[object, ...]:
    a, b, options = _products.lowered(dtype, a, b, Options(*given[:-1]))
    return a, b, ends, *options, given[-1]


def _shardings(a: Any, b: Any, ends: Any, *given: Any) -> list[tuple[list[Any], list[Any]]]:
    # The ends count the rows of the whole, so those are not split.
    return _products.shardings([(a, "_k"), (b, "_kn"), (ends, "_")], Options(*given[:-1]), ("_n", "_n", "__n"), "mn")


OPERATOR = Operator(
    GROUPED_MATMUL, f"Tensor a, Tensor b, Tensor group_ends, {_products.SCHEMA}, bool validate=False", _fake
)
OPERATOR.differentiate(_setup_context, _backward)
OPERATOR.autocast(_cast)
OPERATOR.shard(_shardings)
