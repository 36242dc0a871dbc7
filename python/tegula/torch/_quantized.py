"""The operations on quantised tensors under PyTorch's compiler, autograd and autocast.

Each is one operator, which takes its tensors as a list and nearly all the rest as text, and gives a list.
"""

import ast
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._frameworks import Array, Framework, Operation
from .._operations import grouped_matmul, matmul
from .._quantized import Quantized, Spec
from .._quantizing import DEQUANTIZE, PRODUCT, QUANTIZE, dequantize
from . import _matmul
from ._operators import LIBRARY, OPERATORS, as_dtype, as_number, has_tangent, needs_grad, plain_framework

_options_in = functools.lru_cache(1024)(ast.literal_eval)


def _literal(option: object) -> object:
    if option is None or isinstance(option, (int, str)):
        return option
    if isinstance(option, tuple):
        return tuple(option)
    if isinstance(option, torch.device):
        return str(option)
    return Framework.dtype_name(as_dtype(option))


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _run_untraced(operation: Operation, out: Array, given: tuple[Any, ...]) -> Any:
    if needs_grad((out,)) or has_tangent(out):
        raise ValueError(f"{operation.name}: out cannot be used where a tensor needs a gradient")
    framework = plain_framework(given[0])
    written = framework.detached(out) if isinstance(out, Tensor) else out
    read = (framework.detached(one.resolve_neg()) if isinstance(one, Tensor) else one for one in given)
    result = operation.native(framework, written, *read)
    framework.note_written(out)
    return out if result is written else result


class ListOperator:
    """`numbers` are the places of the options that may change from call to call, which the text leaves out."""

    def __init__(
        self, operation: Operation, tensors: int, fake: Callable[..., list[Tensor]], numbers: tuple[int, ...] = ()
    ) -> None:
        self.operation = operation
        self.tensors = tensors
        self.numbers = numbers
        name = operation.name
        parameters = "Tensor[] tensors, str options" + "".join(f", Scalar option_{place}" for place in numbers)
        LIBRARY.define(f"{name}({parameters}) -> Tensor[]", tags=torch.Tag.pt2_compliant_tag)
        self.functional = getattr(torch.ops.tegula, name).default
        for key in ("CPU", "CUDA", "MPS"):
            LIBRARY.impl(name, self._compute, key)
        torch.library.register_fake(self.functional, lambda *packed: fake(*self.unpacked(*packed)), lib=LIBRARY)
        OPERATORS[name] = self

    def unpacked(self, present: Sequence[Tensor], text: str, *numbers: object) -> list[Any]:
        """The text tells which tensors there are, since PyTorch does not look into a list that may hold None."""
        given = list(_options_in(text))
        tensors = iter(present)
        given[: self.tensors] = (next(tensors) if is_there else None for is_there in given[: self.tensors])
        for place, number in zip(self.numbers, numbers, strict=True):
            given[place] = number
        return given

    def _compute(self, present: list[Tensor], *rest: Any) -> list[Tensor]:
        made = self.operation.native(plain_framework(present[0]), None, *self.unpacked(present, *rest))
        return list(made) if isinstance(made, tuple) else [made]

    def dispatch(self, given: tuple[Any, ...]) -> Any:
        words: list[object] = [one is not None for one in given[: self.tensors]]
        words += [None if at in self.numbers else _literal(given[at]) for at in range(self.tensors, len(given))]
        present = [one for one in given[: self.tensors] if one is not None]
        made = self.functional(present, repr(tuple(words)), *(as_number(given[at]) for at in self.numbers))
        return made[0] if len(made) == 1 else tuple(made)

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        if out is not None:
            return _run_untraced(self.operation, out, given)
        given = tuple(one.detach() if isinstance(one, Tensor) else one for one in given)
        return self.dispatch(given) if dispatches else self.operation.native(plain_framework(given[0]), None, *given)

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        return given


