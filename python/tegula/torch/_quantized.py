"""The operations on quantised tensors under PyTorch's compiler, autograd and autocast. Each is a `ListOperator`."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._frameworks import Array
from .._operations import grouped_matmul, matmul
from .._quantized import Quantized, Spec
from .._quantizing import DEQUANTIZE, PRODUCT, QUANTIZE, dequantize
from . import _matmul
from ._list_operator import ListOperator
from ._operators import (
    LIBRARY,
    as_dtype,
    has_tangent,
    needs_grad,
    out_would_lose_gradient,
)


class Product(NamedTuple):
    """The arguments of a product, as `_quantizing.product` lays them out."""

    a: Any
    b: Any
    ends: Any
    bias: Any
    a_scale: Any
    b_scale: Any
    a_blocks: Any
    a_tensor_scale: Any
    a_groups: Any
    b_blocks: Any
    b_tensor_scale: Any
    b_groups: Any
    out_blocks: Any
    out_tensor_scale: Any
    out_groups: Any
    a_spec: Any
    b_spec: Any
    out_spec: Any
    out_dtype: Any
    alpha: Any
    beta: Any
    activation: Any
    method: Any
    batch_invariant: Any
    kernel: Any
    device: Any
    validate: Any


class ProductOperator(ListOperator):
    def __init__(self, fake: Callable[..., list[Tensor]]) -> None:
        place_of = Product._fields.index
        super().__init__(PRODUCT, place_of("a_spec"), fake, numbers=(place_of("alpha"), place_of("beta")))
        torch.library.register_autograd(self.functional, self._backward, setup_context=self._keep, lib=LIBRARY)

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        given = self.as_run(out, given)
        gives_codes = Product(*given).out_spec is not None
        if not gives_codes and any(has_tangent(one) for one in given):
            raise TypeError("matmul: a tensor has a tangent; forward-mode differentiation is not supported")
        if gives_codes or not needs_grad((out, *given[: self.tensors])):
            return super().call(out, given, dispatches=dispatches)
        if out is not None:
            raise out_would_lose_gradient("matmul")
        return self.dispatch(given)

    def _keep(self, ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
        ctx.save_for_backward(*inputs[0])
        ctx.rest = inputs[1:]

    def _backward(self, ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
        """It makes the product again from the operands' values, so only their codes are kept until then."""
        wanted = ctx.needs_input_grad[0]
        with torch.enable_grad():
            tensors = [one.view_as(one) if wants else one for one, wants in zip(ctx.saved_tensors, wanted, strict=True)]
            result = _of_values(Product(*self.unpacked(tensors, *ctx.rest)))
        sources = list(itertools.compress(tensors, wanted))
        found = iter(torch.autograd.grad(result, sources, grads[0], create_graph=torch.is_grad_enabled()))
        return [next(found) if wants else None for wants in wanted], None, None, None

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        """Autocast lowers the plain operands, and the result with its bias."""
        device = given[0].device.type
        if out is not None or device not in ("cpu", "cuda") or not torch.is_autocast_enabled(device):
            return given
        dtype = torch.get_autocast_dtype(device)

        def lowered(one: Any) -> Any:
            return (
                one.to(dtype)
                if isinstance(one, Tensor) and one.dtype in (torch.float32, torch.float16, torch.bfloat16)
                else one
            )

        product = Product(*given)
        product = product._replace(a=lowered(product.a), b=lowered(product.b))
        if product.out_dtype is None:
            product = product._replace(
                bias=lowered(product.bias), out_dtype=dtype if product.out_spec is None else None
            )
        return tuple(product)


def _result_type(a: Tensor, b: Tensor, out_dtype: object) -> Any:
    own = next((one.dtype for one in (a, b) if one.dtype != torch.uint8), torch.bfloat16)
    return own if out_dtype is None else as_dtype(out_dtype)


def _of_values(given: Product) -> Any:
    """The ordinary product of the operands' values, which a type that holds them exactly makes differentiable."""
    dtype = _result_type(given.a, given.b, given.out_dtype)
    wide = torch.float32 if torch.float16 in (given.a.dtype, given.b.dtype, dtype) else torch.bfloat16

    def values_of(
        operand: Tensor, scale: Any, blocks: Any, tensor_scale: Any, groups: Any, spec: Any
    ) -> tuple[Any, Any]:
        if spec is None:
            return operand.to(wide), scale
        if tensor_scale is not None:
            scale = tensor_scale.reshape(()) * (1 if scale is None else scale)
        return dequantize(Quantized._of(operand, blocks, None, groups, Spec(*spec)), wide, device=given.device), scale

    x, a_scale = values_of(given.a, given.a_scale, given.a_blocks, given.a_tensor_scale, given.a_groups, given.a_spec)
    y, b_scale = values_of(given.b, given.b_scale, given.b_blocks, given.b_tensor_scale, given.b_groups, given.b_spec)
    result_dtype = torch.float32 if wide == torch.float32 else dtype
    options = {
        "out_dtype": result_dtype,
        "alpha": given.alpha,
        "bias": None if given.bias is None else given.bias.to(result_dtype),
        "activation": given.activation,
        "a_scale": a_scale,
        "b_scale": b_scale,
        "method": "native",
        "batch_invariant": given.batch_invariant,
        "device": given.device,
    }
    with torch.autocast(given.a.device.type, enabled=False):
        result = matmul(x, y, **options) if given.ends is None else grouped_matmul(x, y, given.ends, **options)
    return result.to(dtype)


def _fake_codes(like: Tensor, shape: Any, spec: Any, group_ends: Any = None) -> list[Tensor]:
    shapes = Spec(*spec).stored_shapes(shape, 0 if group_ends is None else group_ends.shape[0])
    return [like.new_empty(one, dtype=torch.uint8) for one in shapes]


def _fake_quantize(
    x: Tensor, _scales: None, tensor_scale: Any, group_ends: Any, spec: Any, *_rest: Any
) -> list[Tensor]:
    finds_scale = spec[0] == "nvfp4" and tensor_scale is None
    return _fake_codes(x, x.shape, spec, group_ends) + [x.new_empty((), dtype=torch.float32)] * finds_scale


def _fake_dequantize(codes: Tensor, *given: Any) -> list[Tensor]:
    spec, dtype = given[3:5]
    return [codes.new_empty(Spec(*spec).shape_of(codes.shape), dtype=as_dtype(dtype or "float32"))]


def _fake_product(*arguments: Any) -> list[Tensor]:
    given = Product(*arguments)
    left, right = (
        one.shape if spec is None else Spec(*spec).shape_of(one.shape)
        for one, spec in ((given.a, given.a_spec), (given.b, given.b_spec))
    )
    shape = _matmul.result_shape(left, right) if given.ends is None else (left[0], right[-1])
    if given.out_spec is not None:
        return _fake_codes(given.a, shape, given.out_spec)
    return [given.a.new_empty(shape, dtype=_result_type(given.a, given.b, given.out_dtype))]


ListOperator(QUANTIZE, 4, _fake_quantize)
ListOperator(DEQUANTIZE, 4, _fake_dequantize)
ProductOperator(_fake_product)
