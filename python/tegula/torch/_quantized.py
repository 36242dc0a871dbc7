"""The operations on quantised tensors under PyTorch's compiler, autograd and autocast.

Each is one operator, which takes its tensors as a list and the rest as text, and gives a list.
"""

import ast
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._frameworks import Array, Framework, Operation
from .._operations import grouped_matmul, matmul
from .._quantized import Quantized, Spec
from .._quantizing import DEQUANTIZE, PRODUCT, QUANTIZE, dequantize
from . import _matmul
from ._operators import LIBRARY, OPERATORS, as_dtype, needs_grad, plain_framework

_options_in = functools.lru_cache(1024)(ast.literal_eval)


def _literal(option: object) -> object:
    if isinstance(option, tuple):
        return tuple(option)
    if isinstance(option, torch.device):
        return str(option)
    return Framework.dtype_name(option) if isinstance(option, torch.dtype) else option


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run_untraced(operation: Operation, out: Array, given: tuple[Any, ...]) -> Any:
    framework = plain_framework(given[0])
    result = operation.native(
        framework, out, *(framework.detached(one) if isinstance(one, Tensor) else one for one in given)
    )
    framework.note_written(out)
    return result


class ListOperator:
    def __init__(self, operation: Operation, tensors: int, fake: Callable[..., list[Tensor]]) -> None:
        self.operation = operation
        self.tensors = tensors
        name = operation.name
        LIBRARY.define(f"{name}(Tensor?[] tensors, str options) -> Tensor[]", tags=torch.Tag.pt2_compliant_tag)
        self.functional = getattr(torch.ops.tegula, name).default
        for key in ("CPU", "CUDA", "MPS"):
            LIBRARY.impl(name, self._compute, key)
        torch.library.register_fake(
            self.functional, lambda arrays, text: fake(*arrays, *_options_in(text)), lib=LIBRARY
        )
        OPERATORS[name] = self

    def _compute(self, tensors: list[Any], options: str) -> list[Tensor]:
        made = self.operation.native(plain_framework(tensors[0]), None, *tensors, *_options_in(options))
        return list(made) if isinstance(made, tuple) else [made]

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        if out is not None:
            return _run_untraced(self.operation, out, given)
        given = tuple(one.detach() if isinstance(one, Tensor) else one for one in given)
        if not dispatches:
            return self.operation.native(plain_framework(given[0]), None, *given)
        made = self.functional(list(given[: self.tensors]), repr(tuple(_literal(one) for one in given[self.tensors :])))
        return made[0] if len(made) == 1 else tuple(made)

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        return given


class ProductOperator(ListOperator):
    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        given = self.as_run(out, given)
        out_spec = given[self.tensors + 2]
        if out_spec is not None or not needs_grad((out, *given[: self.tensors])):
            return super().call(out, given, dispatches=dispatches)
        if out is not None:
            raise ValueError("matmul: out cannot be used where a tensor needs a gradient")
        return _with_gradient(*given)

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        """Autocast lowers the plain operands, and the bias with the result."""
        device = given[0].device.type
        if out is not None or device not in ("cpu", "cuda") or not torch.is_autocast_enabled(device):
            return given
        dtype = torch.get_autocast_dtype(device)
        places = (0, 1, 3) if given[self.tensors + 3] is None else (0, 1)
        lowers = (torch.float32, torch.float16, torch.bfloat16)
        return tuple(
            one.to(dtype) if place in places and isinstance(one, Tensor) and one.dtype in lowers else one
            for place, one in enumerate(given)
        )


def _result_type(a: Tensor, b: Tensor, out_dtype: object) -> Any:
    own = next((one.dtype for one in (a, b) if one.dtype != torch.uint8), torch.bfloat16)
    return own if out_dtype is None else as_dtype(out_dtype)


def _with_gradient(a: Tensor, b: Tensor, ends: Any, bias: Any, a_scale: Any, b_scale: Any, *rest: Any) -> Any:
    """The ordinary product of the operands' values, which a type that holds them exactly makes differentiable."""
    parts, specs, (out_dtype, alpha, beta, activation, method, batch_invariant, kernel, device, validate) = (
        rest[:9],
        rest[9:11],
        rest[12:],
    )
    name = "matmul" if ends is None else "grouped_matmul"
    if kernel is not None:
        raise ValueError(f"{name}: with quantised operands, a kernel cannot be forced where a gradient is recorded")
    dtype = _result_type(a, b, out_dtype)
    own = _result_type(a, b, None)
    if own not in (torch.bfloat16, torch.float16):
        raise TypeError(f"{name}: beside a quantised operand, the other is {own}; it must be bfloat16 or float16")
    wide = torch.bfloat16 if torch.float16 not in (own, dtype) else torch.float32
    operands, scales = [a, b], [a_scale, b_scale]
    for side, spec in enumerate(specs):
        if spec is None:
            operands[side] = operands[side].to(wide)
            continue
        block_scales, tensor_scale, groups = parts[3 * side : 3 * side + 3]
        q = Quantized._of(operands[side], block_scales, None, groups, spec)
        along_k = -2 if side == 1 and q.ndim > 1 else -1
        if q.axis != along_k:
            raise ValueError(f"{name}: the blocks of {'ab'[side]} must run along k, which is axis {along_k}")
        operands[side] = dequantize(q, wide, device=device)
        if tensor_scale is not None:
            scales[side] = tensor_scale.reshape(()) * (1 if scales[side] is None else scales[side])
    result_dtype = torch.float32 if wide == torch.float32 else dtype
    options = {
        "out_dtype": result_dtype,
        "alpha": alpha,
        "beta": beta,
        "bias": bias if bias is None else bias.to(result_dtype),
        "activation": activation,
        "a_scale": scales[0],
        "b_scale": scales[1],
        "method": method,
        "batch_invariant": batch_invariant,
        "device": device,
    }
    x, y = operands
    with torch.autocast(a.device.type, enabled=False):
        result = matmul(x, y, **options) if ends is None else grouped_matmul(x, y, ends, validate=validate, **options)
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


def _fake_product(a: Tensor, b: Tensor, ends: Any, *given: Any) -> list[Tensor]:
    a_spec, b_spec, out_spec, out_dtype = given[12:16]
    left, right = (
        one.shape if spec is None else Spec(*spec).shape_of(one.shape) for one, spec in ((a, a_spec), (b, b_spec))
    )
    shape = _matmul.result_shape(left, right) if ends is None else (left[0], right[-1])
    if out_spec is not None:
        return _fake_codes(a, shape, out_spec)
    return [a.new_empty(shape, dtype=_result_type(a, b, out_dtype))]


ListOperator(QUANTIZE, 4, _fake_quantize)
ListOperator(DEQUANTIZE, 4, _fake_dequantize)
ProductOperator(PRODUCT, 15, _fake_product)