class ProductOperator(ListOperator):
    def __init__(self, fake: Callable[..., list[Tensor]]) -> None:
        super().__init__(PRODUCT, 15, fake, numbers=(19, 20))
        torch.library.register_autograd(self.functional, self._backward, setup_context=self._keep, lib=LIBRARY)

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        given = self.as_run(out, given)
        gives_codes = given[self.tensors + 2] is not None
        if not gives_codes and any(has_tangent(one) for one in given):
            raise TypeError("matmul: a tensor has a tangent; forward-mode differentiation is not supported")
        if gives_codes or not needs_grad((out, *given[: self.tensors])):
            return super().call(out, given, dispatches=dispatches)
        if out is not None:
            raise ValueError("matmul: out cannot be used where a tensor needs a gradient")
        return self.dispatch(given)

    def _keep(self, ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
        ctx.save_for_backward(*inputs[0])
        ctx.rest = inputs[1:]

    def _backward(self, ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
        """It makes the product again from the operands' values, so only their codes are kept until then."""
        wanted = ctx.needs_input_grad[0]
        with torch.enable_grad():
            tensors = [one.view_as(one) if wants else one for one, wants in zip(ctx.saved_tensors, wanted, strict=True)]
            result = _of_values(*self.unpacked(tensors, *ctx.rest))
        sources = list(itertools.compress(tensors, wanted))
        found = iter(torch.autograd.grad(result, sources, grads[0], create_graph=torch.is_grad_enabled()))
        return [next(found) if wants else None for wants in wanted], None, None, None

    def as_run(self, out: Array, given: tuple[Any, ...]) -> tuple[Any, ...]:
        """Autocast lowers the plain operands, and the result with its bias."""
        device = given[0].device.type
        if out is not None or device not in ("cpu", "cuda") or not torch.is_autocast_enabled(device):
            return given
        dtype = torch.get_autocast_dtype(device)
        places: tuple[int, ...] = (0, 1)
        a_spec, b_spec, out_spec, out_dtype, *rest = given[self.tensors :]
        if out_dtype is None:
            places = (0, 1, 3)
            given = (*given[: self.tensors], a_spec, b_spec, out_spec, dtype if out_spec is None else None, *rest)
        lowers = (torch.float32, torch.float16, torch.bfloat16)
        return tuple(
            one.to(dtype) if place in places and isinstance(one, Tensor) and one.dtype in lowers else one
            for place, one in enumerate(given)
        )


def _result_type(a: Tensor, b: Tensor, out_dtype: object) -> Any:
    own = next((one.dtype for one in (a, b) if one.dtype != torch.uint8), torch.bfloat16)
    return own if out_dtype is None else as_dtype(out_dtype)


def _of_values(a: Tensor, b: Tensor, ends: Any, bias: Any, a_scale: Any, b_scale: Any, *rest: Any) -> Any:
    """The ordinary product of the operands' values, which a type that holds them exactly makes differentiable."""
    parts, specs = rest[:9], rest[9:11]
    out_dtype, alpha, _beta, activation, _method, batch_invariant, _kernel, device, _validate = rest[12:]
    dtype = _result_type(a, b, out_dtype)
    wide = torch.float32 if torch.float16 in (a.dtype, b.dtype, dtype) else torch.bfloat16
    operands, scales = [a, b], [a_scale, b_scale]
    for side, spec in enumerate(specs):
        if spec is None:
            operands[side] = operands[side].to(wide)
            continue
        block_scales, tensor_scale, groups = parts[3 * side : 3 * side + 3]
        q = Quantized._of(operands[side], block_scales, None, groups, Spec(*spec))
        operands[side] = dequantize(q, wide, device=device)
        if tensor_scale is not None:
            scales[side] = tensor_scale.reshape(()) * (1 if scales[side] is None else scales[side])
    result_dtype = torch.float32 if wide == torch.float32 else dtype
    options = {
        "out_dtype": result_dtype,
        "alpha": alpha,
        "bias": bias if bias is None else bias.to(result_dtype),
        "activation": activation,
        "a_scale": scales[0],
        "b_scale": scales[1],
        "method": "native",
        "batch_invariant": batch_invariant,
        "device": device,
    }
    x, y = operands
    with torch.autocast(a.device.type, enabled=False):
        result = matmul(x, y, **options) if ends is None else grouped_matmul(x, y, ends, **options)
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
ProductOperator(_fake_product)
