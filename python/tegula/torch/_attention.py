"""`torch.ops.tegula.attention`: its shapes, its gradients, and its rule for autocast."""

from typing import Any

import torch
from torch import Tensor

from .. import _native
from .._attention import ATTENTION
from .._frameworks import Array
from ._operators import LIBRARY, Operator, plain_framework
from ._tensors import TENSORS

_SCHEMA = (
    "Tensor q, Tensor k, Tensor v, Tensor? kv_starts=None, Tensor? kv_lengths=None, Tensor? sinks=None, "
    "bool causal=False, float? scale=None, SymInt? window=None, bool return_lse=False, bool deterministic=False, "
    "bool batch_invariant=False, bool validate=False, str? kernel_name=None, str? device_name=None"
)
_NAMES = [one.split("=")[0].split()[1] for one in _SCHEMA.split(", ")]
_SINKS, _RETURN_LSE = _NAMES.index("sinks"), _NAMES.index("return_lse")


def _with(arguments: tuple[Any, ...], **changed: object) -> tuple[Any, ...]:
    return tuple(changed.get(name, one) for name, one in zip(_NAMES, arguments, strict=True))


def _fake(q: Tensor, k: Tensor, v: Tensor, *_: Any, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    def why() -> str:
        shapes = ", ".join(str(tuple(one.shape)) for one in (q, k, v))
        return f"attention: q, k and v are {shapes}; they must be [batch, heads, length, size], and match"

    torch._check_value(q.dim() == k.dim() == v.dim() == 4, why)
    for one, other in ((q.shape[0], k.shape[0]), (q.shape[3], k.shape[3]), *zip(k.shape[:3], v.shape, strict=False)):
        torch._check_value(one == other, why)
    if q.dtype not in (torch.bfloat16, torch.float16, torch.float32) or not q.dtype == k.dtype == v.dtype:
        raise TypeError("attention: q, k and v must all be bfloat16, all float16, or all float32")
    shape = (*q.shape[:3], v.shape[3])
    is_by_tokens = shape[1] > 1 and shape[2] > 1 and q.stride(1) < q.stride(2)
    result = TENSORS.empty_by_tokens(q, shape) if is_by_tokens else q.new_empty(shape)
    return result, q.new_empty(shape[:3], dtype=torch.float32)


class _Attention(Operator):
    """The operator always gives the log-sum-exp too, since the gradients need it."""

    def _compute(self, *given: Any) -> Any:
        return super()._compute(*_with(self.filled(given), return_lse=True))

    def call(self, out: Array, given: tuple[Any, ...], *, dispatches: bool) -> Any:
        wants_lse = self._checked(("bool", "return_lse"), given[_RETURN_LSE])
        if out is not None and not wants_lse:
            return super().call(out, given, dispatches=dispatches)
        result, lse = super().call(None, given, dispatches=dispatches)
        if out is not None:
            self._check_out(out, given)
            self.check_place(out, result)
            result = out.copy_(result)
        return (result, lse) if wants_lse else result


def _fake_gradients(
    _out: Tensor, _lse: Tensor, _grad: Tensor, _grad_lse: Tensor | None, *given: Any
) -> tuple[Tensor, ...]:
    q, k, v = given[:3]
    return *(torch.empty_like(one) for one in (q, k, v)), q.new_empty(q.shape[1], dtype=torch.float32)


def _compute_gradients(*given: Any) -> tuple[Tensor, ...]:
    gradients = _fake_gradients(*given)
    arguments = OPERATOR.filled(given[4:])
    if torch.are_deterministic_algorithms_enabled():
        arguments = _with(arguments, deterministic=True)
    _native.attention_backward(plain_framework(arguments[0]), given[:4], gradients, *arguments)
    if arguments[_SINKS] is None:
        gradients[3].zero_()
    return gradients


def _save(ctx: Any, inputs: list[Any], output: tuple[Tensor, Tensor]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*output, *inputs[: OPERATOR.tensors])
    ctx.options = tuple(inputs[OPERATOR.tensors :])


def _backward(ctx: Any, grad: Tensor | None, grad_lse: Tensor | None) -> tuple[Tensor | None, ...]:
    out, lse, *tensors = ctx.saved_tensors
    # A forced kernel is one of the forward pass, and the keys have been checked.
    arguments = _with((*tensors, *ctx.options), kernel_name=None, validate=False)
    grad = torch.zeros_like(out) if grad is None else grad
    *gradients, of_sinks = torch.ops.tegula.attention_backward(out, lse, grad, grad_lse, *arguments)
    return *gradients, None, None, None if tensors[_SINKS] is None else of_sinks.to(tensors[_SINKS].dtype)


def _refuse_second_derivative(*_: Any) -> None:
    raise TypeError("attention: its second derivative is not supported")


def _cast(dtype: torch.dtype, *given: Any) -> tuple[object, ...]:
    q, k, v = (one.to(dtype) if one.is_floating_point() and one.element_size() <= 4 else one for one in given[:3])
    sinks = given[_SINKS]
    return _with(given, q=q, k=k, v=v, sinks=sinks if sinks is None or sinks.dtype == dtype else sinks.float())


def _mapped(axes: tuple[int | None, ...], *given: Any) -> tuple[Tensor, ...]:
    """The mapped axis joins the batch."""
    if axes[_SINKS] is not None:
        raise ValueError("attention: torch.vmap cannot map over the sinks")
    count = next(one.shape[axis] for one, axis in zip(given, axes, strict=True) if axis is not None)
    batches: list[Any] = [
        one if one is None else one.expand(count, *one.shape) if axis is None else one.movedim(axis, 0)
        for one, axis in zip(given[:_SINKS], axes, strict=False)
    ]
    results = OPERATOR.functional(*(one if one is None else one.flatten(0, 1) for one in batches), *given[_SINKS:])
    return tuple(one.unflatten(0, batches[0].shape[:2]) for one in results)


OPERATOR = _Attention(ATTENTION, _SCHEMA, _fake, results="(Tensor, Tensor)")
OPERATOR.differentiate(_save, _backward)
OPERATOR.autocast(_cast)
OPERATOR.vectorise(_mapped)

LIBRARY.define(
    f"attention_backward(Tensor out, Tensor lse, Tensor grad_out, Tensor? grad_lse, {_SCHEMA})"
    " -> (Tensor, Tensor, Tensor, Tensor)",
    tags=torch.Tag.pt2_compliant_tag,
)
for _key in ("CPU", "CUDA"):
    LIBRARY.impl("attention_backward", _compute_gradients, _key)
torch.library.register_fake("tegula::attention_backward", _fake_gradients, lib=LIBRARY)
torch.library.register_autograd("tegula::attention_backward", _refuse_second_derivative, lib=LIBRARY)
